CREATE OR REPLACE VIEW fraud.incident_cards AS
SELECT
    incident_id, card_id, max(cards.last_day) AS last_day, max(payments) AS payments,
    max(declines) AS declines, bool_or(is_defrauded) AS is_defrauded
FROM fraud.sighted_cards AS cards JOIN fraud.sightings USING (sighting_id)
GROUP BY incident_id, card_id;
COMMENT ON VIEW fraud.incident_cards IS 'The cards that an incident tested or exposed.';

CREATE OR REPLACE VIEW fraud.incidents AS
SELECT
    incident_id, kind, entity, seen.value, business_day, seen.first_day, seen.last_day,
    counted.cards, counted.defrauded_cards, seen.expected, nights.night AS raised_on,
    (nights.night, nights.provisional) = (
        SELECT night, provisional FROM fraud.nights ORDER BY night_id DESC LIMIT 1
    ) AS is_new
FROM (
    SELECT
        incident_id, min(sighting_id) AS sighting_id, max(value) AS value,
        min(first_day) AS first_day, max(last_day) AS last_day,
        (array_agg(expected ORDER BY evidence DESC))[1] AS expected
    FROM fraud.sightings GROUP BY incident_id
) AS seen
JOIN fraud.sightings USING (incident_id, sighting_id)
JOIN fraud.nights USING (night_id),
LATERAL (
    SELECT count(*) AS cards, count(*) FILTER (WHERE is_defrauded) AS defrauded_cards
    FROM fraud.incident_cards WHERE incident_id = seen.incident_id
) AS counted;
COMMENT ON VIEW fraud.incidents IS 'One row for each attack: card testing, or a common point of purchase.';
COMMENT ON COLUMN fraud.incidents.business_day IS 'The day whose night first named it.';
COMMENT ON COLUMN fraud.incidents.cards IS 'How many cards were tested, or exposed.';
COMMENT ON COLUMN fraud.incidents.defrauded_cards IS 'For a common point: how many of them are known to have been defrauded afterwards.';
COMMENT ON COLUMN fraud.incidents.raised_on IS 'Where the data''s clock stood when it was raised; after a catch-up, later than business_day.';
COMMENT ON COLUMN fraud.incidents.is_new IS 'Whether the latest night raised it.';
