-- name: of_parts
-- 0.1.0 scored a part once, and recorded no night with a score. LIMIT keeps each look-up to an
-- index probe, whatever the planner believes of the table's size.
SELECT row_id, (
    SELECT coalesce(
        night_id,
        (SELECT min(night_id) FROM fraud.nights WHERE batch_id >= stored.batch_id)
    )
    FROM fraud.scores WHERE transaction_id = stored.transaction_id LIMIT 1
) AS night_id
FROM fraud.transactions AS stored
WHERE business_day = %(day)s AND fraud.part_of(row_id) = ANY (%(part_ids)s::bigint[])
    AND (%(only_id)s::text IS NULL OR transaction_id = %(only_id)s);

-- name: cutoff
SELECT batch_id, label_id FROM fraud.nights WHERE night_id = %(night_id)s;
