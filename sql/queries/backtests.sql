-- name: add
TRUNCATE fraud.backtest_scores;
INSERT INTO fraud.backtests (
    first_day, last_day, models, review_cost, recovery_rate, fraud_fee, daily_capacity, top_k,
    transactions, judged, frauds
)
VALUES (
    %(first_day)s, %(last_day)s, %(models)s, %(review)s, %(recovery_rate)s, %(fraud_fee)s,
    %(daily_capacity)s, %(top_k)s, %(transactions)s, %(judged)s, %(frauds)s
)
RETURNING *;

-- name: stored_model
SELECT name, trained_as_of, feature_spec, tuned_threshold, bundle, facts
FROM fraud.models
WHERE bundle IS NOT NULL AND %(model_id)s IN (model_id, status);
