-- The clock is the data's, not the wall's.
CREATE OR REPLACE FUNCTION fraud.last_day() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT max(business_day) FROM fraud.parts WHERE NOT is_ahead);
COMMENT ON FUNCTION fraud.last_day IS 'The last stored business day.';

CREATE OR REPLACE FUNCTION fraud.next_night() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT max(business_day) + 1 FROM fraud.parts WHERE state IN ('due', 'scored') AND NOT is_ahead);
COMMENT ON FUNCTION fraud.next_night IS 'The first night that can use what arrives now; null before any is scored.';

CREATE OR REPLACE VIEW fraud.clock AS
SELECT max(business_day) AS last_night FROM fraud.parts WHERE state = 'scored' AND NOT is_ahead;
COMMENT ON VIEW fraud.clock IS 'The data''s clock, on which alerts expire and days become final.';
COMMENT ON COLUMN fraud.clock.last_night IS 'The last business day scored. Reviewers work on the day after.';
