-- name: by_digest
-- The same content, read before as the same kind of file.
SELECT * FROM fraud.batches
WHERE digest = %(digest)s AND (kind = 'labels') = (%(kind)s = 'labels')
ORDER BY batch_id DESC;

-- name: begin
-- Until the first model, label files count as history even if nights have run without one. Else
-- validation would take them for unknown on all the days that there are to learn from.
INSERT INTO fraud.batches (
    batch_id, kind, is_history, file_name, digest, read_under, status, first_night, last_day
)
SELECT
    (SELECT coalesce(max(batch_id) + 1, 1) FROM fraud.batches), %(kind)s, as_history, %(file_name)s, %(digest)s,
    %(read_under)s, 'refused', CASE WHEN NOT as_history THEN fraud.next_night() END, fraud.last_day()
FROM (
    SELECT %(is_history)s OR %(kind)s = 'labels' AND fraud.next_night() IS NOT NULL
        AND NOT EXISTS (SELECT FROM fraud.models) AS as_history
) AS given
RETURNING *;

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
    profile = %(profile)s,
    waived = %(waived)s,
    rows_amended = %(rows_amended)s,
    rows_amended_much = %(rows_amended_much)s,
    formats = %(formats)s,
    mapping = %(mapping)s
WHERE batch_id = %(batch_id)s
RETURNING *;

-- name: first_rejects
SELECT line, reason FROM fraud.rejected_rows WHERE batch_id = %(batch_id)s ORDER BY line LIMIT 3;

-- name: make_history
-- For a file that was loaded to be scored, and is now to be learned from instead. No night has
-- known it yet, so its rows and labels become known from their own dates.
WITH moved AS (
    UPDATE fraud.parts SET state = 'history', first_night = business_day
    WHERE batch_id = %(batch_id)s AND state = 'waiting'
    RETURNING business_day, transactions
), renamed AS (
    UPDATE fraud.batches SET kind = 'history', is_history = true, first_night = NULL
    WHERE batch_id = %(batch_id)s AND EXISTS (SELECT FROM moved)
), redated AS (
    UPDATE fraud.transactions SET first_night = business_day
    WHERE business_day = ANY (ARRAY(SELECT business_day FROM moved)) AND batch_id = %(batch_id)s
        AND first_night <> business_day
), labelled AS (
    UPDATE fraud.labels SET first_night = NULL WHERE batch_id = %(batch_id)s AND EXISTS (SELECT FROM moved)
), labelled_later AS (
    UPDATE fraud.parts SET labelled_night = NULL WHERE labelled_by = %(batch_id)s AND EXISTS (SELECT FROM moved)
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
RETURNING *;

-- name: get
SELECT * FROM fraud.batches WHERE batch_id = %(batch_id)s;

-- name: latest
SELECT * FROM fraud.batches ORDER BY batch_id DESC LIMIT %(count)s;

-- name: supersede
-- A refused file that is tried again has one row, with the id of its latest arrival.
UPDATE fraud.inbox_files SET batch_id = %(batch_id)s WHERE batch_id = %(refused_id)s;
DELETE FROM fraud.batches WHERE batch_id = %(refused_id)s;

-- name: set_first_night
UPDATE fraud.batches SET first_night = %(night)s WHERE batch_id = %(batch_id)s RETURNING *;

-- name: recent
SELECT * FROM fraud.batches
WHERE (kind = 'labels') = %(of_labels)s AND status NOT IN ('refused', 'retracted')
    AND (rows_stored > 0 OR NOT %(with_rows)s)
ORDER BY batch_id DESC LIMIT %(count)s;

-- name: accept_unmatched
UPDATE fraud.batches SET status = 'accepted', waived = waived || split_part(refusal, '. ', 1), refusal = NULL
WHERE batch_id = %(batch_id)s
RETURNING *;
