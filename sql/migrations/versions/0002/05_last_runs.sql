CREATE TABLE fraud.last_runs (
    job text PRIMARY KEY,
    ended_at timestamptz NOT NULL,
    failure text
);
COMMENT ON TABLE fraud.last_runs IS 'How the latest run of each job ended. A failure needs attention until a run succeeds.';
COMMENT ON COLUMN fraud.last_runs.job IS 'night, scoring (fraud score), training, webhook or airflow (that of fraud up).';
COMMENT ON COLUMN fraud.last_runs.ended_at IS 'When, by the wall clock.';
COMMENT ON COLUMN fraud.last_runs.failure IS 'Why it failed; null if it succeeded.';

-- A retraining that had failed before the upgrade still needs attention.
INSERT INTO fraud.last_runs
SELECT 'training', updated_at, reason
FROM (SELECT * FROM fraud.training_runs WHERE status <> 'running' ORDER BY run_id DESC LIMIT 1) AS latest
WHERE status = 'failed';
