-- The nights of 0.1.0 are not searched after the event.
ALTER TABLE fraud.nights ADD is_searched boolean NOT NULL DEFAULT true;
ALTER TABLE fraud.nights ALTER is_searched SET DEFAULT false;
COMMENT ON COLUMN fraud.nights.is_searched IS 'Whether what it knew has been searched for incidents.';

-- Ids are counted under a lock, not by a sequence, so nights that are run again give the same ones.
CREATE TABLE fraud.sightings (
    sighting_id bigint PRIMARY KEY,
    incident_id bigint NOT NULL,
    night_id bigint NOT NULL REFERENCES fraud.nights ON DELETE CASCADE,
    business_day date NOT NULL,
    kind text NOT NULL CHECK (kind IN ('card_testing', 'common_point')),
    entity text NOT NULL,
    value text,
    first_day date NOT NULL,
    last_day date NOT NULL,
    expected float8 NOT NULL,
    evidence float8 NOT NULL
);
CREATE INDEX ON fraud.sightings (incident_id);
COMMENT ON TABLE fraud.sightings IS 'What one night saw of an incident. It goes if a retraction undoes that night.';
COMMENT ON COLUMN fraud.sightings.sighting_id IS 'Rises with each.';
COMMENT ON COLUMN fraud.sightings.incident_id IS 'The incident.';
COMMENT ON COLUMN fraud.sightings.night_id IS 'The row of fraud.nights that saw it.';
COMMENT ON COLUMN fraud.sightings.business_day IS 'The day whose night saw it.';
COMMENT ON COLUMN fraud.sightings.kind IS 'card_testing, or common_point (of purchase).';
COMMENT ON COLUMN fraud.sightings.entity IS 'The column that names the place, such as merchant.';
COMMENT ON COLUMN fraud.sightings.value IS 'The place. Null once erasure or retention has removed all its cards.';
COMMENT ON COLUMN fraud.sightings.first_day IS 'The first day on which cards were tested, or exposed, there.';
COMMENT ON COLUMN fraud.sightings.last_day IS 'The last such day.';
COMMENT ON COLUMN fraud.sightings.expected IS 'What chance would give: probed cards in a day, or defrauded cards.';
COMMENT ON COLUMN fraud.sightings.evidence IS 'A log-likelihood ratio against chance.';

CREATE TABLE fraud.sighted_cards (
    sighting_id bigint REFERENCES fraud.sightings ON DELETE CASCADE,
    card_id text COLLATE "C",
    row_id bigint NOT NULL,
    last_day date NOT NULL,
    payments integer NOT NULL,
    declines integer NOT NULL,
    is_defrauded boolean NOT NULL,
    PRIMARY KEY (sighting_id, card_id)
);
CREATE INDEX ON fraud.sighted_cards (card_id);
COMMENT ON TABLE fraud.sighted_cards IS 'The cards of each sighting.';
COMMENT ON COLUMN fraud.sighted_cards.sighting_id IS 'The sighting.';
COMMENT ON COLUMN fraud.sighted_cards.card_id IS 'A card that was tested, or exposed.';
COMMENT ON COLUMN fraud.sighted_cards.row_id IS 'One of its payments there; an approved one, if it has any.';
COMMENT ON COLUMN fraud.sighted_cards.last_day IS 'The day of its last payment there.';
COMMENT ON COLUMN fraud.sighted_cards.payments IS 'Its payments there on the incident''s dates, declines included.';
COMMENT ON COLUMN fraud.sighted_cards.declines IS 'How many of them were declined.';
COMMENT ON COLUMN fraud.sighted_cards.is_defrauded IS 'For a common point: whether it was known to have been defrauded afterwards, when the evidence last grew.';
