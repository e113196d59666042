-- The user's columns are added to fraud.transactions later, and a whole-row value follows that.
CREATE OR REPLACE VIEW fraud.transactions_in_context AS
SELECT transaction_id, occurred_at, business_day, amount, card_id, approved, (
    SELECT jsonb_strip_nulls(jsonb_object_agg(key, value))
    FROM jsonb_each(to_jsonb(stored))
    WHERE key = ANY ((SELECT context_columns FROM fraud.review_settings)::text[])
) AS context
FROM fraud.transactions AS stored;
COMMENT ON VIEW fraud.transactions_in_context IS 'Transactions as reviewers see them.';
COMMENT ON COLUMN fraud.transactions_in_context.context IS 'The columns named in fraud.toml, such as the merchant.';

CREATE OR REPLACE VIEW fraud.alerts_in_context AS
SELECT
    alert_id,
    round(expected_saving, 2) AS expected_saving,
    round(probability::numeric, 4) AS probability,
    amount, card_id, occurred_at,
    greatest((SELECT coalesce(last_night, latest_night) + 1 FROM fraud.clock) - business_day, 1) AS age_days,
    reasons,
    (SELECT context FROM fraud.transactions_in_context WHERE transaction_id = alerts.transaction_id) AS context,
    CASE WHEN claimed_until > statement_timestamp() THEN claimed_by END AS claimed_by,
    status, transaction_id, business_day, case_id, source, back_at, reason_sizes
FROM fraud.alerts;
COMMENT ON VIEW fraud.alerts_in_context IS 'Alerts as reviewers see them, rounded for reading. fraud.alerts has the exact figures.';
COMMENT ON COLUMN fraud.alerts_in_context.age_days IS 'Days since the transaction, on the data''s clock: 1 for last night''s.';

CREATE OR REPLACE VIEW fraud.review_queue AS
SELECT * FROM fraud.alerts_in_context WHERE status = 'open' AND (back_at > statement_timestamp()) IS NOT TRUE
ORDER BY source = 'model', expected_saving DESC, alert_id;
COMMENT ON VIEW fraud.review_queue IS 'Open alerts: those of blocks and rules first, then by expected saving.';

CREATE OR REPLACE VIEW fraud.review_overflow AS
SELECT * FROM fraud.alerts_in_context
WHERE status = 'overflow' AND business_day = ANY (ARRAY(
    SELECT DISTINCT business_day FROM fraud.scorings
    WHERE (night <= (SELECT last_night - expire_days FROM fraud.clock, fraud.review_settings)) IS NOT TRUE
)) AND NOT EXISTS (
    SELECT FROM fraud.known_chargebacks WHERE transaction_id = alerts_in_context.transaction_id OFFSET 0
)
ORDER BY expected_saving DESC, alert_id;
COMMENT ON VIEW fraud.review_overflow IS 'Recent alerts that fell outside their day''s capacity and have no chargeback, most expected saving first.';

CREATE OR REPLACE VIEW fraud.review_cards AS
SELECT
    card_id,
    count(*) AS alerts,
    -- Each alert's own figure has paid for a review, and a case needs only one.
    sum(expected_saving) + CASE WHEN count(*) = count(DISTINCT case_id) THEN 0 ELSE round(
        (count(*) - count(DISTINCT case_id))
        * (SELECT max(review_cost) FROM fraud.scorings WHERE business_day = max(alert.business_day)), 2
    ) END AS expected_saving,
    sum(amount) AS amount,
    max(probability) AS probability,
    max(age_days) AS age_days,
    max(claimed_by) AS claimed_by,
    array_agg(alert_id ORDER BY expected_saving DESC, alert_id) AS alert_ids
FROM fraud.alerts_in_context AS alert
WHERE status = 'open' AND (back_at > statement_timestamp()) IS NOT TRUE
GROUP BY card_id, CASE WHEN card_id IS NULL THEN alert_id END
ORDER BY bool_and(source = 'model'), max(alert.expected_saving) DESC, (array_agg(alert_id ORDER BY alert.expected_saving DESC, alert_id))[1];
COMMENT ON VIEW fraud.review_cards IS 'The queue by card, in the order of each card''s best alert. An alert with no card stands alone.';
COMMENT ON COLUMN fraud.review_cards.alerts IS 'How many open alerts it has.';
COMMENT ON COLUMN fraud.review_cards.expected_saving IS 'Their summed expected saving, with one review for each case.';
COMMENT ON COLUMN fraud.review_cards.amount IS 'Their summed amount.';
COMMENT ON COLUMN fraud.review_cards.probability IS 'The highest of their probabilities.';
COMMENT ON COLUMN fraud.review_cards.age_days IS 'The age of the oldest.';
COMMENT ON COLUMN fraud.review_cards.alert_ids IS 'The alerts, best first.';

CREATE OR REPLACE FUNCTION fraud.card_history(card_id text, days integer DEFAULT 60)
RETURNS TABLE (
    occurred_at timestamptz, amount numeric, approved boolean, context jsonb,
    probability numeric, alert_id text, status text, charged_back boolean,
    transaction_id text
)
LANGUAGE sql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
AS $$
    SELECT
        stored.occurred_at, stored.amount, stored.approved, stored.context,
        (SELECT round(probability::numeric, 4) FROM fraud.scores WHERE transaction_id = stored.transaction_id),
        alert.alert_id,
        coalesce(alert.status, (
            SELECT CASE WHEN is_fraud THEN 'fraud' ELSE 'genuine' END FROM fraud.labels
            WHERE transaction_id = stored.transaction_id AND source = 'verdict' ORDER BY label_id DESC LIMIT 1
        )),
        (SELECT count(*) > 0 FROM fraud.known_chargebacks WHERE transaction_id = stored.transaction_id),
        stored.transaction_id
    FROM (
        SELECT business_day FROM fraud.days ORDER BY business_day DESC LIMIT card_history.days
    ) AS day
    CROSS JOIN LATERAL (
        SELECT * FROM fraud.transactions_in_context
        WHERE business_day = day.business_day AND card_id = card_history.card_id
        OFFSET 0
    ) AS stored
    LEFT JOIN LATERAL (
        SELECT alert_id, status FROM fraud.alerts WHERE transaction_id = stored.transaction_id OFFSET 0
    ) AS alert ON true
    ORDER BY stored.occurred_at DESC, stored.transaction_id
$$;
COMMENT ON FUNCTION fraud.card_history IS 'A card''s transactions of the last stored days, newest first.';
