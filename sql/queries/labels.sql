-- name: stage
CREATE TEMPORARY TABLE incoming_labels (
    line bigint, transaction_id text COLLATE "C", is_fraud boolean, reported_at timestamptz
) ON COMMIT DROP;

-- name: add_reports
-- A dated report is new unless that very report is stored. Undated ones are new if they end in
-- something other than what label files last said. Having no date, they can't be placed among the
-- nights of a catch-up, so they wait for its last.
WITH incoming AS (
    SELECT *, first_value(is_fraud) OVER (
        PARTITION BY transaction_id, reported_at IS NULL ORDER BY line DESC
    ) AS last_word
    FROM incoming_labels
    WHERE NOT %(seen_before)s -- an old file under a new name must not undo a reversal
), added AS (
    INSERT INTO fraud.labels (
        transaction_id, is_fraud, reported_at, source, batch_id, first_night, effective_at,
        row_id, business_day
    )
    SELECT
        transaction_id, is_fraud, reported_at, 'file', batch.batch_id,
        CASE
            WHEN reported_at IS NULL AND batch.first_night < batch.last_day THEN batch.last_day
            ELSE batch.first_night
        END,
        coalesce(reported_at, fraud.after_every_label(transaction_id)),
        stored.row_id, stored.business_day
    FROM incoming
    JOIN fraud.batches AS batch ON batch.batch_id = %(batch_id)s
    LEFT JOIN LATERAL (
        SELECT row_id, business_day FROM fraud.transactions
        WHERE transaction_id = incoming.transaction_id LIMIT 1
    ) AS stored ON true
    WHERE CASE
        WHEN reported_at IS NULL THEN last_word IS DISTINCT FROM (
            SELECT is_fraud FROM fraud.labels
            WHERE transaction_id = incoming.transaction_id AND source = 'file'
            ORDER BY effective_at DESC, label_id DESC LIMIT 1
        )
        ELSE NOT EXISTS (
            SELECT FROM fraud.labels
            WHERE transaction_id = incoming.transaction_id AND source = 'file'
                AND (is_fraud, reported_at) = (incoming.is_fraud, incoming.reported_at)
        )
    END
    ORDER BY line
    RETURNING business_day
)
SELECT
    count(*) AS stored,
    coalesce(array_agg(DISTINCT business_day) FILTER (WHERE business_day IS NOT NULL), '{}') AS days
FROM added;

-- name: matches
-- An undated label is as late as the last stored day.
SELECT
    count(*) AS labels,
    count(business_day) AS matched,
    percentile_disc(ARRAY[0.5, 0.9]) WITHIN GROUP (
        ORDER BY coalesce(reported_at::date, (SELECT fraud.last_day())) - business_day
    ) AS days_late
FROM incoming_labels AS incoming
LEFT JOIN LATERAL (
    SELECT business_day FROM fraud.transactions WHERE transaction_id = incoming.transaction_id LIMIT 1
) AS stored ON true;

-- name: business_days
SELECT (SELECT business_day FROM fraud.transactions WHERE transaction_id = asked.id LIMIT 1)
FROM unnest(%(transaction_ids)s::text[]) WITH ORDINALITY AS asked (id, place)
ORDER BY place;

-- name: from_column
-- Of these transactions, the ones whose label column has said fraud before.
SELECT transaction_id FROM fraud.labels
WHERE transaction_id = ANY (%(transaction_ids)s) AND source = 'column';

-- name: match_early_labels
-- Labels that came before their transaction. Their file now speaks for these days too, as far as
-- its newest report, and stops being unmatched once enough of its labels have matched.
WITH matched AS (
    UPDATE fraud.labels SET row_id = stored.row_id, business_day = stored.business_day
    FROM fraud.labels AS early,
        LATERAL (
            SELECT row_id, business_day FROM fraud.transactions
            WHERE transaction_id = early.transaction_id LIMIT 1
        ) AS stored
    WHERE early.business_day IS NULL AND labels.business_day IS NULL
        AND labels.label_id = early.label_id
    RETURNING labels.batch_id, labels.reported_at
)
UPDATE fraud.batches SET last_day = greatest(last_day, least(fraud.last_day(), newest::date))
FROM (SELECT batch_id, max(reported_at) AS newest FROM matched GROUP BY batch_id) AS file
WHERE batches.batch_id = file.batch_id;
UPDATE fraud.batches SET status = 'loaded', refusal = NULL
WHERE status = 'unmatched' AND rows_stored * (1 - %(enough)s) >= (
    SELECT count(*) FROM fraud.labels WHERE business_day IS NULL AND batch_id = batches.batch_id
) AND rows_stored > 0;

-- name: accept_unmatched
UPDATE fraud.batches SET status = 'accepted', refusal = NULL WHERE batch_id = %(batch_id)s
RETURNING *;

-- name: between
-- A verdict's reported_at is on the wall clock, so only a file's says when it became known.
SELECT
    row_id, business_day, is_fraud, source = 'column' AS from_column,
    CASE WHEN source = 'file' THEN reported_at::date END AS reported_day, first_night, rank,
    source = 'verdict' AS is_verdict
FROM fraud.ranked_labels
WHERE business_day BETWEEN %(first_day)s AND %(last_day)s;

-- name: arrivals
SELECT first_night, covers_through FROM fraud.label_arrivals WHERE covers_through IS NOT NULL;

-- name: lags
-- The first dated fraud report of each transaction of the past year, as known on a night.
-- The conditions are those of the index dated_chargebacks.
SELECT greatest(reported_day - business_day, 0) AS lag, %(night)s - business_day AS age, count(*)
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
