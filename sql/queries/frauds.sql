-- name: of_days
-- LIMIT keeps this to one index probe a fraud, whatever the planner believes of the table's size.
SELECT %(columns)s
FROM (
    SELECT stored.*
    FROM (
        SELECT DISTINCT transaction_id FROM fraud.labels
        WHERE business_day = ANY (%(days)s) AND is_fraud
    ) AS labelled,
        LATERAL (
            SELECT * FROM fraud.transactions WHERE transaction_id = labelled.transaction_id LIMIT 1
        ) AS stored
    WHERE coalesce(stored.batch_id <= %(batch_id)s, true)
) AS frauds
ORDER BY occurred_at, row_id;
