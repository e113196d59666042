-- name: stamp
UPDATE fraud.blocks SET batch_id = %(batch_id)s WHERE batch_id IS NULL;

-- name: date
-- As `nights.date_arrivals` does for files.
UPDATE fraud.blocks SET first_night = %(night)s
WHERE batch_id <= %(batch_id)s AND (batch_id > %(after_batch)s OR (first_night <= %(night)s) IS NOT TRUE);

-- name: standing
SELECT card_id FROM (
    SELECT DISTINCT ON (card_id) card_id, is_blocked FROM fraud.blocks
    WHERE first_night <= %(night)s AND coalesce(batch_id <= %(batch_id)s, true)
    ORDER BY card_id, block_id DESC
) AS latest
WHERE is_blocked;
