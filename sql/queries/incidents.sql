-- name: unsearched_nights
SELECT * FROM (
    SELECT *, lag(batch_id, 1, 0::bigint) OVER (ORDER BY night_id) AS after_batch FROM fraud.nights
) AS nights
WHERE NOT is_searched ORDER BY night_id;

-- name: mark_searched
UPDATE fraud.nights SET is_searched = true WHERE night_id = %(night_id)s;

-- name: next_id
SELECT coalesce(max(incident_id), 0) + 1 FROM fraud.sightings;

-- name: sightings
SELECT * FROM fraud.sightings WHERE last_day >= %(since)s AND value IS NOT NULL ORDER BY sighting_id;

-- name: sighted_cards
SELECT sighting_id, card_id, row_id, last_day, payments, declines, is_defrauded
FROM fraud.sighted_cards WHERE sighting_id = ANY (%(sighting_ids)s::bigint[]);

-- name: add
INSERT INTO fraud.sightings
SELECT
    coalesce(max(sighting_id), 0) + 1, %(incident_id)s, %(night_id)s, %(business_day)s, %(kind)s,
    %(entity)s, %(value)s, %(first_day)s, %(last_day)s, %(expected)s, %(evidence)s
FROM fraud.sightings
RETURNING sighting_id;

-- name: recent
SELECT * FROM fraud.incidents WHERE raised_on >= %(since)s ORDER BY incident_id DESC;

-- name: find
SELECT * FROM fraud.incidents WHERE incident_id = %(incident_id)s;

-- name: cards
SELECT * FROM fraud.incident_cards WHERE incident_id = %(incident_id)s ORDER BY card_id;

-- name: rows_to_review
-- From an incident's first sighting, so that more of the day, or another day, opens no more cases.
SELECT row_id
FROM fraud.sightings, LATERAL (
    SELECT row_id FROM fraud.sighted_cards WHERE sighting_id = sightings.sighting_id
    ORDER BY declines = payments, card_id LIMIT %(cards)s
) AS sample
WHERE kind = 'card_testing' AND business_day = %(day)s
    AND sighting_id IN (SELECT min(sighting_id) FROM fraud.sightings GROUP BY incident_id);

-- name: erase_card
DELETE FROM fraud.sighted_cards WHERE card_id = %(card_id)s;

-- name: drop_days_before
DELETE FROM fraud.sighted_cards WHERE last_day < %(day)s;

-- name: blank_places
-- The place may be a person's device or account. The row stays, so that no id is used twice.
UPDATE fraud.sightings SET value = NULL
WHERE value IS NOT NULL AND NOT EXISTS (SELECT FROM fraud.sighted_cards WHERE sighting_id = sightings.sighting_id);
