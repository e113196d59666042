-- Wherever alerts are updated here, rows that a reviewer's transaction holds are skipped, so a
-- night never waits for a reviewer and the two cannot deadlock.
-- Arrays, INTERSECT and `IN (...) IS TRUE` stand where a join would depend on fresh statistics.

-- name: settings
SELECT * FROM fraud.review_settings;

-- name: save_settings
WITH old AS (DELETE FROM fraud.review_settings RETURNING review_settings AS settings)
INSERT INTO fraud.review_settings
SELECT * FROM jsonb_populate_record((SELECT settings FROM old), %(settings)s);

-- name: open_days
INSERT INTO fraud.ledger_days
SELECT unnest(%(days)s::date[]), (SELECT daily_capacity FROM fraud.review_settings)
ON CONFLICT DO NOTHING;

-- name: mark_hindsight
-- With no label delay a model may have learned from the rows' own day, but only from its earlier hours.
WITH marked AS (
    UPDATE fraud.scorings SET in_hindsight = true
    FROM fraud.models
    WHERE models.model_id = scorings.model_id AND business_day = ANY (%(days)s::date[]) AND NOT in_hindsight
        AND business_day <= last_day
        AND (business_day < trained_as_of OR EXISTS (
            SELECT FROM fraud.transactions AS stored
            WHERE stored.business_day = scorings.business_day AND stored.row_id / 1000000 = scorings.part_id
                AND stored.occurred_at < last_instant
        ))
    RETURNING transactions
)
SELECT coalesce(sum(transactions), 0) FROM marked;

-- name: fill_capacity
-- Claimed, reviewed and erased alerts keep their places. The best of the others take the rest,
-- whatever has become of them since, so no label has a say in which alerts count as caught.
-- For the same reason, alerts raised in hindsight get only the places that are left.
WITH day AS (
    SELECT * FROM fraud.ledger_days WHERE business_day = %(day)s AND capacity IS NOT NULL
),
movable AS (
    SELECT alert_id, transaction_id, expected_saving, is_overflow,
        part_id IN (SELECT part_id FROM fraud.scorings WHERE in_hindsight) AS in_hindsight
    FROM fraud.alerts
    WHERE business_day = %(day)s AND EXISTS (SELECT FROM day)
        AND status NOT IN ('fraud', 'genuine') AND (claimed_until > now()) IS NOT TRUE
    FOR UPDATE SKIP LOCKED
),
placed AS (
    SELECT alert_id, is_overflow AS was_overflow,
        row_number() OVER (ORDER BY in_hindsight, expected_saving DESC, transaction_id) > (
            (SELECT capacity FROM day)
            - (SELECT count(*) FROM fraud.alerts WHERE business_day = %(day)s AND NOT is_overflow)
            + (SELECT count(*) FROM movable WHERE NOT is_overflow)
            - (SELECT coalesce(sum(alerts), 0) FROM fraud.tallies WHERE business_day = %(day)s AND is_sealed)
        ) AS is_overflow
    FROM movable
)
UPDATE fraud.alerts
SET is_overflow = NOT is_overflow,
    status = CASE WHEN is_overflow THEN 'open' ELSE 'overflow' END,
    claimed_by = NULL,
    claimed_until = NULL
WHERE alert_id = ANY (ARRAY(SELECT alert_id FROM placed WHERE is_overflow <> was_overflow));

-- name: close_charged_back
UPDATE fraud.alerts SET status = 'charged_back', claimed_by = NULL, claimed_until = NULL
WHERE alert_id = ANY (ARRAY(
    SELECT alert_id FROM fraud.alerts
    WHERE status = 'open' AND transaction_id = ANY (ARRAY(
        SELECT transaction_id FROM fraud.alerts WHERE status = 'open'
        INTERSECT
        SELECT chargeback.transaction_id
        FROM (SELECT DISTINCT business_day FROM fraud.alerts WHERE status = 'open') AS day,
        LATERAL (
            SELECT transaction_id FROM fraud.known_chargebacks WHERE business_day = day.business_day OFFSET 0
        ) AS chargeback
    ))
    FOR UPDATE SKIP LOCKED
));

-- name: expire
UPDATE fraud.alerts SET status = 'expired', claimed_by = NULL, claimed_until = NULL
WHERE alert_id = ANY (ARRAY(
    SELECT alert_id FROM fraud.alerts
    WHERE status = 'open' AND (claimed_until > now()) IS NOT TRUE AND part_id IN (
        SELECT part_id FROM fraud.scorings
        WHERE night <= (SELECT last_night - expire_days FROM fraud.clock, fraud.review_settings)
    ) IS TRUE
    FOR UPDATE SKIP LOCKED
));

-- name: mark_changed
INSERT INTO fraud.changed_days SELECT unnest(%(days)s::date[]);

-- name: store_tallies
-- One statement sees one moment: a verdict committed meanwhile keeps its mark.
WITH unmarked AS (
    DELETE FROM fraud.changed_days RETURNING business_day
),
outdated AS (
    DELETE FROM fraud.tallies
    WHERE business_day = ANY (ARRAY(SELECT DISTINCT business_day FROM unmarked)) AND NOT is_sealed
)
INSERT INTO fraud.tallies SELECT * FROM fraud.fresh_tallies;
