CREATE OR REPLACE VIEW fraud.cases AS
SELECT
    case_id, card_id, business_day,
    -- Each alert's own figure has paid for a review, and the case needs only one.
    -- What is charged back already is no reason to take a case that waits.
    round(coalesce(
        CASE WHEN bool_or(status = 'open')
            THEN sum(expected_saving + review_cost) FILTER (WHERE status NOT IN ('reversed', 'charged_back'))
            ELSE sum(expected_saving + review_cost) FILTER (WHERE status <> 'reversed')
        END - max(review_cost),
        0
    ), 2) AS expected_saving,
    CASE
        WHEN bool_or(status = 'open' AND (back_at > statement_timestamp()) IS NOT TRUE) THEN 'open'
        WHEN bool_or(status = 'open') THEN 'not_reached'
        WHEN bool_or(status = 'fraud') THEN 'fraud'
        WHEN bool_or(status = 'genuine') THEN 'genuine'
        WHEN bool_or(status = 'overflow') THEN 'overflow'
        WHEN bool_or(status = 'charged_back') THEN 'charged_back'
        WHEN bool_or(status = 'expired') THEN 'expired'
        ELSE 'reversed'
    END AS status,
    coalesce(min(source) FILTER (WHERE source <> 'model'), 'model') AS source,
    count(*) AS alerts,
    sum(amount) AS amount,
    round(max(probability)::numeric, 4) AS probability,
    greatest((SELECT coalesce(last_night, latest_night) + 1 FROM fraud.clock) - business_day, 1) AS age_days,
    max(claimed_by) FILTER (WHERE claimed_until > statement_timestamp()) AS claimed_by,
    max(claimed_until) FILTER (WHERE claimed_until > statement_timestamp()) AS claimed_until,
    max(back_at) FILTER (WHERE status = 'open') AS back_at,
    min(place) AS place
FROM fraud.alerts, LATERAL (SELECT review_cost FROM fraud.scorings WHERE part_id = alerts.part_id OFFSET 0) AS costs
GROUP BY case_id, card_id, business_day;
COMMENT ON VIEW fraud.cases IS 'One row for each review that was called for: a card''s alerts of one day, or a single alert. Filter by case_id or business_day.';
COMMENT ON COLUMN fraud.cases.expected_saving IS 'Its alerts'' summed probability x loss x recovery rate, less the cost of one review. While it waits, those that are charged back are left out.';
COMMENT ON COLUMN fraud.cases.status IS 'open or not_reached while any alert is open; then fraud if any is; else genuine, overflow, charged_back, expired or reversed.';
COMMENT ON COLUMN fraud.cases.source IS 'block if a block raised any of its alerts, else rule:NAME if a rule did, else model.';
COMMENT ON COLUMN fraud.cases.alerts IS 'How many alerts it has.';
COMMENT ON COLUMN fraud.cases.amount IS 'Their summed amount.';
COMMENT ON COLUMN fraud.cases.probability IS 'The highest of their probabilities.';
COMMENT ON COLUMN fraud.cases.age_days IS 'Days since its transactions, on the data''s clock: 1 for last night''s.';

-- One waiting alert stands for each case, so that a page of the queue is read off an index.
CREATE OR REPLACE VIEW fraud.review_cases AS
SELECT whole.*
FROM fraud.alerts AS first,
    LATERAL (SELECT * FROM fraud.cases WHERE case_id = first.case_id OFFSET 0) AS whole
WHERE first.status = 'open' AND first.alert_id = (
    SELECT alert_id FROM (
        SELECT alert_id, status, back_at FROM fraud.alerts WHERE case_id = first.case_id OFFSET 0
    ) AS of_case
    WHERE status = 'open' AND (back_at > statement_timestamp()) IS NOT TRUE
    ORDER BY alert_id LIMIT 1
)
ORDER BY first.case_goes_first DESC, round(first.case_saving, 2) DESC, first.case_id;
COMMENT ON VIEW fraud.review_cases IS 'Open cases: those of blocks and rules first, then by expected saving.';

CREATE OR REPLACE VIEW fraud.case_alerts AS SELECT * FROM fraud.alerts_in_context;
COMMENT ON VIEW fraud.case_alerts IS 'Every alert, whatever has become of it. Filter by case_id or transaction_id.';

CREATE OR REPLACE VIEW fraud.review_attempts AS SELECT * FROM fraud.attempts ORDER BY attempt_id DESC;
COMMENT ON VIEW fraud.review_attempts IS 'Each time that a cardholder was not reached, newest first.';
