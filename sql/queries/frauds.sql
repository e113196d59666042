-- name: of_days
-- An amended payment is read as it first came, like the rest of a night's window: a later version
-- may be one that the night could not know.
-- LIMIT keeps this to one index probe a fraud, whatever the planner believes of the table's size.
SELECT %(columns)s
FROM (
    SELECT DISTINCT transaction_id AS id FROM fraud.labels
    WHERE business_day = ANY (%(days)s) AND is_fraud
) AS labelled
CROSS JOIN LATERAL (
    SELECT * FROM fraud.transactions WHERE transaction_id = labelled.id LIMIT 1
) AS stored
LEFT JOIN fraud.amendments AS first ON first.transaction_id = labelled.id AND first.kind = 'first'
WHERE coalesce(stored.batch_id <= %(batch_id)s, true)
ORDER BY stored.occurred_at, stored.row_id;
