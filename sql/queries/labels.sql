-- name: stage
DROP TABLE IF EXISTS pg_temp.incoming_labels;
CREATE TEMPORARY TABLE incoming_labels (
    line bigint, transaction_id text COLLATE "C", is_fraud boolean, reported_at timestamptz,
    row_id bigint, business_day date, was_fraud boolean, is_new boolean
) ON COMMIT DROP;

-- name: look_up
-- A report may name a payment by the id of its capture.
UPDATE incoming_labels SET transaction_id = capture.transaction_id
FROM fraud.amendments AS capture
WHERE capture.own_id = incoming_labels.transaction_id AND kind = 'version';

-- A report is new unless its own feed's latest word says the same: for that date, if it has one.
-- So a dispute that is opened, won and lost under one date is followed through. History is
-- compared with history alone, as if it had been loaded first.
UPDATE incoming_labels AS incoming SET
    (row_id, business_day) = (
        SELECT row_id, business_day FROM fraud.transactions WHERE transaction_id = incoming.transaction_id LIMIT 1
    ),
    was_fraud = (
        SELECT is_fraud FROM fraud.labels WHERE transaction_id = incoming.transaction_id AND source <> 'verdict'
        ORDER BY effective_at DESC, label_id DESC LIMIT 1
    ) IS TRUE,
    is_new = NOT %(is_copy)s AND is_fraud IS DISTINCT FROM (
        SELECT is_fraud FROM fraud.labels
        WHERE transaction_id = incoming.transaction_id AND feed = %(feed)s
            AND (reported_at = incoming.reported_at OR incoming.reported_at IS NULL)
            AND (first_night IS NULL OR NOT %(is_history)s)
        ORDER BY effective_at DESC, first_night IS NULL, label_id DESC LIMIT 1
    ) AND NOT EXISTS (SELECT FROM fraud.erased_transactions WHERE transaction_id = incoming.transaction_id OFFSET 0);

-- name: staged
SELECT line, business_day, was_fraud, is_new FROM incoming_labels ORDER BY line;

-- name: add_reports
-- An undated report comes after all that is stored. It can't be placed among the nights of a
-- catch-up, so it waits for the last.
INSERT INTO fraud.labels (
    transaction_id, is_fraud, reported_at, source, feed, batch_id, first_night, effective_at,
    row_id, business_day, loaded_at
)
SELECT
    transaction_id, is_fraud, reported_at, 'file', %(feed)s, batch_id,
    CASE WHEN reported_at IS NULL AND first_night < last_day THEN last_day ELSE first_night END,
    coalesce(reported_at, greatest('0001-01-01 UTC', first_night::timestamptz, (
        SELECT max(effective_at) FROM fraud.labels
        WHERE transaction_id = incoming.transaction_id AND source = 'file'
            AND (first_night IS NULL OR NOT is_history)
    ))),
    row_id, business_day, loaded_at
FROM incoming_labels AS incoming, fraud.batches
WHERE batch_id = %(batch_id)s AND is_new
ORDER BY line;

-- name: add_file
INSERT INTO fraud.label_files (
    batch_id, feed, copy_of, first_day, first_report, last_report, stated_from, stated_through, reversals
)
VALUES (
    %(batch_id)s, %(feed)s, %(copy_of)s, (SELECT min(business_day) FROM fraud.days), %(first_report)s,
    %(last_report)s, %(stated_from)s, %(stated_through)s, %(reversals)s
);

-- name: save_duplicates
UPDATE fraud.label_files SET duplicates = %(duplicates)s WHERE batch_id = %(batch_id)s;

-- name: count_reports
UPDATE fraud.label_files SET (days, reports, shortest_lag, first_day) = (
    SELECT
        coalesce(array_agg(day ORDER BY day), '{}'), coalesce(array_agg(reports ORDER BY day), '{}'),
        greatest(min(lag), 0), least(label_files.first_day, min(earliest))
    FROM (
        SELECT
            CASE WHEN first_report IS NULL THEN business_day ELSE reported_at::date END AS day,
            count(*) AS reports, min(reported_at::date - business_day) AS lag, min(business_day) AS earliest
        FROM fraud.labels WHERE batch_id = label_files.batch_id GROUP BY 1
    ) AS counted
    WHERE day IS NOT NULL
)
WHERE batch_id = ANY (%(batch_ids)s::bigint[]);

-- name: recent_reversals
SELECT reversals FROM fraud.label_files JOIN fraud.batches USING (batch_id)
WHERE status IN ('loaded', 'accepted') AND rows_stored > 0 AND feed = %(feed)s
ORDER BY batch_id DESC LIMIT %(count)s;

-- name: usual_rate
-- Of the latest days that labels cover.
SELECT (
    SELECT count(DISTINCT row_id) FROM fraud.labels
    WHERE business_day = ANY (days) AND source <> 'verdict' AND is_fraud
) / (SELECT sum(transactions)::float8 FROM fraud.parts WHERE business_day = ANY (days))
FROM (
    SELECT ARRAY(SELECT business_day FROM fraud.days WHERE is_covered ORDER BY 1 DESC LIMIT %(days)s) AS days
) AS covered;

-- name: from_column
-- Of these transactions, the ones whose label column has said fraud before.
SELECT transaction_id FROM fraud.labels
WHERE transaction_id = ANY (%(transaction_ids)s::text[]) AND source = 'column';

-- name: match_early_labels
-- Labels that came before their transaction.
WITH matched AS (
    UPDATE fraud.labels SET row_id = stored.row_id, business_day = stored.business_day
    FROM fraud.labels AS early,
        LATERAL (
            SELECT row_id, business_day FROM fraud.transactions
            WHERE transaction_id = early.transaction_id LIMIT 1
        ) AS stored
    WHERE early.business_day IS NULL AND labels.business_day IS NULL
        AND labels.label_id = early.label_id
    RETURNING labels.batch_id
)
SELECT DISTINCT batch_id FROM matched WHERE batch_id IS NOT NULL;

-- name: clear_unmatched
UPDATE fraud.batches SET status = CASE WHEN waived = '{}' THEN 'loaded' ELSE 'accepted' END, refusal = NULL
WHERE status = 'unmatched' AND rows_stored > 0 AND rows_stored * (1 - %(enough)s) >= (
    SELECT count(*) FROM fraud.labels WHERE business_day IS NULL AND batch_id = batches.batch_id
);

-- name: between
-- A verdict's reported_at is on the wall clock, so only a file's says when it became known.
SELECT
    row_id, business_day, is_fraud, source = 'column' AS from_column,
    CASE WHEN source = 'file' THEN reported_at::date END AS reported_day, first_night, rank,
    source = 'verdict' AS is_verdict
FROM fraud.ranked_labels
WHERE business_day BETWEEN %(first_day)s AND %(last_day)s
    AND CASE WHEN source = 'verdict' THEN label_id <= %(label_id)s ELSE batch_id <= %(batch_id)s END IS NOT FALSE;

-- name: files
-- Those that say something: new reports, a header alone, or a span that a person has stated.
-- One that came before any transaction speaks for the first file of them.
SELECT
    feed AS source, first_night, first_report, last_report, days, reports, shortest_lag,
    stated_from, stated_through,
    CASE WHEN last_day IS NULL THEN least(first_day, first_file.first) ELSE first_day END AS first_day,
    coalesce(last_day, first_file.last) AS last_day
FROM fraud.label_files JOIN fraud.batches USING (batch_id), (
    SELECT min(business_day) AS first, least(max(business_day), fraud.last_day()) AS last FROM fraud.parts
    WHERE batch_id = (SELECT min(batch_id) FROM fraud.parts)
) AS first_file
WHERE status IN ('loaded', 'accepted') AND first_file.first IS NOT NULL
    AND coalesce(batch_id <= %(batch_id)s, true)
    AND (
        rows_stored > 0 OR rows_read = 0 OR rows_read = rows_skipped AND copy_of IS NULL
        OR num_nonnulls(stated_from, stated_through) > 0
    )
ORDER BY batch_id;

-- name: lags
-- The first dated fraud report of each transaction of the past year, as known on a night.
-- The conditions are those of the index dated_chargebacks.
SELECT greatest(reported_day - business_day, 0) AS days, %(night)s - business_day AS age, count(*) AS reports
FROM (
    SELECT business_day, min(reported_at)::date AS reported_day
    FROM fraud.labels
    WHERE source = 'file' AND is_fraud AND reported_at IS NOT NULL AND row_id %% 1000000 < 10000
        AND business_day BETWEEN %(night)s - 365 AND %(night)s
        AND coalesce(first_night <= %(arrived_by)s, true)
    GROUP BY business_day, row_id
) AS reports
WHERE reported_day <= %(night)s
GROUP BY 1, 2;

-- name: business_days
SELECT (SELECT business_day FROM fraud.transactions WHERE transaction_id = asked.id LIMIT 1)
FROM unnest(%(transaction_ids)s::text[]) WITH ORDINALITY AS asked (id, place)
ORDER BY place;
