-- name: of_parts
SELECT ctid::text AS place, * FROM fraud.repeats
WHERE part_id = ANY (%(part_ids)s::bigint[]) AND batch_id >= %(batch_id)s
ORDER BY batch_id, part_id;

-- name: parts_of
SELECT DISTINCT part_id FROM fraud.repeats WHERE batch_id = %(batch_id)s;

-- name: remove
DELETE FROM fraud.repeats WHERE part_id = ANY (%(part_ids)s::bigint[]) AND batch_id >= %(batch_id)s;

-- name: with_changes
SELECT ctid::text AS place, * FROM fraud.repeats WHERE changed IS NOT NULL;

-- name: rewrite
UPDATE fraud.repeats SET changed = %(changed)s WHERE ctid = %(place)s::tid;

-- name: add
INSERT INTO fraud.repeats VALUES (%(batch_id)s, %(part_id)s, %(same)s, %(changed)s, %(filled)s);
