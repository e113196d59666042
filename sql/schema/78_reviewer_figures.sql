CREATE OR REPLACE FUNCTION fraud.reviewer_figures(days integer DEFAULT 90)
RETURNS TABLE (
    reviewer text, cases_today bigint, cases bigint, days_worked bigint, not_reached bigint,
    called_fraud bigint, called_genuine bigint, chargebacks_foreseen bigint, chargebacks_missed bigint
)
LANGUAGE sql STABLE AS $$
    WITH judged AS (
        SELECT
            verdicts.*, coalesce(case_id, verdicts.card_id || verdicts.business_day, verdict_id::text) AS review,
            -- An erased verdict still counts as work, but can't be compared with anything.
            verdicts.transaction_id IS NOT NULL
                AND verdict_id = max(verdict_id) OVER (PARTITION BY verdicts.transaction_id) AS stands
        FROM fraud.verdicts LEFT JOIN fraud.alerts USING (alert_id)
        WHERE resolved_at >= current_date - days + 1
    ),
    compared AS (
        SELECT *, stands AND transaction_id IN (
            SELECT transaction_id FROM fraud.known_chargebacks
            WHERE business_day = ANY (ARRAY(SELECT DISTINCT business_day FROM judged))
        ) AND NOT EXISTS (
            -- Agreeing with a chargeback that was on the screen shows nothing.
            SELECT FROM fraud.labels
            WHERE transaction_id = judged.transaction_id AND source = 'file' AND is_fraud AND loaded_at <= resolved_at
        ) AS charged_back_later
        FROM judged
    ),
    verdicts AS (
        SELECT
            reviewer,
            count(DISTINCT review) FILTER (WHERE resolved_at >= current_date) AS cases_today,
            count(DISTINCT review) AS cases,
            count(DISTINCT resolved_at::date) AS days_worked,
            count(*) FILTER (WHERE stands AND verdict = 'fraud') AS called_fraud,
            count(*) FILTER (WHERE stands AND verdict = 'genuine') AS called_genuine,
            count(*) FILTER (WHERE charged_back_later AND verdict = 'fraud') AS foreseen,
            count(*) FILTER (WHERE charged_back_later AND verdict = 'genuine') AS missed
        FROM compared GROUP BY reviewer
    ),
    attempts AS (
        SELECT reviewer, count(*) AS tried FROM fraud.attempts WHERE tried_at >= current_date - days + 1 GROUP BY reviewer
    )
    SELECT
        reviewer, coalesce(cases_today, 0), coalesce(cases, 0), coalesce(days_worked, 0), coalesce(tried, 0),
        coalesce(called_fraud, 0), coalesce(called_genuine, 0), coalesce(foreseen, 0), coalesce(missed, 0)
    FROM (SELECT login AS reviewer FROM fraud.reviewers) AS listed
    FULL JOIN verdicts USING (reviewer) FULL JOIN attempts USING (reviewer)
    ORDER BY 3 DESC, 1
$$;
COMMENT ON FUNCTION fraud.reviewer_figures IS 'Each reviewer''s work in the last days, by the wall clock, and how their standing verdicts compare with chargebacks that came later.';
