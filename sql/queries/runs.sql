-- name: get
SELECT run_id, status, as_of, plan, facts AS provenance, winner_id, promoted_id, reason
FROM fraud.training_runs
WHERE run_id = %(run_id)s;

-- name: keep_running
UPDATE fraud.training_runs SET updated_at = now() WHERE run_id = %(run_id)s AND status = 'running';

-- name: standing
-- A hold ends with a change of champion, or with a later run, unless that only looked at the past.
SELECT assumed_delay_days, held_id, held_because, retracted_batch_id, models.last_day
FROM fraud.models
LEFT JOIN fraud.training_runs AS run ON held_id IS NOT NULL
    AND NOT EXISTS (SELECT FROM fraud.promotions WHERE promoted_at > run.updated_at)
    AND NOT EXISTS (
        SELECT FROM fraud.training_runs
        WHERE run_id > run.run_id AND as_of >= run.as_of AND status = 'finished'
    )
WHERE models.status = 'champion'
ORDER BY run.run_id DESC;

-- name: unfinished_twin
SELECT max(run_id)
FROM fraud.training_runs
WHERE status = 'running' AND search_key = %(search_key)s AND as_of = %(as_of)s AND plan = %(plan)s;

-- name: finished_twin
SELECT run.run_id
FROM fraud.training_runs AS run
JOIN fraud.models ON model_id = run.winner_id AND bundle IS NOT NULL
WHERE run.search_key = %(search_key)s
    AND (SELECT bool_and(status <> 'failed') FROM fraud.trials WHERE run_id = run.run_id)
ORDER BY run.run_id DESC
LIMIT 1;

-- name: start
INSERT INTO fraud.training_runs (as_of, plan, facts, search_key, last_day, basis)
VALUES (%(as_of)s, %(plan)s, %(provenance)s, %(search_key)s, %(last_day)s, %(basis)s)
RETURNING run_id;

-- name: end
UPDATE fraud.training_runs
SET status = %(status)s,
    reason = %(reason)s,
    winner_id = %(winner_id)s,
    promoted_id = %(promoted_id)s,
    held_id = %(held_id)s,
    held_because = %(held_because)s,
    savings_difference = %(value)s,
    savings_difference_low = %(low)s,
    savings_difference_high = %(high)s,
    updated_at = now()
WHERE run_id = %(run_id)s AND status = 'running';

-- name: tidy
UPDATE fraud.training_runs
SET status = 'failed', reason = 'It was interrupted, and not taken up again within a day.'
WHERE status = 'running' AND updated_at < now() - interval '1 day';

DELETE FROM fraud.training_data AS data
USING fraud.training_runs AS run
WHERE run.run_id = data.run_id AND run.status <> 'running';

UPDATE fraud.trials AS trial
SET raw_scores = NULL,
    status = CASE trial.status WHEN 'waiting' THEN 'failed' ELSE trial.status END,
    reason = CASE trial.status WHEN 'waiting' THEN %(unfinished)s ELSE trial.reason END
FROM fraud.training_runs AS run
WHERE run.run_id = trial.run_id
    AND run.status <> 'running'
    AND (trial.raw_scores IS NOT NULL OR trial.status = 'waiting');

DELETE FROM fraud.training_runs
WHERE status <> 'running'
    AND run_id NOT IN (SELECT run_id FROM fraud.training_runs ORDER BY run_id DESC LIMIT %(keep)s)
    AND NOT EXISTS (
        SELECT FROM fraud.models WHERE run_id = training_runs.run_id AND bundle IS NOT NULL
    );

-- name: add_piece
INSERT INTO fraud.training_data (run_id, piece, content)
VALUES (%(run_id)s, %(piece)s, %(content)s);

-- name: count_pieces
SELECT count(*) FROM fraud.training_data WHERE run_id = %(run_id)s;

-- name: piece
SELECT content FROM fraud.training_data WHERE run_id = %(run_id)s AND piece = %(piece)s;

-- name: add_trial
INSERT INTO fraud.trials (run_id, name, recipe) VALUES (%(run_id)s, %(name)s, %(recipe)s);

-- name: waiting_trial_ids
SELECT trial_id FROM fraud.trials WHERE run_id = %(run_id)s AND status = 'waiting' ORDER BY trial_id;

-- name: waiting_trial
SELECT run_id, recipe FROM fraud.trials WHERE trial_id = %(trial_id)s AND status = 'waiting';

-- name: ended_trials
SELECT recipe, status, reason, coalesce(seconds, 0) AS seconds, metrics, raw_scores, is_winner
FROM fraud.trials
WHERE run_id = %(run_id)s AND status <> 'waiting'
ORDER BY trial_id;

-- name: record_trial
INSERT INTO fraud.trials (
    run_id, name, recipe, status, reason, metrics, seconds, is_winner, raw_scores, savings_ratio,
    savings_ratio_fixed, savings_ratio_tuned, average_precision, roc_auc, log_loss, g_mean
)
VALUES (
    %(run_id)s, %(name)s, %(recipe)s, %(status)s, %(reason)s, %(metrics)s, %(seconds)s,
    %(is_winner)s, %(raw_scores)s, %(savings_ratio)s, %(savings_ratio_fixed)s,
    %(savings_ratio_tuned)s, %(average_precision)s, %(roc_auc)s, %(log_loss)s, %(g_mean)s
)
ON CONFLICT (run_id, recipe) DO UPDATE
SET (
    status, reason, metrics, seconds, is_winner, raw_scores, savings_ratio, savings_ratio_fixed,
    savings_ratio_tuned, average_precision, roc_auc, log_loss, g_mean
) = (
    excluded.status, excluded.reason, excluded.metrics, excluded.seconds, excluded.is_winner,
    excluded.raw_scores, excluded.savings_ratio, excluded.savings_ratio_fixed,
    excluded.savings_ratio_tuned, excluded.average_precision, excluded.roc_auc, excluded.log_loss,
    excluded.g_mean
);

-- name: leaderboard
SELECT * FROM fraud.leaderboard WHERE run_id = %(run_id)s;
