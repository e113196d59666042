CREATE OR REPLACE FUNCTION fraud.saving(fraud_loss numeric, alerts bigint, recovery_rate numeric, review_cost numeric)
RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN fraud_loss * recovery_rate - alerts * review_cost;
COMMENT ON FUNCTION fraud.saving IS 'The cost rule: what so many reviews save, if the frauds among them would lose so much.';

-- Written to be quick without statistics: a FULL JOIN is never a nested loop, and each
-- OFFSET 0 keeps its subquery as an index look-up.
CREATE OR REPLACE VIEW fraud.outcomes AS
SELECT
    transaction_id,
    day.business_day,
    part_id,
    is_alerted::int AS alerts,
    is_overflow::int AS overflow,
    CASE WHEN opens_case THEN expected_saving WHEN is_alerted THEN expected_saving + review_cost ELSE 0 END AS expected_savings,
    (is_fraud AND is_alerted)::int AS frauds_caught,
    CASE WHEN is_fraud AND is_alerted THEN loss ELSE 0 END AS loss_caught,
    (is_fraud AND NOT is_alerted)::int AS frauds_missed,
    CASE WHEN is_fraud AND NOT is_alerted THEN loss ELSE 0 END AS loss_missed,
    opens_review::int AS reviews,
    (is_fraud AND is_first)::int AS frauds_confirmed,
    CASE WHEN is_fraud AND is_first THEN loss ELSE 0 END AS loss_confirmed,
    CASE WHEN is_fraud AND is_alerted THEN loss * loss ELSE 0 END AS squares_caught,
    CASE WHEN is_fraud AND NOT is_alerted THEN loss * loss ELSE 0 END AS squares_missed,
    opens_case::int AS cases,
    CASE WHEN is_fraud AND is_alerted AND on_verdict_alone THEN loss ELSE 0 END AS loss_caught_on_verdict_alone,
    CASE WHEN is_fraud AND is_first AND on_verdict_alone THEN loss ELSE 0 END AS loss_confirmed_on_verdict_alone
FROM fraud.ledger_days AS day, LATERAL (
    -- Where a review covers a card's day, all of that day's parts have the same costs.
    SELECT per, review_cost FROM fraud.scorings WHERE business_day = day.business_day LIMIT 1
) AS terms, LATERAL (
    SELECT
        transaction_id,
        coalesce(alert.part_id, score.part_id) AS part_id,
        coalesce(alert.loss, score.loss) AS loss,
        alert.expected_saving,
        label.is_fraud IS TRUE AND (alert.part_id IS NOT NULL OR score.loss > 0) AS is_fraud,
        label.on_verdict_alone,
        alert.is_overflow IS FALSE AS is_alerted,
        alert.is_overflow IS TRUE AS is_overflow,
        -- A case is counted on its first alert, and its review on its first verdict.
        alert.is_overflow IS FALSE AND count(*) FILTER (WHERE NOT alert.is_overflow) OVER of_case = 1 AS opens_case,
        label.says_fraud IS NOT NULL AND count(label.says_fraud) OVER of_case = 1 AS opens_review,
        -- A reviewer confirms a fraud by finding it before its chargeback. So the last verdict
        -- before that must say fraud, as well as the last of all. A chargeback comes first if it
        -- had arrived and its time had come, or if it is dated before the verdict's day.
        CASE WHEN label.says_fraud THEN (
            SELECT is_fraud FROM fraud.labels AS verdict
            WHERE transaction_id = label.transaction_id AND source = 'verdict' AND NOT EXISTS (
                SELECT FROM fraud.labels AS report, fraud.review_settings
                WHERE transaction_id = label.transaction_id AND is_fraud AND CASE source
                    WHEN 'column' THEN loaded_at < verdict.loaded_at
                        AND business_day + greatest(delay_days, 1) < verdict.working_day
                    WHEN 'file' THEN (reported_at AT TIME ZONE timezone)::date < verdict.working_day
                        OR loaded_at < verdict.loaded_at
                        AND ((reported_at AT TIME ZONE timezone)::date > verdict.working_day) IS NOT TRUE
                END
            )
            ORDER BY label_id DESC LIMIT 1
        ) IS TRUE ELSE false END AS is_first
    FROM (
        SELECT transaction_id, part_id, loss, expected_saving, is_overflow, card_id FROM fraud.alerts
        WHERE business_day = day.business_day AND status <> 'reversed'
    ) AS alert
    FULL JOIN (
        SELECT
            transaction_id,
            bool_or(rank = 1 AND is_fraud) AS is_fraud,
            -- A report that says fraud ranks before any verdict.
            bool_or(rank = 1 AND source = 'verdict') AS on_verdict_alone,
            (array_agg(is_fraud ORDER BY rank) FILTER (WHERE source = 'verdict'))[1] AS says_fraud
        FROM fraud.ranked_labels WHERE business_day = day.business_day
        GROUP BY transaction_id
    ) AS label USING (transaction_id)
    LEFT JOIN LATERAL (
        SELECT part_id, loss FROM fraud.scores
        WHERE alert.part_id IS NULL AND scores.transaction_id = label.transaction_id
        OFFSET 0
    ) AS score ON true
    CROSS JOIN LATERAL (
        SELECT CASE WHEN per = 'card' THEN coalesce(alert.card_id, CASE WHEN label.says_fraud IS NOT NULL THEN (
            SELECT card_id FROM fraud.transactions WHERE transaction_id = label.transaction_id
        ) END) END AS card_id
    ) AS shared
    WHERE (alert.part_id IS NOT NULL OR label.is_fraud AND score.loss > 0 OR label.says_fraud IS NOT NULL)
        AND coalesce(alert.part_id, score.part_id) <> ALL (ARRAY(SELECT part_id FROM fraud.scorings WHERE in_hindsight))
        AND coalesce(alert.part_id, score.part_id) IS NOT NULL
    WINDOW of_case AS (
        PARTITION BY shared.card_id, CASE WHEN shared.card_id IS NULL THEN transaction_id END
        ORDER BY transaction_id
    )
    OFFSET 0
) AS outcome;
COMMENT ON VIEW fraud.outcomes IS 'What each alert, missed fraud and verdict adds to the ledger, unless it was scored in hindsight. Filter by business_day.';
COMMENT ON COLUMN fraud.outcomes.business_day IS 'The day of the transactions.';
COMMENT ON COLUMN fraud.outcomes.part_id IS 'Their row in fraud.scorings, which holds the costs.';
COMMENT ON COLUMN fraud.outcomes.alerts IS 'Alerts within capacity.';
COMMENT ON COLUMN fraud.outcomes.overflow IS 'Alerts beyond capacity, which do not count as caught.';
COMMENT ON COLUMN fraud.outcomes.expected_savings IS 'The summed expected saving of the cases within capacity.';
COMMENT ON COLUMN fraud.outcomes.frauds_caught IS 'Frauds, by the labels, among the alerts within capacity.';
COMMENT ON COLUMN fraud.outcomes.loss_caught IS 'The amounts and fees of the frauds caught, before the recovery rate.';
COMMENT ON COLUMN fraud.outcomes.frauds_missed IS 'The other frauds that lost money.';
COMMENT ON COLUMN fraud.outcomes.loss_missed IS 'The amounts and fees of the frauds missed.';
COMMENT ON COLUMN fraud.outcomes.reviews IS 'Cases with a verdict, each counted once. A verdict outside any case counts as the case that it would be in.';
COMMENT ON COLUMN fraud.outcomes.frauds_confirmed IS 'Frauds that a reviewer confirmed before a chargeback did.';
COMMENT ON COLUMN fraud.outcomes.loss_confirmed IS 'The amounts and fees of the frauds confirmed, before the recovery rate.';
COMMENT ON COLUMN fraud.outcomes.squares_caught IS 'The summed squared loss of the frauds caught, by which monitoring allows for chance.';
COMMENT ON COLUMN fraud.outcomes.squares_missed IS 'The same for the frauds missed.';
COMMENT ON COLUMN fraud.outcomes.cases IS 'Cases within capacity.';
COMMENT ON COLUMN fraud.outcomes.loss_caught_on_verdict_alone IS 'The part of loss_caught that no report bears out.';
COMMENT ON COLUMN fraud.outcomes.loss_confirmed_on_verdict_alone IS 'The part of loss_confirmed that no report bears out.';

CREATE OR REPLACE VIEW fraud.fresh_tallies AS
SELECT
    business_day,
    part_id,
    sum(alerts)::int AS alerts,
    sum(overflow)::int AS overflow,
    sum(expected_savings) AS expected_savings,
    sum(frauds_caught)::int AS frauds_caught,
    sum(loss_caught) AS loss_caught,
    sum(frauds_missed)::int AS frauds_missed,
    sum(loss_missed) AS loss_missed,
    sum(reviews)::int AS reviews,
    sum(frauds_confirmed)::int AS frauds_confirmed,
    sum(loss_confirmed) AS loss_confirmed,
    sum(squares_caught) AS squares_caught,
    sum(squares_missed) AS squares_missed,
    false AS is_sealed,
    sum(cases)::int AS cases,
    sum(loss_caught_on_verdict_alone) AS loss_caught_on_verdict_alone,
    sum(loss_confirmed_on_verdict_alone) AS loss_confirmed_on_verdict_alone
FROM fraud.outcomes
WHERE business_day = ANY (ARRAY(SELECT DISTINCT business_day FROM fraud.changed_days))
GROUP BY business_day, part_id;
COMMENT ON VIEW fraud.fresh_tallies IS 'The tallies of the changed days, counted now.';
COMMENT ON COLUMN fraud.fresh_tallies.is_sealed IS 'False, as their rows are still stored.';

CREATE OR REPLACE VIEW fraud.current_tallies AS
SELECT * FROM fraud.tallies
WHERE is_sealed OR business_day NOT IN (SELECT DISTINCT business_day FROM fraud.changed_days)
UNION ALL
SELECT * FROM fraud.fresh_tallies;
COMMENT ON VIEW fraud.current_tallies IS 'The stored tallies, with those of the changed days counted afresh.';
