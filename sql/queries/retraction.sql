-- name: reach
-- What rests on a file.
WITH its_parts AS (SELECT * FROM fraud.parts WHERE batch_id = %(batch_id)s),
its_alerts AS (
    SELECT status FROM fraud.alerts
    WHERE business_day = ANY (ARRAY(SELECT business_day FROM its_parts)) AND part_id IN (SELECT part_id FROM its_parts)
),
its_days AS (
    SELECT business_day FROM its_parts
    UNION SELECT business_day FROM fraud.labels WHERE batch_id = %(batch_id)s
    UNION SELECT business_day FROM fraud.amendments WHERE batch_id = %(batch_id)s
    UNION SELECT business_day FROM fraud.repeats JOIN fraud.parts USING (part_id)
        WHERE repeats.batch_id = %(batch_id)s AND (filled <> '{}' OR labelled_by = %(batch_id)s)
)
SELECT
    (SELECT coalesce(sum(transactions), 0) FROM its_parts) AS transactions,
    (SELECT count(*) FROM fraud.labels WHERE batch_id = %(batch_id)s) AS labels,
    (SELECT count(*) FROM fraud.amendments WHERE batch_id = %(batch_id)s AND kind <> 'first') AS amendments,
    (SELECT count(*) FROM its_alerts) AS alerts,
    (SELECT count(*) FROM its_alerts WHERE status IN ('fraud', 'genuine')) AS reviews,
    ARRAY(SELECT business_day FROM its_days WHERE business_day IS NOT NULL ORDER BY 1) AS days,
    ARRAY(SELECT DISTINCT business_day FROM its_parts ORDER BY 1) AS own_days,
    ARRAY(
        SELECT DISTINCT business_day FROM fraud.scorings
        WHERE night_id >= (SELECT min(night_id) FROM fraud.nights WHERE batch_id >= %(batch_id)s)
            AND part_id NOT IN (SELECT part_id FROM its_parts)
        ORDER BY 1
    ) AS days_to_rescore;

-- name: money
SELECT alerts, expected_savings, modelled_savings, confirmed_savings FROM fraud.savings_total;

-- name: mark
-- A label file that was sent again under other names goes with it, unless it has only a header.
-- Files that were refused may have clashed with it, so the inbox tries them again. A later file
-- whose duplicates were not kept no longer counts as read, so that it can be loaded again.
UPDATE fraud.batches SET
    status = 'retracted', refusal = NULL, retracted_at = now(), retraction_note = %(note)s,
    retracted_by = %(user)s || ' (database role ' || session_user || ')'
WHERE batch_id = %(batch_id)s
    OR status <> 'retracted' AND rows_read > 0 AND batch_id IN (SELECT batch_id FROM fraud.label_files WHERE copy_of = %(batch_id)s AND reports = '{}');
DELETE FROM fraud.inbox_files
WHERE batch_id IN (SELECT batch_id FROM fraud.batches WHERE status = 'refused' AND batch_id > %(batch_id)s);
UPDATE fraud.batches SET read_under = '' WHERE batch_id > %(batch_id)s AND NOT are_duplicates_kept;

-- name: flag_models
UPDATE fraud.models SET retracted_batch_id = %(batch_id)s WHERE model_id = ANY (%(model_ids)s::text[]);

-- name: remove_parts
-- Labels, verdicts and refunds of other files stay, and wait for their transactions to come back.
INSERT INTO fraud.facts SELECT 'last_part_id', to_jsonb(%(last_part_id)s::bigint)
ON CONFLICT (name) DO UPDATE SET value = excluded.value;
DELETE FROM fraud.alerts WHERE business_day = ANY (%(days)s::date[]) AND part_id = ANY (%(part_ids)s::bigint[]);
DELETE FROM fraud.scores WHERE business_day = ANY (%(days)s::date[]) AND part_id = ANY (%(part_ids)s::bigint[]);
DELETE FROM fraud.tallies WHERE part_id = ANY (%(part_ids)s::bigint[]);
DELETE FROM fraud.scorings WHERE part_id = ANY (%(part_ids)s::bigint[]);
WITH gone AS (
    DELETE FROM fraud.transactions WHERE business_day = ANY (%(days)s::date[]) AND batch_id = %(batch_id)s
    RETURNING transaction_id
)
DELETE FROM fraud.backtest_scores WHERE transaction_id IN (SELECT transaction_id FROM gone);
UPDATE fraud.labels SET row_id = NULL, business_day = NULL
WHERE business_day = ANY (%(days)s::date[]) AND fraud.part_of(row_id) = ANY (%(part_ids)s::bigint[]);
UPDATE fraud.amendments SET row_id = NULL, business_day = NULL
WHERE business_day = ANY (%(days)s::date[]) AND fraud.part_of(row_id) = ANY (%(part_ids)s::bigint[]);
DELETE FROM fraud.parts WHERE batch_id = %(batch_id)s;

-- name: redate_later_files
-- They arrived when only the other days were stored.
UPDATE fraud.batches SET last_day = (
    SELECT max(business_day) FROM fraud.parts WHERE batch_id < batches.batch_id AND business_day <= batches.last_day
)
WHERE batch_id > %(batch_id)s AND last_day = ANY (%(days)s::date[]);
UPDATE fraud.label_files SET first_day = (SELECT min(business_day) FROM fraud.parts WHERE batch_id < label_files.batch_id)
WHERE batch_id > %(batch_id)s AND first_day NOT IN (SELECT business_day FROM fraud.parts);

-- name: remove_changes
-- What this file did to stored rows, and what later files did to the same rows by repeating them.
DELETE FROM fraud.labels
WHERE source = 'column' AND (
    batch_id = %(batch_id)s OR batch_id > %(batch_id)s AND fraud.part_of(row_id) = ANY (%(part_ids)s::bigint[])
);
UPDATE fraud.parts SET has_labels = false, labelled_night = NULL, labelled_by = NULL
WHERE part_id = ANY (%(part_ids)s::bigint[]) AND labelled_by >= %(batch_id)s;
DELETE FROM fraud.amendments
WHERE batch_id = %(batch_id)s
    OR batch_id > %(batch_id)s AND kind = 'version' AND fraud.part_of(row_id) = ANY (%(part_ids)s::bigint[])
RETURNING transaction_id, business_day, batch_id, kind;

-- name: recount
UPDATE fraud.batches SET
    rows_stored = rows_stored + %(stored)s,
    rows_rejected = rows_rejected + %(rejected)s,
    rows_duplicate = rows_duplicate - %(stored)s - %(rejected)s
WHERE batch_id = %(batch_id)s;

-- name: remove_reports
-- Those of this file, and later reports of the same transactions, which were weighed against them.
WITH gone AS (
    DELETE FROM fraud.labels
    WHERE source = 'file' AND batch_id >= %(batch_id)s AND transaction_id = ANY (ARRAY(
        SELECT transaction_id FROM fraud.labels WHERE batch_id = %(batch_id)s
    ))
    RETURNING *
)
SELECT batch_id, label_id AS line, transaction_id, is_fraud,
    (extract(epoch FROM reported_at) * 1000000)::bigint AS reported_at
FROM gone ORDER BY label_id;

-- name: later_label_files
SELECT batch_id, feed, duplicates FROM fraud.label_files JOIN fraud.batches USING (batch_id)
WHERE batch_id > %(batch_id)s AND status <> 'retracted' ORDER BY batch_id;

-- name: unscore
-- Undoes the nights from this one on. A reviewed alert stays, and so does all of a part whose model
-- can no longer score. Parts that came earlier, and were only scored again by them, are due at once.
WITH undone AS (
    UPDATE fraud.parts SET is_due_whole = true,
        state = CASE WHEN batch_id > %(after_batch)s THEN 'waiting' ELSE 'due' END
    WHERE state = 'due' OR part_id IN (SELECT part_id FROM fraud.scorings WHERE night_id >= %(night_id)s)
    RETURNING part_id, business_day
)
DELETE FROM fraud.alerts
WHERE business_day = ANY (ARRAY(SELECT business_day FROM undone)) AND night_id >= %(night_id)s
    AND status NOT IN ('fraud', 'genuine') AND model_id = ANY (%(usable_models)s::text[]);

-- name: reopen_alerts
-- The nights that follow close again those that still have a chargeback, or are still too old.
UPDATE fraud.alerts SET status = 'open'
WHERE status = 'expired' AND (night <= (SELECT last_night - expire_days FROM fraud.clock, fraud.review_settings)) IS NOT TRUE
    OR status = 'charged_back' AND NOT EXISTS (
        SELECT FROM fraud.known_chargebacks
        WHERE business_day = alerts.business_day AND transaction_id = alerts.transaction_id OFFSET 0
    ) AND (business_day = ANY (%(days)s::date[]) OR night > (
        SELECT coalesce(last_night - expire_days, '-infinity') FROM fraud.clock, fraud.review_settings
    ));

-- name: forget_empty_days
DELETE FROM fraud.ledger_days WHERE business_day NOT IN (SELECT business_day FROM fraud.scorings);

-- name: forget_monitoring
DELETE FROM fraud.monitored_days WHERE business_day = ANY (%(days)s::date[])
    OR (business_day <= (SELECT last_night FROM fraud.clock)) IS NOT TRUE;
DELETE FROM fraud.checks WHERE night NOT IN (SELECT business_day FROM fraud.monitored_days);
DELETE FROM fraud.retraining_claims WHERE night NOT IN (SELECT business_day FROM fraud.ledger_days);

-- name: forget_rejects
DELETE FROM fraud.rejected_rows WHERE batch_id = %(batch_id)s AND line = ANY (%(lines)s::bigint[]);
