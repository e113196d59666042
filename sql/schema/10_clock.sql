-- The clock is the data's, not the wall's. fraud_core/timeline sets it, and these only read it.

CREATE OR REPLACE VIEW fraud.clock AS
SELECT
    (SELECT max(business_day) FROM fraud.scorings WHERE business_day <= last.night) AS last_night,
    (
        SELECT max(business_day) FROM fraud.scorings
        WHERE business_day <= coalesce(provisional[cardinality(provisional)], last.night)
    ) AS latest_night
FROM (SELECT) AS always_one_row
LEFT JOIN (SELECT * FROM fraud.nights ORDER BY night_id DESC LIMIT 1) AS last ON true;
COMMENT ON VIEW fraud.clock IS 'The data''s clock, on which alerts expire and days become final.';
COMMENT ON COLUMN fraud.clock.last_night IS 'The last business day scored, a provisional jump aside.';
COMMENT ON COLUMN fraud.clock.latest_night IS 'The same, or the end of a provisional jump. Reviewers work on the day after.';

CREATE OR REPLACE FUNCTION fraud.last_day() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT max(business_day) FROM fraud.days WHERE NOT is_ahead);
COMMENT ON FUNCTION fraud.last_day IS 'The last stored business day, a provisional jump aside.';

CREATE OR REPLACE FUNCTION fraud.next_night() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT night + 1 FROM fraud.nights ORDER BY night_id DESC LIMIT 1);
COMMENT ON FUNCTION fraud.next_night IS 'The night after the clock''s; null before any has begun.';

CREATE OR REPLACE FUNCTION fraud.part_of(row_id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN row_id / 1000000;
COMMENT ON FUNCTION fraud.part_of IS 'The part that holds a row.';
