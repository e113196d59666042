-- name: stage
CREATE TEMPORARY TABLE id_spellings (transaction_id text COLLATE "C") ON COMMIT DROP;

-- name: stored
-- The subquery's LIMIT keeps this to one index probe a row.
SELECT transaction_id FROM id_spellings AS asked
WHERE (SELECT true FROM fraud.transactions WHERE transaction_id = asked.transaction_id LIMIT 1)
    OR transaction_id IN (SELECT transaction_id FROM fraud.erased_transactions);

-- name: unstage
DROP TABLE id_spellings;

-- name: stored_days
SELECT DISTINCT business_day FROM fraud.parts WHERE business_day = ANY (%(days)s::date[]);

-- name: waiting_labels
SELECT transaction_id, label_id FROM fraud.labels WHERE business_day IS NULL;

-- name: rename_labels
UPDATE fraud.labels SET transaction_id = renamed.transaction_id
FROM unnest(%(label_ids)s::bigint[], %(ids)s::text[]) AS renamed (label_id, transaction_id)
WHERE labels.label_id = renamed.label_id;
