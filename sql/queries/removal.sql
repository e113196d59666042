-- What a removed row added to the ledger is sealed into fraud.tallies first, so no total changes.

-- name: wait_for_scoring
SELECT FROM fraud.parts WHERE state = 'due' ORDER BY part_id FOR NO KEY UPDATE;

-- name: hold_transactions
SELECT transaction_id FROM fraud.transactions
WHERE business_day = ANY (ARRAY(SELECT business_day FROM fraud.days)) AND card_id = %(card_id)s
FOR UPDATE;

-- name: forget_transactions
SELECT FROM fraud.alerts WHERE transaction_id = ANY (%(ids)s::text[]) ORDER BY alert_id FOR UPDATE;
WITH days AS (
    SELECT DISTINCT business_day FROM fraud.scores WHERE transaction_id = ANY (%(ids)s::text[])
), marked AS (
    INSERT INTO fraud.changed_days SELECT * FROM days
)
INSERT INTO fraud.tallies
SELECT
    business_day, part_id, alerts, overflow, expected_savings, frauds_caught, loss_caught,
    frauds_missed, loss_missed, reviews, frauds_confirmed, loss_confirmed, squares_caught, squares_missed, true, cases,
    loss_caught_on_verdict_alone, loss_confirmed_on_verdict_alone
FROM fraud.outcomes
WHERE business_day = ANY (ARRAY(SELECT * FROM days)) AND transaction_id = ANY (%(ids)s::text[]);
DELETE FROM fraud.alerts WHERE transaction_id = ANY (%(ids)s::text[]);
DELETE FROM fraud.labels WHERE transaction_id = ANY (%(ids)s::text[]);
DELETE FROM fraud.amendments WHERE transaction_id = ANY (%(ids)s::text[]) OR own_id = ANY (%(ids)s::text[]) AND row_id IS NULL;
DELETE FROM fraud.scores WHERE transaction_id = ANY (%(ids)s::text[]);
DELETE FROM fraud.backtest_scores WHERE transaction_id = ANY (%(ids)s::text[]);

-- name: blank_verdicts
UPDATE fraud.verdicts SET alert_id = NULL, note = NULL, transaction_id = NULL, card_id = NULL
WHERE card_id = %(card_id)s;

-- name: forget_shared
-- While the card's transactions are still stored.
UPDATE fraud.scorings SET shared_erased = shared_erased + erased.shared
FROM (
    SELECT part_id, count(*) AS shared FROM (
        SELECT score.part_id, row_number() OVER (PARTITION BY day.business_day ORDER BY score.part_id) AS number
        FROM (SELECT DISTINCT business_day FROM fraud.scorings WHERE per = 'card') AS day,
            LATERAL (
                SELECT transaction_id FROM fraud.transactions
                WHERE business_day = day.business_day AND card_id = %(card_id)s OFFSET 0
            ) AS stored,
            LATERAL (SELECT part_id FROM fraud.scores WHERE transaction_id = stored.transaction_id AND loss > 0 OFFSET 0) AS score
    ) AS payments
    WHERE number > 1 GROUP BY part_id
) AS erased
WHERE scorings.part_id = erased.part_id;

-- name: forget_blocks
SELECT pg_advisory_xact_lock(hashtext('fraud.block'), hashtext(%(card_id)s));
WITH attempts AS (DELETE FROM fraud.attempts WHERE card_id = %(card_id)s RETURNING 1),
blocks AS (DELETE FROM fraud.blocks WHERE card_id = %(card_id)s RETURNING 1)
SELECT (SELECT count(*) FROM attempts) + (SELECT count(*) FROM blocks);

-- name: needs
-- The first day that each kind of work still depends on.
SELECT
    (SELECT min(business_day) FROM fraud.parts WHERE state IN ('waiting', 'due')) AS unscored,
    (SELECT min(business_day) FROM fraud.alerts WHERE status = 'open') AS in_queue,
    (
        SELECT min(business_day) FROM fraud.savings_reports
        WHERE NOT is_final AND business_day >= %(first_stored)s
    ) AS not_final,
    (
        SELECT max(business_day) FROM fraud.days, fraud.review_settings, fraud.clock
        WHERE is_covered AND business_day <= last_night - maturity_days
    ) AS last_mature;

-- name: hold_days_before
SELECT FROM fraud.alerts WHERE business_day < %(day)s ORDER BY alert_id FOR UPDATE;
INSERT INTO fraud.changed_days
SELECT business_day FROM fraud.ledger_days WHERE business_day >= %(first_stored)s AND business_day < %(day)s;

-- name: forget_days_before
UPDATE fraud.tallies SET is_sealed = true WHERE business_day < %(day)s AND NOT is_sealed;
DELETE FROM fraud.alerts WHERE business_day < %(day)s;
DELETE FROM fraud.scores WHERE business_day < %(day)s;
DELETE FROM fraud.backtest_scores WHERE business_day < %(day)s;
DELETE FROM fraud.labels WHERE business_day < %(day)s;
UPDATE fraud.scorings SET sample = NULL WHERE business_day < %(day)s AND sample IS NOT NULL;
-- What else came with files of that time: labels whose transaction never arrived, and bad rows.
DELETE FROM fraud.labels
WHERE business_day IS NULL AND batch_id IN (SELECT batch_id FROM fraud.batches WHERE (last_day >= %(day)s) IS NOT TRUE);
UPDATE fraud.label_files SET duplicates = NULL
WHERE duplicates IS NOT NULL AND batch_id IN (SELECT batch_id FROM fraud.batches WHERE last_day < %(day)s);
DELETE FROM fraud.rejected_rows
WHERE batch_id IN (SELECT batch_id FROM fraud.batches WHERE (last_day >= %(day)s) IS NOT TRUE);

-- name: first_kept_day
SELECT min(business_day) FROM fraud.parts WHERE EXISTS (SELECT FROM fraud.part_columns WHERE part_id = parts.part_id);
