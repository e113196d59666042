ALTER TABLE fraud.scores ADD night_id integer;
COMMENT ON COLUMN fraud.scores.night_id IS 'The row of fraud.nights that gave it this probability; null if 0.1.0 did.';
