-- What a notebook reads.

-- name: transactions
SELECT * FROM fraud.transactions
WHERE business_day BETWEEN %(first_day)s AND %(last_day)s
ORDER BY business_day, occurred_at, transaction_id;

-- name: scores
SELECT
    transaction_id, scores.business_day, scores.model_id, scores.probability, scores.loss,
    alerts.status AS alert_status,
    scores.part_id IN (SELECT part_id FROM fraud.scorings WHERE in_hindsight) AS in_hindsight
FROM fraud.scores LEFT JOIN fraud.alerts USING (transaction_id)
WHERE scores.business_day BETWEEN %(first_day)s AND %(last_day)s
ORDER BY scores.business_day, transaction_id;

-- name: labels
SELECT transaction_id, business_day, is_fraud, source, reported_at, first_night, rank = 1 AS stands
FROM fraud.ranked_labels
WHERE business_day BETWEEN %(first_day)s AND %(last_day)s
ORDER BY business_day, transaction_id, label_id;

-- name: ledger
SELECT * FROM fraud.savings_reports WHERE business_day BETWEEN %(first_day)s AND %(last_day)s;
