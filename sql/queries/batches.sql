-- name: by_digest
-- The same content, read before as the same kind of file.
SELECT * FROM fraud.batches
WHERE digest = %(digest)s AND (kind = 'labels') = (%(kind)s = 'labels')
ORDER BY batch_id DESC;

-- name: begin
-- A refused file that is tried again keeps its row.
WITH earlier AS (
    DELETE FROM fraud.rejected_rows WHERE batch_id = %(batch_id)s
)
INSERT INTO fraud.batches (
    batch_id, kind, file_name, digest, read_under, status, first_night, last_day
)
SELECT
    coalesce(%(batch_id)s, max(batch_id) + 1, 1), %(kind)s, %(file_name)s, %(digest)s,
    %(read_under)s, 'refused', fraud.next_night(), fraud.last_day()
FROM fraud.batches
ON CONFLICT (batch_id) DO UPDATE SET
    kind = excluded.kind,
    read_under = excluded.read_under,
    first_night = excluded.first_night,
    last_day = excluded.last_day,
    announced_by = NULL,
    loaded_at = now()
RETURNING batch_id;

-- name: finish
UPDATE fraud.batches SET
    status = %(status)s,
    refusal = %(refusal)s,
    rows_read = %(rows_read)s,
    rows_stored = %(rows_stored)s,
    rows_duplicate = %(rows_duplicate)s,
    rows_skipped = %(rows_skipped)s,
    rows_rejected = %(rows_rejected)s,
    has_labels = %(has_labels)s,
    validation = %(validation)s,
    profile = %(profile)s
WHERE batch_id = %(batch_id)s
RETURNING *;

-- name: recent_profiles
SELECT profile FROM fraud.batches
WHERE kind <> 'labels' AND rows_stored > 0 AND profile IS NOT NULL
ORDER BY batch_id DESC LIMIT 14;

-- name: first_rejects
SELECT line, reason FROM fraud.rejected_rows WHERE batch_id = %(batch_id)s ORDER BY line LIMIT 3;

-- name: make_history
-- For a file that was loaded to be scored, and is now to be learned from instead.
WITH moved AS (
    UPDATE fraud.parts SET state = 'history'
    WHERE batch_id = %(batch_id)s AND state = 'waiting'
    RETURNING transactions
), renamed AS (
    UPDATE fraud.batches SET kind = 'history'
    WHERE batch_id = %(batch_id)s AND EXISTS (SELECT FROM moved)
)
SELECT coalesce(sum(transactions), 0) FROM moved;

-- name: inbox
SELECT name, stamp FROM fraud.inbox_files;

-- name: note_inbox_file
INSERT INTO fraud.inbox_files VALUES (%(name)s, %(stamp)s, %(batch_id)s)
ON CONFLICT (name) DO UPDATE SET stamp = excluded.stamp, batch_id = excluded.batch_id;

-- name: announce
-- The same run gets the same answer, so that clearing its last task fails it again.
UPDATE fraud.batches SET announced_by = %(run)s
WHERE status IN ('refused', 'unmatched') AND coalesce(announced_by, %(run)s) = %(run)s
    AND batch_id IN (SELECT batch_id FROM fraud.inbox_files)
RETURNING batch_id, file_name, status, refusal;
