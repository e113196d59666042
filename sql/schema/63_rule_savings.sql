CREATE OR REPLACE VIEW fraud.rule_rows AS
SELECT rule_id, business_day, part_id, transaction_id, 1 AS matches, 0 AS alerts, 0 AS cases FROM fraud.rule_matches
UNION ALL
SELECT rule_id, business_day, part_id, transaction_id, 0, alerts, cases FROM fraud.rule_effects;
COMMENT ON VIEW fraud.rule_rows IS 'What each transaction adds to a rule''s line, labels aside.';
COMMENT ON COLUMN fraud.rule_rows.matches IS '1 for a row of rule_matches, and 0 for one of rule_effects.';

-- It starts from each day's frauds, which are few, however many transactions a rule matches.
CREATE OR REPLACE VIEW fraud.rule_frauds AS
SELECT
    rule_id, day.business_day, part_id, label.transaction_id,
    matches AS frauds_matched, alerts AS frauds_caught, alerts * loss AS loss_caught
FROM (SELECT DISTINCT business_day FROM fraud.rule_tallies WHERE NOT is_sealed) AS day,
LATERAL (
    SELECT transaction_id FROM fraud.ranked_labels
    WHERE business_day = day.business_day AND rank = 1 AND is_fraud OFFSET 0
) AS label,
LATERAL (SELECT * FROM fraud.rule_rows WHERE transaction_id = label.transaction_id OFFSET 0) AS row,
LATERAL (SELECT loss FROM fraud.scores WHERE transaction_id = row.transaction_id OFFSET 0) AS score;
COMMENT ON VIEW fraud.rule_frauds IS 'What each fraud adds to a rule''s line.';
COMMENT ON COLUMN fraud.rule_frauds.frauds_matched IS 'Frauds, by the labels, among the matches.';
COMMENT ON COLUMN fraud.rule_frauds.frauds_caught IS 'Frauds among the alerts added, less those among the alerts removed.';
COMMENT ON COLUMN fraud.rule_frauds.loss_caught IS 'The amounts and fees of those frauds, before the recovery rate.';

CREATE OR REPLACE VIEW fraud.savings_by_rule_and_day AS
SELECT
    rule_id,
    business_day,
    sum(matches)::bigint AS matches,
    sum(frauds_matched)::bigint AS frauds_matched,
    sum(alerts)::bigint AS alerts,
    sum(cases)::bigint AS cases,
    round(sum(cases * review_cost), 2) AS review_cost,
    sum(frauds_caught)::bigint AS frauds_caught,
    round(sum(loss_caught), 2) AS loss_caught,
    round(sum(fraud.saving(loss_caught, cases, recovery_rate, review_cost)), 2) AS savings,
    business_day IN (
        SELECT business_day FROM fraud.days, fraud.review_settings, fraud.clock
        WHERE is_covered AND business_day <= last_night - maturity_days
    ) AS is_mature
FROM (
    SELECT rule_id, business_day, part_id, matches, alerts, cases, frauds_matched, frauds_caught, loss_caught
    FROM fraud.rule_tallies
    UNION ALL
    SELECT rule_id, business_day, part_id, 0, 0, 0, frauds_matched, frauds_caught, loss_caught FROM fraud.rule_frauds
) AS counted
JOIN fraud.scorings USING (part_id, business_day)
WHERE NOT in_hindsight
GROUP BY rule_id, business_day;
COMMENT ON VIEW fraud.savings_by_rule_and_day IS 'What each rule changed on each day that it matched anything; for a watch rule, what it would have as an alert rule.';
COMMENT ON COLUMN fraud.savings_by_rule_and_day.matches IS 'Transactions that met the rule''s condition.';
COMMENT ON COLUMN fraud.savings_by_rule_and_day.review_cost IS 'The cost of the cases added; negative where it spared reviews.';
COMMENT ON COLUMN fraud.savings_by_rule_and_day.savings IS 'Its part of the modelled savings: the loss caught, times the recovery rate, less the review cost.';
COMMENT ON COLUMN fraud.savings_by_rule_and_day.is_mature IS 'Whether the day is old enough for its labels to be in, and they cover it.';

CREATE OR REPLACE VIEW fraud.savings_by_rule AS
SELECT
    rule_id, name, action, status,
    count(business_day) AS days,
    coalesce(sum(matches), 0)::bigint AS matches,
    coalesce(sum(frauds_matched), 0)::bigint AS frauds_matched,
    coalesce(sum(alerts), 0)::bigint AS alerts,
    coalesce(sum(cases), 0)::bigint AS cases,
    coalesce(sum(review_cost), 0) AS review_cost,
    coalesce(sum(frauds_caught), 0)::bigint AS frauds_caught,
    coalesce(sum(loss_caught), 0) AS loss_caught,
    coalesce(sum(savings), 0) AS savings,
    count(*) FILTER (WHERE is_mature) AS mature_days,
    coalesce(sum(savings) FILTER (WHERE is_mature), 0) AS mature_savings
FROM fraud.rules LEFT JOIN fraud.savings_by_rule_and_day USING (rule_id)
GROUP BY rule_id, name, action, status
ORDER BY rule_id;
COMMENT ON VIEW fraud.savings_by_rule IS 'Each rule''s line in the ledger: what it changed beyond the model and the rules before it.';
COMMENT ON COLUMN fraud.savings_by_rule.days IS 'Days on which it matched anything.';
COMMENT ON COLUMN fraud.savings_by_rule.mature_days IS 'Those of them whose labels are in.';
COMMENT ON COLUMN fraud.savings_by_rule.mature_savings IS 'Its savings on those days alone.';
