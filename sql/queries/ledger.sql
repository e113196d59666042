-- Updates of open alerts skip rows that a reviewer's transaction holds, so that a night does not
-- wait for a reviewer. Restating an amended payment does wait, because it must not be left out.
-- Arrays, INTERSECT and `IN (...) IS TRUE` stand where a join would depend on fresh statistics.

-- name: settings
SELECT to_jsonb(review_settings) FROM fraud.review_settings;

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
            WHERE stored.business_day = scorings.business_day AND fraud.part_of(stored.row_id) = scorings.part_id
                AND stored.occurred_at < last_instant
        ))
    RETURNING transactions
)
SELECT coalesce(sum(transactions), 0) FROM marked;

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
            SELECT transaction_id FROM fraud.known_chargebacks
            WHERE business_day = day.business_day AND coalesce(batch_id <= %(batch_id)s, true) OFFSET 0
        ) AS chargeback
    ))
    FOR UPDATE SKIP LOCKED
));

-- name: reorder_cases
-- A case that waits is worth less once some of it is charged back. Its place in the day stays.
UPDATE fraud.alerts SET case_saving = (SELECT expected_saving FROM fraud.cases WHERE case_id = alerts.case_id)
WHERE alert_id = ANY (ARRAY(
    SELECT alert_id FROM fraud.alerts AS waiting
    WHERE status = 'open' AND per = 'card' AND case_saving <> expected_saving
        AND EXISTS (SELECT FROM fraud.alerts WHERE case_id = waiting.case_id AND status = 'charged_back' OFFSET 0)
        AND case_saving <> (SELECT expected_saving FROM fraud.cases WHERE case_id = waiting.case_id)
    FOR UPDATE SKIP LOCKED
));

-- name: expire
UPDATE fraud.alerts SET status = 'expired', claimed_by = NULL, claimed_until = NULL
WHERE alert_id = ANY (ARRAY(
    SELECT alert_id FROM fraud.alerts
    WHERE status = 'open' AND (greatest(claimed_until, back_at) > now()) IS NOT TRUE
        AND night <= (SELECT last_night - expire_days FROM fraud.clock, fraud.review_settings)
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

-- name: capacity
SELECT capacity, (
    SELECT coalesce(sum(cases), 0) FROM fraud.tallies WHERE business_day = %(day)s AND is_sealed
) AS erased
FROM fraud.ledger_days WHERE business_day = %(day)s;

-- name: alerts_to_place
-- An alert that is claimed, tried or reviewed keeps its place, as does one that a reviewer's
-- transaction holds. The others are placed whatever has become of them, so that no label has a say in it.
SELECT
    transaction_id, case_id AS "case", expected_saving::float8, source <> 'model' AS goes_first,
    (SELECT max(review_cost) FROM fraud.scorings WHERE business_day = %(day)s)::float8 AS review_cost,
    part_id IN (SELECT part_id FROM fraud.scorings WHERE business_day = %(day)s AND in_hindsight) AS in_hindsight,
    CASE WHEN alert_id NOT IN (
        SELECT alert_id FROM fraud.alerts
        WHERE business_day = %(day)s AND status NOT IN ('fraud', 'genuine') AND (claimed_until > now()) IS NOT TRUE
            AND back_at IS NULL
        FOR UPDATE SKIP LOCKED
    ) THEN place END AS kept_place,
    place, case_saving::float8, case_goes_first
FROM fraud.alerts
WHERE business_day = %(day)s AND status <> 'reversed' AND (place IS NOT NULL OR status = 'open');

-- name: place_alerts
UPDATE fraud.alerts SET place = NULL WHERE business_day = %(day)s AND status = 'reversed' AND place IS NOT NULL;
UPDATE fraud.alerts SET
    place = new.place,
    case_saving = new.saving,
    case_goes_first = new.goes_first,
    is_overflow = new.is_overflow,
    status = CASE
        WHEN status IN ('fraud', 'genuine') THEN status
        WHEN new.is_overflow THEN 'overflow'
        WHEN status = 'overflow' THEN 'open'
        ELSE status
    END,
    claimed_by = CASE WHEN alerts.place = new.place THEN claimed_by END,
    claimed_until = CASE WHEN alerts.place = new.place THEN claimed_until END
FROM unnest(
    %(transaction_id)s::text[], %(place)s::integer[], %(is_overflow)s::boolean[],
    %(case_saving)s::numeric[], %(case_goes_first)s::boolean[]
) AS new (transaction_id, place, is_overflow, saving, goes_first)
WHERE alerts.transaction_id = new.transaction_id AND business_day = %(day)s AND (alert_id IN (
    SELECT alert_id FROM fraud.alerts WHERE transaction_id = ANY (%(transaction_id)s::text[]) FOR UPDATE SKIP LOCKED
)) IS TRUE;

-- name: restore_verdicts
-- For transactions that had a verdict before their alert, such as those that came back after a retraction.
UPDATE fraud.alerts SET status = CASE WHEN verdict.is_fraud THEN 'fraud' ELSE 'genuine' END
FROM (
    SELECT DISTINCT ON (transaction_id) transaction_id, is_fraud FROM fraud.labels
    WHERE business_day = ANY (%(days)s::date[]) AND source = 'verdict'
    ORDER BY transaction_id, label_id DESC
) AS verdict
WHERE alerts.transaction_id = verdict.transaction_id AND status NOT IN ('fraud', 'genuine');

-- name: restate_payments
SELECT fraud.restate_payments(array_agg(DISTINCT transaction_id), %(batch_id)s) FROM fraud.amendments
WHERE business_day = ANY (%(days)s::date[]) AND coalesce(transaction_id = ANY (%(ids)s::text[]), true)
HAVING count(*) > 0;

-- name: scored_days
SELECT business_day FROM fraud.ledger_days WHERE business_day = ANY (%(days)s::date[]) ORDER BY 1;
