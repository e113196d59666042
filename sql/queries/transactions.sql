-- name: columns
SELECT attname AS name, atttypid = 'float8'::regtype AS is_numeric
FROM pg_attribute WHERE attrelid = 'fraud.transactions'::regclass AND attnum > 0;

-- name: indexes
SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition
FROM pg_index WHERE indrelid = 'fraud.transactions'::regclass;

-- name: size
SELECT coalesce(sum(transactions), 0) AS transactions, coalesce(max(part_id), 0) AS last_part_id
FROM fraud.parts;

-- name: stage_ids
CREATE TEMPORARY TABLE incoming_ids (transaction_id text COLLATE "C") ON COMMIT DROP;

-- name: already_stored
-- LIMIT keeps this to one index probe a row, whatever the planner believes of the table's size.
-- An erased transaction has no row_id.
SELECT transaction_id, stored.row_id
FROM incoming_ids AS incoming,
    LATERAL (
        SELECT row_id FROM fraud.transactions WHERE transaction_id = incoming.transaction_id LIMIT 1
    ) AS stored
UNION ALL
SELECT transaction_id, NULL FROM fraud.erased_transactions JOIN incoming_ids USING (transaction_id);

-- name: erase_card
WITH erased AS (
    DELETE FROM fraud.transactions
    WHERE business_day = ANY (ARRAY(SELECT DISTINCT business_day FROM fraud.parts))
        AND card_id = %(card_id)s
    RETURNING transaction_id, row_id
), remembered AS (
    INSERT INTO fraud.erased_transactions SELECT transaction_id FROM erased
)
SELECT * FROM erased;

-- name: drop_days_before
DELETE FROM fraud.transactions WHERE business_day < %(day)s;
DELETE FROM fraud.part_columns
WHERE part_id IN (SELECT part_id FROM fraud.parts WHERE business_day < %(day)s);
