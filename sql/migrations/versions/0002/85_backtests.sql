ALTER TABLE fraud.backtests
    ADD verdict_error_rate double precision,
    ADD assumed_delay_days integer;
COMMENT ON COLUMN fraud.backtests.verdict_error_rate IS 'The share of its simulated verdicts that were wrong. Null if it simulated none.';
COMMENT ON COLUMN fraud.backtests.assumed_delay_days IS 'Where the history was too short for labels to mature, the age by which it took them as final. Otherwise null.';
