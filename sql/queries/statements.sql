-- name: close
-- One statement, so that the figures and all that is said of them are of one moment.
WITH closing AS (
    INSERT INTO fraud.closings (
        month, closed_by, note, last_night, last_batch_id, reports_through, covered_days, is_final,
        open_alerts, recovery_rate, costs_changed
    )
    SELECT
        month, %(user)s || ' (database role ' || session_user || ')', %(note)s,
        (SELECT last_night FROM fraud.clock),
        (SELECT max(batch_id) FROM fraud.batches WHERE status <> 'refused'),
        (
            SELECT max(coalesce(stated_through, last_report, last_day))
            FROM fraud.label_files JOIN fraud.batches USING (batch_id) WHERE status IN ('loaded', 'accepted')
        ),
        (SELECT count(*) FROM fraud.savings_reports WHERE is_covered AND business_day BETWEEN month AND %(last_day)s),
        is_final,
        (SELECT count(*) FROM fraud.alerts WHERE status = 'open' AND business_day BETWEEN month AND %(last_day)s),
        recovery_rate, costs_changed
    FROM fraud.savings_by_month WHERE month = %(month)s
    RETURNING month
), costs AS (
    INSERT INTO fraud.statement_costs
    SELECT month, min(business_day), max(business_day), sum(transactions), review_cost, recovery_rate, fraud_fee, per
    FROM closing JOIN fraud.scorings ON business_day BETWEEN month AND %(last_day)s
    GROUP BY month, review_cost, recovery_rate, fraud_fee, per
)
INSERT INTO fraud.booked_figures (business_day, figure, value)
SELECT business_day, figure, value
FROM closing JOIN fraud.live_figures ON business_day BETWEEN month AND %(last_day)s
WHERE value <> 0;

-- name: book
-- A day that the step did not touch was changed by a reviewer meanwhile, and keeps that cause.
WITH unbooked AS MATERIALIZED (SELECT * FROM fraud.unbooked_figures),
booked AS (
    INSERT INTO fraud.bookings (business_day, cause, batch_id)
    SELECT business_day, coalesce(step.cause, day.cause), step.batch_id
    FROM (SELECT DISTINCT business_day, cause FROM unbooked) AS day
    LEFT JOIN LATERAL (
        SELECT cause, batch_id FROM (
            SELECT 'retraction' AS cause, %(batch_id)s::bigint AS batch_id, 0 AS rank WHERE %(step)s = 'retraction'
            UNION ALL
            SELECT 'amendment', batch_id, 1 FROM fraud.amendments
            WHERE %(step)s = 'loading' AND business_day = day.business_day AND batch_id = %(batch_id)s
            UNION ALL
            SELECT 'chargeback', batch_id, 2 FROM fraud.labels
            WHERE %(step)s = 'loading' AND business_day = day.business_day AND batch_id = %(batch_id)s
            UNION ALL
            -- A night scores an old day for rows that are new to it, or for an amount that was raised.
            SELECT cause, batch_id, CASE WHEN cause = 'late_file' AND is_new THEN 3 ELSE 4 END
            FROM (
                SELECT 'late_file' AS cause, batch_id FROM fraud.parts
                WHERE business_day = day.business_day AND state <> 'history'
                UNION ALL
                SELECT 'amendment', batch_id FROM fraud.payment_versions
                WHERE business_day = day.business_day AND is_raised
            ) AS arrived,
            LATERAL (
                SELECT count(*) = 1 AS is_new FROM fraud.nights WHERE nights.batch_id >= arrived.batch_id
                HAVING count(*) > 0
            ) AS known
            WHERE %(step)s = 'scoring' AND EXISTS (
                SELECT FROM fraud.scorings
                WHERE business_day = day.business_day AND night_id = (SELECT max(night_id) FROM fraud.nights)
            )
        ) AS causes
        ORDER BY rank, batch_id DESC LIMIT 1
    ) AS step ON true
    ORDER BY business_day
    RETURNING adjustment_id, business_day
)
INSERT INTO fraud.booked_figures
SELECT adjustment_id, business_day, figure, value FROM booked JOIN unbooked USING (business_day);

-- name: wait_for_columns
-- A load that adds a column holds this table, and books before it commits. Waiting for the table
-- while holding the statements' lock would be a deadlock.
LOCK TABLE fraud.transactions IN ACCESS SHARE MODE;

-- name: months
SELECT month FROM fraud.closings ORDER BY month;

-- name: unscored
SELECT coalesce(sum(transactions), 0) FROM fraud.parts
WHERE state IN ('waiting', 'due') AND business_day BETWEEN %(month)s AND %(last_day)s;

-- name: figures
SELECT figure FROM fraud.summed_figures ORDER BY place;

-- name: statements
SELECT *, ARRAY(SELECT (to_jsonb(statements) ->> figure)::numeric FROM fraud.summed_figures ORDER BY place) AS sums
FROM fraud.statements;

-- name: adjustments
SELECT *, ARRAY(SELECT (to_jsonb(adjustments) ->> figure)::numeric FROM fraud.summed_figures ORDER BY place) AS sums
FROM fraud.adjustments;

-- name: costs
SELECT * FROM fraud.statement_costs ORDER BY month, first_day, last_day, review_cost, recovery_rate, fraud_fee;
