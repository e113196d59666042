-- Money is rounded once, for each day and model, so that days add up to weeks, months and models.
CREATE OR REPLACE VIEW fraud.savings AS
WITH counted AS (
    SELECT
        part_id, business_day, model_id, recovery_rate, review_cost, fraud_fee,
        transactions,
        CASE WHEN in_hindsight THEN transactions ELSE 0 END AS hindsight,
        CASE WHEN in_hindsight THEN 0 ELSE alertable - shared END AS possible_cases,
        coalesce(sum(alerts), 0)::bigint AS alerts,
        coalesce(sum(cases), 0)::bigint AS cases,
        coalesce(sum(overflow), 0) AS overflow,
        coalesce(sum(expected_savings), 0) AS expected_savings,
        coalesce(sum(frauds_caught), 0) AS frauds_caught,
        coalesce(sum(loss_caught), 0) AS loss_caught,
        coalesce(sum(frauds_missed), 0) AS frauds_missed,
        coalesce(sum(loss_missed), 0) AS loss_missed,
        coalesce(sum(reviews), 0)::bigint AS reviews,
        coalesce(sum(frauds_confirmed), 0) AS frauds_confirmed,
        coalesce(sum(loss_confirmed), 0) AS loss_confirmed,
        coalesce(sum(loss_caught_on_verdict_alone), 0) AS loss_caught_on_verdict_alone,
        coalesce(sum(loss_confirmed_on_verdict_alone), 0) AS loss_confirmed_on_verdict_alone
    FROM fraud.scorings
    FULL JOIN fraud.current_tallies USING (part_id, business_day)
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
),
priced AS (
    SELECT
        business_day,
        date_trunc('week', business_day::timestamp)::date AS week,
        date_trunc('month', business_day::timestamp)::date AS month,
        model_id,
        sum(transactions) AS transactions,
        sum(hindsight) AS hindsight,
        sum(alerts) AS alerts,
        sum(cases) AS cases,
        sum(overflow) AS overflow,
        sum(reviews) AS reviews,
        sum(frauds_caught) AS frauds_caught,
        sum(frauds_missed) AS frauds_missed,
        sum(frauds_confirmed) AS frauds_confirmed,
        sum(loss_caught) AS loss_caught,
        sum(loss_missed) AS loss_missed,
        sum(loss_confirmed) AS loss_confirmed,
        sum(cases * review_cost) AS review_cost,
        sum(expected_savings) AS expected,
        sum(fraud.saving(loss_caught, cases, recovery_rate, review_cost)) AS modelled,
        sum(fraud.saving(loss_confirmed, reviews, recovery_rate, review_cost)) AS confirmed,
        sum(loss_caught_on_verdict_alone * recovery_rate) AS modelled_on_verdict_alone,
        sum(loss_confirmed_on_verdict_alone * recovery_rate) AS confirmed_on_verdict_alone,
        sum(fraud.saving(loss_caught + loss_missed, possible_cases, recovery_rate, review_cost)) AS saved_by_all,
        sum(loss_caught + loss_missed) AS loss,
        sum(recovery_rate * (transactions - hindsight)) AS weighted_rate,
        min(ARRAY[recovery_rate, review_cost, fraud_fee]) AS lowest_costs,
        max(ARRAY[recovery_rate, review_cost, fraud_fee]) AS highest_costs,
        business_day IN (SELECT business_day FROM fraud.days WHERE is_covered) AS is_covered,
        (business_day <= (
            SELECT last_night - final_days FROM fraud.clock, fraud.review_settings
        )) IS TRUE AS is_old
    FROM counted
    GROUP BY business_day, model_id
)
SELECT
    business_day,
    week,
    month,
    model_id,
    min(business_day) AS first_day,
    max(business_day) AS last_day,
    count(DISTINCT business_day) AS days,
    sum(transactions)::bigint AS transactions,
    sum(alerts)::bigint AS alerts,
    sum(round(expected, 2)) AS expected_savings,
    sum(round(modelled, 2)) AS modelled_savings,
    sum(round(confirmed, 2)) AS confirmed_savings,
    (1 - sum(loss - modelled) / nullif(least(sum(loss), sum(loss - saved_by_all)), 0))::float8 AS savings_ratio,
    bool_and(is_covered AND is_old) AS is_final,
    bool_and(is_covered) AS is_covered,
    trim_scale(round(
        coalesce(sum(weighted_rate) / nullif(sum(transactions - hindsight), 0), min(lowest_costs[1])), 6
    )) AS recovery_rate,
    min(lowest_costs) <> max(highest_costs) AS costs_changed,
    sum(hindsight)::bigint AS hindsight,
    sum(overflow)::bigint AS overflow,
    sum(reviews)::bigint AS reviews,
    sum(round(review_cost, 2)) AS review_cost,
    sum(frauds_caught)::bigint AS frauds_caught,
    sum(round(loss_caught, 2)) AS loss_caught,
    sum(frauds_missed)::bigint AS frauds_missed,
    sum(round(loss_missed, 2)) AS loss_missed,
    sum(frauds_confirmed)::bigint AS frauds_confirmed,
    sum(round(loss_confirmed, 2)) AS loss_confirmed,
    (sum(frauds_caught) / nullif(sum(alerts), 0))::float8 AS precision,
    (sum(frauds_caught) / nullif(sum(frauds_caught + frauds_missed), 0))::float8 AS recall,
    sum(round(loss, 2) - round(modelled, 2)) AS cost,
    sum(round(loss, 2)) AS cost_of_no_alerts,
    sum(round(loss - saved_by_all, 2)) AS cost_of_all_alerts,
    sum(cases)::bigint AS cases,
    sum(round(modelled, 2) - round(modelled_on_verdict_alone, 2)) AS modelled_borne_out,
    sum(round(modelled_on_verdict_alone, 2)) AS modelled_on_verdict_alone,
    sum(round(confirmed, 2) - round(confirmed_on_verdict_alone, 2)) AS confirmed_borne_out,
    sum(round(confirmed_on_verdict_alone, 2)) AS confirmed_on_verdict_alone
FROM priced
GROUP BY GROUPING SETS (business_day, week, month, model_id, ())
HAVING count(*) > 0;
COMMENT ON VIEW fraud.savings IS 'The ledger at every grain at once. Read one of the savings_ views, which each pick one.';
COMMENT ON COLUMN fraud.savings.week IS 'The week''s Monday.';
COMMENT ON COLUMN fraud.savings.month IS 'The month''s first day.';
COMMENT ON COLUMN fraud.savings.first_day IS 'The first scored day in it.';
COMMENT ON COLUMN fraud.savings.last_day IS 'The last scored day in it.';
COMMENT ON COLUMN fraud.savings.days IS 'How many scored days it has.';
COMMENT ON COLUMN fraud.savings.modelled_savings IS 'The cost of no alerts less the cost, by the labels, if every alert is acted on.';
COMMENT ON COLUMN fraud.savings.confirmed_savings IS 'The loss of frauds that a reviewer confirmed before a chargeback did, times the assumed recovery rate, less the reviews done.';
COMMENT ON COLUMN fraud.savings.modelled_borne_out IS 'The part of modelled_savings that chargebacks or other reports bear out. It carries all the review cost.';
COMMENT ON COLUMN fraud.savings.modelled_on_verdict_alone IS 'The rest of modelled_savings, from frauds that only a verdict names.';
COMMENT ON COLUMN fraud.savings.confirmed_borne_out IS 'The part of confirmed_savings that chargebacks or other reports bear out. It carries all the review cost.';
COMMENT ON COLUMN fraud.savings.confirmed_on_verdict_alone IS 'The rest of confirmed_savings, from frauds that only a verdict names.';
COMMENT ON COLUMN fraud.savings.savings_ratio IS '1 - cost / min(cost of no alerts, cost of all alerts); null where that minimum is 0.';
COMMENT ON COLUMN fraud.savings.is_final IS 'Whether labels cover it and final_days have passed.';
COMMENT ON COLUMN fraud.savings.is_covered IS 'Whether labels cover all its transactions, so that no report means no fraud.';
COMMENT ON COLUMN fraud.savings.recovery_rate IS 'The share of an alerted fraud''s loss that the savings assume is avoided; averaged over transactions if it changed.';
COMMENT ON COLUMN fraud.savings.costs_changed IS 'Whether its transactions were decided under more than one set of costs.';
COMMENT ON COLUMN fraud.savings.hindsight IS 'Of its transactions, those scored by a model that had learned from their day or later ones. They are in no other figure.';
COMMENT ON COLUMN fraud.savings.review_cost IS 'The cost of reviewing every case within capacity.';
COMMENT ON COLUMN fraud.savings.precision IS 'Frauds caught, as a share of the alerts.';
COMMENT ON COLUMN fraud.savings.recall IS 'Frauds caught, as a share of those caught and missed.';
COMMENT ON COLUMN fraud.savings.cost IS 'Missed fraud, the unrecovered part of caught fraud, and the review cost.';
COMMENT ON COLUMN fraud.savings.cost_of_no_alerts IS 'The loss of every fraud.';
COMMENT ON COLUMN fraud.savings.cost_of_all_alerts IS 'The cost if every transaction that could lose money were alerted.';

-- One view for each grain, all with the same figures.
DO $$
DECLARE
    grain record;
BEGIN
    FOR grain IN SELECT * FROM (VALUES
        ('savings_reports', 'business_day', 'business_day IS NOT NULL ORDER BY business_day',
            'The ledger: one row for each scored day, restated as labels and verdicts arrive.'),
        ('savings_by_week', 'week, days', 'week IS NOT NULL ORDER BY week',
            'The ledger, summed from Monday to Sunday.'),
        ('savings_by_month', 'month, days', 'month IS NOT NULL ORDER BY month',
            'The ledger, summed by calendar month.'),
        ('savings_by_model', 'model_id, first_day, last_day, days', 'model_id IS NOT NULL ORDER BY first_day, model_id',
            'The ledger, summed by the model that made the decisions.'),
        ('savings_total', 'first_day, last_day, days', 'num_nonnulls(business_day, week, month, model_id) = 0',
            'The whole ledger in one row; none before the first night.')
    ) AS grains (name, keys, choice, comment)
    LOOP
        EXECUTE format($view$
            CREATE OR REPLACE VIEW fraud.%1$I AS
            SELECT
                %2$s,
                transactions, alerts, expected_savings, modelled_savings, confirmed_savings,
                savings_ratio, is_final, is_covered, recovery_rate, costs_changed,
                hindsight, overflow, reviews, review_cost,
                frauds_caught, loss_caught, frauds_missed, loss_missed, frauds_confirmed, loss_confirmed,
                precision, recall, cost, cost_of_no_alerts, cost_of_all_alerts, cases,
                modelled_borne_out, modelled_on_verdict_alone, confirmed_borne_out, confirmed_on_verdict_alone
            FROM fraud.savings WHERE %3$s;
            COMMENT ON VIEW fraud.%1$I IS %4$L
        $view$, grain.name, grain.keys, grain.choice, grain.comment);
    END LOOP;
END $$;
