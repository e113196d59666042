-- name: get
SELECT * FROM fraud.training_runs WHERE run_id = %(run_id)s;

-- name: hold
-- Keeps a run from ending until the transaction does. No row: it has ended already.
UPDATE fraud.training_runs SET updated_at = now() WHERE run_id = %(run_id)s AND status = 'running';

-- name: unfinished_twin
SELECT max(run_id)
FROM fraud.training_runs
WHERE status = 'running' AND search_key = %(search_key)s AND as_of = %(as_of)s AND plan = %(plan)s;

-- name: finished_twin
-- An earlier run of the same search that lost no candidate to a failure, and whose winner is kept.
SELECT run.run_id, run.winner_id
FROM fraud.training_runs AS run
JOIN fraud.models ON model_id = run.winner_id AND bundle IS NOT NULL
WHERE run.search_key = %(search_key)s
    AND (SELECT bool_and(status <> 'failed') FROM fraud.trials WHERE run_id = run.run_id)
ORDER BY run.run_id DESC
LIMIT 1;

-- name: start
INSERT INTO fraud.training_runs (as_of, plan, facts, search_key)
VALUES (%(as_of)s, %(plan)s, %(facts)s, %(search_key)s)
RETURNING run_id;

-- name: end
UPDATE fraud.training_runs
SET status = %(status)s,
    reason = %(reason)s,
    winner_id = %(winner_id)s,
    promoted_id = %(promoted_id)s,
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

-- name: trial_ids
SELECT trial_id FROM fraud.trials WHERE run_id = %(run_id)s ORDER BY trial_id;

-- name: trial
SELECT * FROM fraud.trials WHERE trial_id = %(trial_id)s;

-- name: record_trial
INSERT INTO fraud.trials (run_id, name, recipe, status, reason, metrics, seconds, is_winner, raw_scores)
VALUES (
    %(run_id)s, %(name)s, %(recipe)s, %(status)s, %(reason)s, %(metrics)s, %(seconds)s,
    %(is_winner)s, %(raw_scores)s
)
ON CONFLICT (run_id, recipe) DO UPDATE
SET (status, reason, metrics, seconds, is_winner, raw_scores) = (
    excluded.status, excluded.reason, excluded.metrics, excluded.seconds, excluded.is_winner,
    excluded.raw_scores
);

-- name: leaderboard
SELECT * FROM fraud.leaderboard WHERE run_id = %(run_id)s;
