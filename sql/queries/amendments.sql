-- name: of_payments
SELECT transaction_id, coalesce(original_amount, amount) AS money, approved, is_reversed, own_id
FROM fraud.amendments WHERE kind = 'version' AND business_day = ANY (%(days)s::date[])
ORDER BY batch_id, day, amendment_id;

-- name: follow_captures
-- A refund or a report may name a payment by the id of its capture, and may come before it.
UPDATE fraud.amendments SET transaction_id = capture.transaction_id
FROM fraud.amendments AS capture
WHERE amendments.business_day IS NULL AND capture.own_id = amendments.transaction_id AND capture.kind = 'version';
UPDATE fraud.labels SET transaction_id = capture.transaction_id
FROM fraud.amendments AS capture
WHERE labels.business_day IS NULL AND capture.own_id = labels.transaction_id AND capture.kind = 'version';

-- name: apply
-- Changes that have just come, or whose payments have, find their rows. A payment's first version
-- is kept beside them, and fraud.transactions gets the latest.
WITH matched AS (
    UPDATE fraud.amendments SET row_id = stored.row_id, business_day = stored.business_day
    FROM fraud.amendments AS early,
        LATERAL (SELECT * FROM fraud.transactions WHERE transaction_id = early.transaction_id LIMIT 1) AS stored
    WHERE early.business_day IS NULL AND amendments.business_day IS NULL
        AND amendments.amendment_id = early.amendment_id AND (stored.amount >= 0 OR early.kind = 'version')
    RETURNING stored.transaction_id, stored.amount, stored.original_amount, stored.approved,
        stored.batch_id, stored.row_id, stored.business_day
), payments AS (
    SELECT DISTINCT * FROM matched
), firsts AS (
    INSERT INTO fraud.amendments (
        transaction_id, kind, amount, original_amount, approved, is_reversed, day, batch_id, row_id, business_day
    )
    SELECT transaction_id, 'first', amount, original_amount, approved, false, business_day, batch_id, row_id, business_day
    FROM payments
    WHERE NOT EXISTS (
        SELECT FROM fraud.amendments WHERE transaction_id = payments.transaction_id AND kind = 'first' OFFSET 0
    )
)
SELECT transaction_id, row_id, business_day FROM payments;

-- name: show_latest
UPDATE fraud.transactions SET (amount, original_amount, approved) = (latest.amount, latest.original_amount, latest.approved)
FROM (
    SELECT DISTINCT ON (transaction_id) * FROM fraud.payment_versions
    WHERE transaction_id = ANY (%(ids)s::text[]) ORDER BY transaction_id, step DESC
) AS latest
WHERE transactions.transaction_id = ANY (%(ids)s::text[]) AND transactions.transaction_id = latest.transaction_id
    AND (transactions.amount, transactions.approved) <> (latest.amount, latest.approved);

-- name: raised
SELECT DISTINCT row_id FROM fraud.payment_versions
WHERE is_raised AND batch_id > %(after_batch)s AND batch_id <= %(batch_id)s AND business_day = ANY (ARRAY(
    SELECT DISTINCT business_day FROM fraud.amendments
    WHERE kind = 'version' AND batch_id > %(after_batch)s AND batch_id <= %(batch_id)s
));

-- name: versions
SELECT row_id, step, known_from, is_raised, amount::float8, approved, refunded::float8, is_cancelled
FROM fraud.payment_versions
WHERE business_day = ANY (%(days)s::date[]) AND (step = 1 OR coalesce(batch_id <= %(batch_id)s, true));

-- name: refunded
SELECT DISTINCT transaction_id FROM fraud.amendments WHERE kind = 'refund' AND business_day = ANY (%(days)s::date[]);

-- name: undo_failed_refunds
INSERT INTO fraud.amendments (transaction_id, kind, amount, approved, is_reversed, own_id, day, batch_id)
SELECT refund.transaction_id, 'refund', -sum(refund.amount), true, false, refund.own_id, failed.day, failed.batch_id
FROM fraud.amendments AS failed
JOIN fraud.amendments AS refund ON refund.own_id = failed.transaction_id AND refund.kind = 'refund'
WHERE failed.business_day IS NULL AND failed.kind = 'version' AND failed.amount < 0 AND NOT failed.approved
GROUP BY refund.transaction_id, refund.own_id, failed.day, failed.batch_id
HAVING sum(refund.amount) > 0;
