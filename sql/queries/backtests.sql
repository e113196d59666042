-- name: add
TRUNCATE fraud.backtest_scores;
INSERT INTO fraud.backtests (
    first_day, last_day, models, review_cost, recovery_rate, fraud_fee, daily_capacity, top_k,
    transactions, judged, frauds, verdict_error_rate, assumed_delay_days, per
)
VALUES (
    %(first_day)s, %(last_day)s, %(models)s, %(review)s, %(recovery_rate)s, %(fraud_fee)s,
    %(daily_capacity)s, %(top_k)s, %(transactions)s, %(judged)s, %(frauds)s,
    %(verdict_error_rate)s, %(assumed_delay_days)s, %(per)s
)
RETURNING backtest_id;
