-- name: case
SELECT * FROM fraud.cases WHERE case_id = %(case_id)s;

-- name: alerts
SELECT * FROM fraud.case_alerts WHERE case_id = %(case_id)s ORDER BY occurred_at, transaction_id;

-- name: history
SELECT * FROM (
    SELECT * FROM fraud.card_history(%(card_id)s, %(days)s)
    ORDER BY transaction_id = %(including)s DESC, occurred_at DESC LIMIT %(take)s
) AS latest
ORDER BY occurred_at DESC, transaction_id;

-- name: block
SELECT * FROM fraud.blocked_cards WHERE card_id = %(card_id)s;

-- name: events
-- Verdicts that were given together are one event.
SELECT verdict AS kind, count(*) AS payments, reviewer, resolved_at AS happened_at, note FROM fraud.review_trail
WHERE card_id = %(card_id)s OR alert_id = ANY (%(alert_ids)s::text[])
GROUP BY verdict, reviewer, resolved_at, note
UNION ALL
SELECT 'not_reached', 0, reviewer, tried_at, note FROM fraud.review_attempts
WHERE card_id = %(card_id)s OR case_id = %(case_id)s
UNION ALL
SELECT CASE WHEN is_blocked THEN 'blocked' ELSE 'unblocked' END, 0, reviewer, changed_at, note
FROM fraud.block_trail WHERE card_id = %(card_id)s
ORDER BY happened_at DESC, payments DESC LIMIT 20;

-- name: related
SELECT * FROM fraud.related_payments(%(case_id)s);
