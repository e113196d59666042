-- name: columns
SELECT attname AS name, atttypid = 'float8'::regtype AS is_numeric
FROM pg_attribute WHERE attrelid = 'fraud.transactions'::regclass AND attnum > 0;

-- name: indexes
SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition
FROM pg_index WHERE indrelid = 'fraud.transactions'::regclass;

-- name: size
SELECT coalesce(sum(transactions), 0) FROM fraud.parts;

-- name: stage_ids
DROP TABLE IF EXISTS pg_temp.incoming_ids;
CREATE TEMPORARY TABLE incoming_ids (transaction_id text COLLATE "C") ON COMMIT DROP;

-- name: already_stored
-- LIMIT keeps this to one index probe a row, whatever the planner believes of the table's size.
-- An erased transaction has no row_id.
SELECT transaction_id, stored.row_id, stored.money
FROM incoming_ids AS incoming,
    LATERAL (
        SELECT row_id, coalesce(original_amount, amount) AS money FROM fraud.transactions
        WHERE transaction_id = incoming.transaction_id LIMIT 1
    ) AS stored
UNION ALL
SELECT transaction_id, NULL, NULL FROM fraud.erased_transactions JOIN incoming_ids USING (transaction_id);

-- name: erase_card
WITH erased AS (
    DELETE FROM fraud.transactions
    WHERE business_day = ANY (ARRAY(SELECT business_day FROM fraud.days))
        AND card_id = %(card_id)s
    RETURNING transaction_id, row_id
), remembered AS (
    INSERT INTO fraud.erased_transactions SELECT transaction_id FROM erased
)
SELECT * FROM erased;

-- name: drop_days_before
DELETE FROM fraud.transactions WHERE business_day < %(day)s;
DELETE FROM fraud.amendments WHERE coalesce(business_day, day) < %(day)s;
DELETE FROM fraud.repeats WHERE part_id IN (SELECT part_id FROM fraud.parts WHERE business_day < %(day)s);
DELETE FROM fraud.part_columns
WHERE part_id IN (SELECT part_id FROM fraud.parts WHERE business_day < %(day)s);

-- name: stage_values
-- Braces stand for names, which cannot be parameters.
DROP TABLE IF EXISTS pg_temp.incoming_values;
CREATE TEMPORARY TABLE incoming_values ON COMMIT DROP AS
SELECT transaction_id, {columns} FROM fraud.transactions WITH NO DATA;

-- name: fill_in
UPDATE fraud.transactions SET {assignments}
FROM incoming_values AS incoming
WHERE transactions.transaction_id = ANY (ARRAY(SELECT transaction_id FROM incoming_values))
    AND transactions.transaction_id = incoming.transaction_id;
