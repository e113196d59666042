-- name: progress
SELECT
    (SELECT max(business_day) FROM fraud.monitored_days) AS night,
    coalesce((SELECT maturity_days FROM fraud.review_settings), %(delay_days)s) AS maturity_days,
    (
        -- A refit that is held has seen nothing, until a person promotes it.
        SELECT max(last_day) FROM fraud.training_runs
        WHERE status = 'finished' AND (held_id IS NULL OR held_id IN (SELECT model_id FROM fraud.promotions))
    ) AS learned_through;

-- name: new_days
-- The model is that of the day's latest part.
SELECT
    business_day,
    count(*) AS parts,
    (array_agg(model_id ORDER BY part_id DESC))[1] AS model_id,
    bool_and(sample IS NOT NULL) AS has_samples
FROM fraud.scorings
LEFT JOIN fraud.monitored_days USING (business_day)
WHERE business_day <= (SELECT last_night FROM fraud.clock)
GROUP BY business_day, monitored_days.parts
HAVING count(*) IS DISTINCT FROM monitored_days.parts
ORDER BY business_day;

-- name: save_day
-- A product that underflows is an error in PostgreSQL, so vanishing probabilities are left out.
-- OFFSET 0 has each loss converted once.
WITH sums AS (
    SELECT of_rows, summed.* FROM (VALUES ('scored'), ('caught')) AS kinds (of_rows), LATERAL (
        SELECT
            coalesce(sum(probability), 0) AS frauds,
            coalesce(sum(probability * loss), 0) AS loss,
            coalesce(sum(probability * loss * loss), 0) AS squares
        FROM (
            SELECT probability, loss::float8 FROM (
                SELECT business_day, part_id, probability, loss FROM fraud.scores WHERE of_rows = 'scored'
                UNION ALL
                SELECT business_day, part_id, probability, loss FROM fraud.alerts
                WHERE of_rows = 'caught' AND NOT is_overflow
            ) AS either
            WHERE business_day = %(day)s AND loss > 0 AND probability > 1e-100 AND part_id <> ALL (ARRAY(
                SELECT part_id FROM fraud.scorings WHERE business_day = %(day)s AND in_hindsight
            ))
            OFFSET 0
        ) AS chosen
    ) AS summed
)
INSERT INTO fraud.monitored_days (
    business_day, parts, expected_caught, expected_missed, expected_loss_caught, expected_loss_missed,
    expected_squares_caught, expected_squares_missed
)
SELECT
    %(day)s, %(parts)s,
    caught.frauds, greatest(scored.frauds - caught.frauds, 0),
    caught.loss, greatest(scored.loss - caught.loss, 0),
    caught.squares, greatest(scored.squares - caught.squares, 0)
FROM sums AS scored, sums AS caught
WHERE scored.of_rows = 'scored' AND caught.of_rows = 'caught'
ON CONFLICT (business_day) DO UPDATE SET
    parts = excluded.parts,
    expected_caught = excluded.expected_caught,
    expected_missed = excluded.expected_missed,
    expected_loss_caught = excluded.expected_loss_caught,
    expected_loss_missed = excluded.expected_loss_missed,
    expected_squares_caught = excluded.expected_squares_caught,
    expected_squares_missed = excluded.expected_squares_missed;

-- name: samples
SELECT transactions, sample FROM fraud.scorings
WHERE business_day = %(day)s AND model_id = %(model_id)s AND sample IS NOT NULL
ORDER BY part_id;

-- name: drop_old_samples
-- A day that is not monitored yet may have been scored since this transaction began.
UPDATE fraud.scorings SET sample = NULL
WHERE sample IS NOT NULL AND business_day IN (
    SELECT business_day FROM fraud.monitored_days WHERE business_day <= %(through)s
);

-- name: profile
SELECT baseline, curves FROM fraud.model_profiles WHERE model_id = %(model_id)s;

-- name: model_features
SELECT feature_spec, coalesce(nullif(importance, 'null'), '{}') AS importance, first_day
FROM fraud.models WHERE model_id = %(model_id)s;

-- name: model_sample
SELECT sample FROM fraud.models WHERE model_id = %(model_id)s;

-- name: save_profile
DELETE FROM fraud.model_profiles
WHERE model_id IN (SELECT model_id FROM fraud.models WHERE sample IS NULL);
INSERT INTO fraud.model_profiles VALUES (%(model_id)s, %(baseline)s, %(curves)s)
ON CONFLICT DO NOTHING;

-- name: save_drift
-- A feature that drifted within the last few nights is still in the same episode.
DELETE FROM fraud.drift WHERE business_day = %(day)s;
INSERT INTO fraud.drift
SELECT
    %(day)s, feature, %(model_id)s, severity, condition, expected, observed,
    CASE WHEN severity >= 1 AND first_day < %(day)s THEN least(first_day, earlier.since) END
FROM json_to_recordset(%(shifts)s) AS shift (
    feature text, severity float8, condition text, expected float8, observed float8, first_day date
)
LEFT JOIN (
    SELECT feature, min(since) AS since FROM fraud.drift
    WHERE business_day BETWEEN %(day)s - %(episode_gap)s AND %(day)s - 1
    GROUP BY feature
) AS earlier USING (feature);

-- name: drift
SELECT * FROM fraud.drift WHERE business_day = %(night)s ORDER BY severity DESC, feature;

-- name: ledger
-- A day that was all scored in hindsight, or before the first model, says nothing of the model.
SELECT
    monitored_days.*, transactions - hindsight AS transactions, alerts + overflow AS alerts, is_covered,
    frauds_caught, frauds_missed, loss_caught::float8, loss_missed::float8,
    coalesce(squares_caught, 0)::float8 AS squares_caught, coalesce(squares_missed, 0)::float8 AS squares_missed
FROM fraud.savings_reports
JOIN fraud.monitored_days USING (business_day)
LEFT JOIN (
    SELECT business_day, sum(squares_caught) AS squares_caught, sum(squares_missed) AS squares_missed
    FROM fraud.current_tallies GROUP BY business_day
) AS squares USING (business_day)
WHERE transactions > hindsight AND business_day NOT IN (SELECT business_day FROM fraud.scorings WHERE model_id = 'none')
ORDER BY business_day;

-- name: decay_since
SELECT since FROM fraud.checks
WHERE name = 'calibration' AND since IS NOT NULL
    AND night BETWEEN %(night)s - %(episode_gap)s AND %(night)s - 1
ORDER BY night DESC LIMIT 1;

-- name: stored_days
SELECT business_day, is_covered, bool_and(has_labels) AS has_labels
FROM fraud.days JOIN fraud.parts USING (business_day)
WHERE NOT days.is_ahead
GROUP BY business_day ORDER BY business_day;

-- name: champion
SELECT model_id, name, trained_as_of FROM fraud.models WHERE status = 'champion';

-- name: last_retraining
SELECT as_of FROM fraud.training_runs WHERE status = 'finished' ORDER BY run_id DESC LIMIT 1;

-- name: troubled_files
-- Those not yet replaced by a good file of the same name or content, and not old. Age is counted
-- in nightly runs, since one catch-up can move the data's clock by weeks.
SELECT batch_id, file_name, status, refusal FROM fraud.batches AS bad
WHERE status IN ('refused', 'unmatched')
    AND NOT EXISTS (
        SELECT FROM fraud.batches AS good
        WHERE good.status IN ('loaded', 'accepted') AND good.loaded_at > bad.loaded_at
            AND (good.file_name = bad.file_name OR good.digest = bad.digest)
    )
    AND %(runs)s >= (
        SELECT count(DISTINCT monitored_at) FROM fraud.monitored_days WHERE monitored_at > bad.loaded_at
    )
ORDER BY batch_id DESC;

-- name: arrivals
-- The only use of the wall clock: the data's own stands still when a feed or the scheduler stops.
SELECT
    (
        SELECT extract(epoch FROM now() - max(loaded_at))::float8 / 3600 FROM fraud.batches
        WHERE kind <> 'labels' AND rows_stored > 0 AND status <> 'retracted'
    ) AS silent_hours,
    coalesce(sum(transactions), 0) AS waiting,
    min(business_day) AS first_waiting_day,
    coalesce(extract(epoch FROM now() - min(loaded_at))::float8 / 3600, 0) AS waiting_hours
FROM fraud.parts JOIN fraud.batches USING (batch_id)
WHERE state IN ('waiting', 'due');

-- name: save_checks
DELETE FROM fraud.checks WHERE night = %(night)s;
INSERT INTO fraud.checks
SELECT %(night)s, * FROM json_to_recordset(%(checks)s) AS found (
    name text, state text, message text, since date, wants_retraining boolean
);

-- name: acknowledged
SELECT name, subject FROM fraud.acknowledgements;

-- name: acknowledge
INSERT INTO fraud.acknowledgements SELECT %(name)s, unnest(%(subjects)s::text[])
ON CONFLICT DO NOTHING;

-- name: claim_retraining
INSERT INTO fraud.retraining_claims
SELECT %(night)s, %(run)s, %(reason)s
WHERE NOT EXISTS (SELECT FROM fraud.retraining_claims WHERE night > %(night)s - %(gap_days)s)
ON CONFLICT DO NOTHING;

-- name: has_claimed
SELECT EXISTS (SELECT FROM fraud.retraining_claims WHERE run = %(run)s);

-- name: last_runs
SELECT * FROM fraud.last_runs;

-- name: save_last_run
INSERT INTO fraud.last_runs VALUES (%(job)s, %(ended_at)s, %(failure)s)
ON CONFLICT (job) DO UPDATE SET ended_at = excluded.ended_at, failure = excluded.failure;
