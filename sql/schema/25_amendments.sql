-- A refund counts for good. A reversal only releases what was authorised, so a later version stands
-- in full: 150 authorised, 150 reversed and 45 captured leave 45 to lose. So do 150 authorised, 45
-- captured and the other 105 reversed.
CREATE OR REPLACE VIEW fraud.payment_versions AS
SELECT
    transaction_id, row_id, business_day, batch_id, kind, step, known_from, amount, original_amount,
    approved, refunded, is_cancelled,
    (kind = 'version' AND NOT is_cancelled AND (
        amount - refunded > lag(amount - refunded) OVER in_order OR lag(is_cancelled) OVER in_order
    )) AS is_raised
FROM (
    SELECT
        transaction_id, row_id, business_day, batch_id, kind, step, known_from, refunds, authorised,
        first_value(amount) OVER since_version AS amount,
        first_value(original_amount) OVER since_version AS original_amount,
        first_value(approved) OVER since_version AS approved,
        first_value(is_reversed) OVER since_version AS is_reversed,
        coalesce(sum(amount) FILTER (WHERE kind = 'refund' AND is_reversed) OVER since_version, 0) AS released
    FROM (
        SELECT
            amendments.*,
            row_number() OVER so_far AS step,
            max(greatest(day, CASE WHEN NOT is_history THEN first_night END)) OVER so_far AS known_from,
            count(*) FILTER (WHERE amendments.kind <> 'refund') OVER so_far AS version,
            first_value(amount) OVER so_far AS authorised,
            coalesce(sum(amount) FILTER (WHERE amendments.kind = 'refund' AND NOT is_reversed) OVER so_far, 0) AS refunds
        FROM fraud.amendments JOIN fraud.batches USING (batch_id)
        WHERE row_id IS NOT NULL
        WINDOW so_far AS (
            PARTITION BY business_day, transaction_id
            ORDER BY amendments.kind <> 'first', batch_id, day, amendment_id
        )
    ) AS steps
    WINDOW since_version AS (PARTITION BY business_day, transaction_id, version ORDER BY step)
) AS versions,
LATERAL (SELECT refunds + CASE WHEN released = authorised - amount THEN 0 ELSE released END AS refunded) AS given_back,
LATERAL (SELECT NOT approved OR is_reversed OR (refunded > 0 AND refunded >= amount) AS is_cancelled) AS standing
WINDOW in_order AS (PARTITION BY business_day, transaction_id ORDER BY step);
COMMENT ON VIEW fraud.payment_versions IS 'Each changed payment as it stood after each change. Filter by business_day or transaction_id.';
COMMENT ON COLUMN fraud.payment_versions.step IS '1 for the payment as it came, then rising with each change.';
COMMENT ON COLUMN fraud.payment_versions.known_from IS 'The first night that could know it.';
COMMENT ON COLUMN fraud.payment_versions.amount IS 'The payment''s amount by then.';
COMMENT ON COLUMN fraud.payment_versions.refunded IS 'How much of it had been given back.';
COMMENT ON COLUMN fraud.payment_versions.is_cancelled IS 'Whether nothing was left to lose: it was declined, reversed or wholly refunded.';
COMMENT ON COLUMN fraud.payment_versions.is_raised IS 'Whether this change raised what it can lose, or approved it after a decline or a reversal.';
