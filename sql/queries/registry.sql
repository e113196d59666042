-- name: models
SELECT
    model_id, name, status, trained_as_of, recipe, feature_spec AS spec, metrics,
    facts || jsonb_build_object('last_batch_id', last_batch_id) AS provenance,
    tuned_threshold, importance, features, libraries, size_bytes, microseconds_a_row, run_id,
    bundle IS NOT NULL AS is_kept, retracted_batch_id
FROM fraud.models
WHERE status = coalesce(%(status)s, status) AND starts_with(model_id, %(id_start)s)
ORDER BY created_at DESC, model_id;

-- name: champion_id
SELECT model_id FROM fraud.models WHERE status = 'champion';

-- name: bundle
SELECT bundle FROM fraud.models WHERE model_id = %(model_id)s;

-- name: sample
SELECT sample FROM fraud.models WHERE model_id = %(model_id)s;

-- name: add
INSERT INTO fraud.models (
    model_id, name, status, trained_as_of, recipe, metrics, facts, feature_spec, tuned_threshold,
    importance, bundle, sample, run_id, features, libraries, size_bytes, microseconds_a_row,
    first_day, last_day, last_instant, last_batch_id, assumed_delay_days
)
VALUES (
    %(model_id)s, %(name)s, 'candidate', %(trained_as_of)s, %(recipe)s, %(metrics)s, %(provenance)s,
    %(spec)s, %(tuned_threshold)s, %(importance)s, %(bundle)s, %(sample)s, %(run_id)s,
    %(features)s, %(libraries)s, %(size_bytes)s, %(microseconds_a_row)s,
    %(first_day)s, %(last_day)s, %(last_instant)s, %(last_batch_id)s, %(assumed_delay_days)s
)
ON CONFLICT (model_id) DO UPDATE
SET (facts, last_batch_id, assumed_delay_days, bundle, sample, run_id, libraries, size_bytes, created_at) = (
    excluded.facts, excluded.last_batch_id, excluded.assumed_delay_days, excluded.bundle,
    excluded.sample, excluded.run_id, excluded.libraries, excluded.size_bytes, now()
), retracted_batch_id = NULL;

-- name: promote
UPDATE fraud.models SET status = 'retired' WHERE status = 'champion';
UPDATE fraud.models SET status = 'champion' WHERE model_id = %(model_id)s;
INSERT INTO fraud.promotions (model_id, replaced_id, action, reason, promoted_by)
VALUES (
    %(model_id)s, %(replaced_id)s, %(action)s, %(reason)s,
    %(user)s || ' (database role ' || session_user || ')'
);

-- name: predecessor
-- A rollback is passed over, so that a second one goes further back rather than forward again.
SELECT replaced_id
FROM fraud.promotions
WHERE model_id = %(model_id)s AND action <> 'rollback'
ORDER BY promotion_id DESC
LIMIT 1;

-- name: promotions
SELECT * FROM fraud.promotions WHERE %(model_id)s IN (model_id, replaced_id) ORDER BY promotion_id;

-- name: chosen_by_a_person
SELECT action <> 'train' AND EXISTS (
    SELECT FROM fraud.training_runs
    WHERE basis = %(basis)s AND started_at < promoted_at
)
FROM fraud.promotions
ORDER BY promotion_id DESC
LIMIT 1;

-- name: last_batch_id
SELECT coalesce(max(batch_id), 0) FROM fraud.batches;

-- name: waived_label_batches
SELECT batch_id FROM fraud.batches
WHERE kind = 'labels' AND status = 'accepted'
    AND batch_id > (SELECT last_batch_id FROM fraud.models WHERE status = 'champion')
ORDER BY batch_id;

-- name: prune
-- A model that has served keeps its row, because scores refer to it.
DELETE FROM fraud.models
WHERE model_id IN (
    SELECT model_id FROM fraud.models WHERE status = 'candidate'
    ORDER BY created_at DESC, model_id OFFSET %(keep)s
);

UPDATE fraud.models
SET bundle = NULL, sample = NULL
WHERE bundle IS NOT NULL AND model_id IN (
    SELECT model_id
    FROM fraud.models
    JOIN fraud.promotions USING (model_id)
    WHERE status = 'retired'
    GROUP BY model_id
    ORDER BY greatest(max(promoted_at), max(created_at)) DESC OFFSET %(keep)s
);
