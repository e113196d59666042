-- name: set
UPDATE fraud.batches SET flags = %(flags)s::text[] WHERE batch_id = %(batch_id)s;

-- name: recent
-- Age is counted in nightly runs, as for refused files.
SELECT batch_id, file_name, flags FROM fraud.batches
WHERE flags <> '{}' AND status IN ('loaded', 'accepted') AND %(runs)s >= (
    SELECT count(DISTINCT monitored_at) FROM fraud.monitored_days WHERE monitored_at > batches.loaded_at
)
ORDER BY batch_id DESC;
