CREATE OR REPLACE VIEW fraud.capacity_curve AS
WITH recent AS (
    SELECT DISTINCT business_day FROM fraud.scorings WHERE NOT in_hindsight
    ORDER BY business_day DESC LIMIT 60
),
placed AS (
    SELECT ranked.* FROM recent, LATERAL (
        SELECT
            place::bigint,
            cases,
            expected_saving + (1 - cases) * review_cost AS expected_saving,
            recovery_rate,
            fraud.saving(CASE WHEN is_fraud THEN loss ELSE 0 END, cases, recovery_rate, review_cost) AS saved,
            alert.is_fraud
        FROM (
            SELECT place, part_id, loss, expected_saving,
                (row_number() OVER (PARTITION BY case_id) = 1)::int AS cases,
                transaction_id IN (
                    SELECT transaction_id FROM fraud.ranked_labels
                    WHERE business_day = recent.business_day AND rank = 1 AND is_fraud
                ) AS is_fraud
            FROM fraud.alerts WHERE business_day = recent.business_day AND place IS NOT NULL
            OFFSET 0
        ) AS alert
        JOIN fraud.scorings USING (part_id)
        WHERE scorings.business_day = recent.business_day AND NOT in_hindsight
    ) AS ranked
)
SELECT
    place AS capacity,
    (SELECT count(*) FROM recent) AS days,
    (sum(count(*)) OVER up_to)::bigint AS alerts,
    (sum(count(*) FILTER (WHERE is_fraud)) OVER up_to)::bigint AS frauds_caught,
    round(sum(sum(expected_saving)) OVER up_to, 2) AS expected_savings,
    round(sum(sum(saved)) OVER up_to, 2) AS modelled_savings,
    trim_scale(round(sum(sum(recovery_rate)) OVER up_to / sum(count(*)) OVER up_to, 6)) AS recovery_rate,
    (sum(sum(cases)) OVER up_to)::bigint AS cases
FROM placed
GROUP BY place
WINDOW up_to AS (ORDER BY place)
ORDER BY place;
COMMENT ON VIEW fraud.capacity_curve IS 'What each daily capacity would have saved over the last 60 scored days.';
COMMENT ON COLUMN fraud.capacity_curve.capacity IS 'Cases a day, from 1 to the most that any day had.';
COMMENT ON COLUMN fraud.capacity_curve.days IS 'How many days are summed.';
COMMENT ON COLUMN fraud.capacity_curve.alerts IS 'Alerts within that capacity.';
COMMENT ON COLUMN fraud.capacity_curve.frauds_caught IS 'Frauds among them, by the labels so far.';
COMMENT ON COLUMN fraud.capacity_curve.expected_savings IS 'Their summed expected saving.';
COMMENT ON COLUMN fraud.capacity_curve.modelled_savings IS 'What they save by the labels so far, which understate recent days.';
COMMENT ON COLUMN fraud.capacity_curve.cases IS 'Cases within that capacity, each of which costs a review.';
