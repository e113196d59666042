-- name: last_night
SELECT * FROM fraud.savings_reports WHERE business_day = (SELECT latest_night FROM fraud.clock);

-- name: days
SELECT *, is_covered AND business_day <= (SELECT last_night FROM fraud.clock) - %(maturity_days)s AS is_settled
FROM fraud.savings_reports
ORDER BY business_day;

-- name: weeks
SELECT * FROM fraud.savings_by_week ORDER BY week DESC LIMIT 13;

-- name: total
SELECT * FROM fraud.savings_total;

-- name: queue
-- Each alert's own figure has paid for a review, and a case needs only one.
SELECT
    coalesce(sum(alerts), 0)::bigint AS alerts,
    coalesce(sum(saving), 0) AS expected_saving,
    min(business_day) AS first_day
FROM (
    SELECT count(*) AS alerts, sum(expected_saving + review_cost) - max(review_cost) AS saving, alerts.business_day
    FROM fraud.alerts, LATERAL (SELECT review_cost FROM fraud.scorings WHERE part_id = alerts.part_id OFFSET 0) AS costs
    WHERE status = 'open' GROUP BY case_id, alerts.business_day
) AS cases;

-- name: top_alerts
-- The whole row is read, since the model that gave the reasons may have had other columns than today's.
SELECT
    alert_id, top.business_day, top.amount, probability, expected_saving, reasons,
    jsonb_strip_nulls(to_jsonb(stored)) - ARRAY[
        'transaction_id', 'occurred_at', 'business_day', 'amount', 'card_id', 'approved'
    ] AS named_values
FROM (
    SELECT * FROM fraud.alerts WHERE status = 'open' ORDER BY round(expected_saving, 2) DESC, alert_id LIMIT 5
) AS top
JOIN fraud.transactions AS stored USING (transaction_id)
ORDER BY round(expected_saving, 2) DESC, alert_id;

-- name: capacity
SELECT * FROM fraud.capacity_curve;

-- name: retraining
SELECT run_id, as_of, reason FROM fraud.training_runs
WHERE status = 'finished' AND run_id IN (SELECT run_id FROM fraud.trials)
ORDER BY run_id DESC LIMIT 1;

-- name: drift
-- The last four weeks of the score and of the features that came nearest their limit.
WITH recent AS (
    SELECT business_day, feature, severity FROM fraud.drift WHERE business_day > %(night)s::date - 28
)
SELECT feature, json_object_agg(business_day, severity) AS severities
FROM recent
GROUP BY feature
ORDER BY feature = 'probability' DESC, max(severity) DESC, feature
LIMIT 11;

-- name: files
SELECT
    file_name, kind, status, rows_read, rows_stored, rows_duplicate, rows_skipped, rows_rejected,
    coalesce(refusal, (
        SELECT 'Line ' || line || ': ' || reason FROM fraud.rejected_rows
        WHERE batch_id = batches.batch_id ORDER BY line LIMIT 1
    )) AS problem
FROM fraud.batches ORDER BY batch_id DESC LIMIT 8;

-- name: file_totals
SELECT
    count(*) AS files,
    count(*) FILTER (WHERE status = 'refused') AS refused,
    coalesce(sum(rows_read), 0)::bigint AS rows_read,
    coalesce(sum(rows_stored), 0)::bigint AS rows_stored,
    coalesce(sum(rows_duplicate), 0)::bigint AS rows_duplicate,
    coalesce(sum(rows_skipped), 0)::bigint AS rows_skipped,
    coalesce(sum(rows_rejected), 0)::bigint AS rows_rejected
FROM fraud.batches WHERE status <> 'retracted';
