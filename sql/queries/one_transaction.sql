-- All that is stored about one transaction.

-- name: find
-- A capture's id names its payment.
SELECT coalesce(
    (SELECT transaction_id FROM fraud.transactions WHERE transaction_id = %(id)s),
    (SELECT transaction_id FROM fraud.amendments WHERE own_id = %(id)s AND kind = 'version' AND row_id IS NOT NULL LIMIT 1)
);

-- name: is_erased
SELECT EXISTS (SELECT FROM fraud.erased_transactions WHERE transaction_id = %(id)s);

-- name: is_history
SELECT state = 'history' FROM fraud.transactions JOIN fraud.parts ON part_id = fraud.part_of(row_id)
WHERE transaction_id = %(id)s;

-- name: scored
SELECT
    transaction_id, occurred_at, stored.business_day, card_id, stored.amount, approved,
    probability, loss::float8, (SELECT model_id FROM fraud.models WHERE model_id = score.model_id), override, in_hindsight,
    coalesce((SELECT night FROM fraud.nights WHERE night_id = score.night_id), terms.night) AS night,
    threshold, review_cost::float8, recovery_rate::float8, fraud_fee::float8,
    (
        SELECT coalesce(sum(other.probability * other.loss * recovery_rate), 0)::float8
        FROM fraud.transactions AS same_card, LATERAL (
            SELECT * FROM fraud.scores WHERE transaction_id = same_card.transaction_id OFFSET 0
        ) AS other
        WHERE per = 'card' AND same_card.business_day = stored.business_day AND same_card.card_id = stored.card_id
            AND same_card.transaction_id <> stored.transaction_id AND other.override IS DISTINCT FROM 'allow'
    ) AS others_recovery
FROM (
    SELECT transaction_id, occurred_at, business_day, card_id, amount, approved
    FROM fraud.transactions WHERE transaction_id = %(id)s
) AS stored
JOIN fraud.scores AS score USING (transaction_id)
JOIN fraud.scorings AS terms USING (part_id);

-- name: alert
SELECT
    alert.status, alert.source, reasons, is_overflow, alert.place, capacity,
    case_id, whole.status AS case_status, whole.alerts AS case_alerts
FROM fraud.alerts AS alert
JOIN fraud.ledger_days USING (business_day)
JOIN LATERAL (SELECT * FROM fraud.cases WHERE case_id = alert.case_id OFFSET 0) AS whole USING (case_id)
WHERE transaction_id = %(id)s;

-- name: events
-- In the order in which they were stored.
SELECT * FROM (
    SELECT resolved_at AS stored_at, 'verdict' AS kind, verdict AS outcome, resolved_at::date AS day,
        NULL::numeric AS amount, reviewer AS source, note
    FROM fraud.verdicts WHERE transaction_id = %(id)s
    UNION ALL
    SELECT tried_at, 'attempt', NULL, tried_at::date, NULL, reviewer, note FROM fraud.attempts
    WHERE case_id = (SELECT case_id FROM fraud.alerts WHERE transaction_id = %(id)s)
    UNION ALL
    SELECT changed_at, 'block', CASE WHEN is_blocked THEN 'blocked' ELSE 'unblocked' END, changed_at::date, NULL, reviewer, note
    FROM fraud.blocks WHERE card_id = (SELECT card_id FROM fraud.transactions WHERE transaction_id = %(id)s)
    UNION ALL
    SELECT labels.loaded_at, source, CASE WHEN is_fraud THEN 'fraud' ELSE 'genuine' END, reported_at::date, NULL, file_name, NULL
    FROM fraud.labels JOIN fraud.batches USING (batch_id) WHERE transaction_id = %(id)s
    UNION ALL
    SELECT
        loaded_at, amendments.kind,
        CASE WHEN is_reversed THEN 'reversed' WHEN approved THEN 'approved' ELSE 'declined' END,
        day, amount, file_name, NULL
    FROM fraud.amendments JOIN fraud.batches USING (batch_id) WHERE transaction_id = %(id)s
) AS events
ORDER BY stored_at, kind <> 'first', day;

-- name: outcome
SELECT frauds_caught > 0 AS is_caught, frauds_missed > 0 AS is_missed, frauds_confirmed > 0 AS is_confirmed
FROM fraud.outcomes WHERE business_day = %(day)s AND transaction_id = %(id)s;

-- name: removals
SELECT
    EXISTS (SELECT FROM fraud.erased_transactions) AS has_erasures,
    EXISTS (SELECT FROM fraud.batches WHERE status = 'retracted') AS has_retractions;
