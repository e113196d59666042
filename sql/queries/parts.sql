-- name: add
INSERT INTO fraud.parts VALUES (
    %(part_id)s, %(batch_id)s, %(business_day)s, %(first_night)s, %(transactions)s, %(has_labels)s,
    %(state)s, %(is_ahead)s
);

-- name: between
-- Parts whose rows retention has dropped are left out.
SELECT * FROM fraud.parts
WHERE business_day BETWEEN %(first_day)s AND %(last_day)s AND coalesce(batch_id <= %(batch_id)s, true)
    AND EXISTS (SELECT FROM fraud.part_columns WHERE part_id = parts.part_id)
ORDER BY business_day, part_id;

-- name: read_columns
SELECT name, parquet FROM fraud.part_columns
WHERE part_id = %(part_id)s AND (%(names)s::text[] IS NULL OR name = ANY (%(names)s));

-- name: clear_columns
DELETE FROM fraud.part_columns WHERE part_id = %(part_id)s;

-- name: count_unscored
SELECT coalesce(sum(transactions), 0) FROM fraud.parts WHERE state IN ('waiting', 'due');

-- name: begin_nights
-- From here on, whatever arrives belongs to a later night.
UPDATE fraud.parts SET state = 'due' WHERE state = 'waiting';
SELECT * FROM fraud.parts WHERE state = 'due' ORDER BY first_night, business_day, part_id;

-- name: claim
-- Waits for another run that holds one of them, and then finds that one scored.
SELECT * FROM fraud.parts WHERE part_id = ANY (%(part_ids)s) AND state = 'due'
ORDER BY part_id FOR NO KEY UPDATE;

-- name: record_scoring
UPDATE fraud.parts SET state = 'scored' WHERE part_id = %(part_id)s;
INSERT INTO fraud.scorings (
    part_id, business_day, night, model_id, rule, threshold, review_cost, recovery_rate, fraud_fee,
    has_labels, transactions, alertable, amount, expected_frauds, sample
)
SELECT
    part_id, business_day, greatest(first_night, fraud.next_night() - 1), %(model_id)s,
    %(rule)s, %(threshold)s, %(review)s,
    %(recovery_rate)s, %(fraud_fee)s, has_labels, %(transactions)s, %(alertable)s, %(amount)s,
    %(expected_frauds)s, %(sample)s
FROM fraud.parts WHERE part_id = %(part_id)s;

-- name: make_history
UPDATE fraud.parts SET state = 'history' WHERE part_id = ANY (%(part_ids)s) AND state <> 'scored';

-- name: add_label_column
-- For the parts all of whose rows have come again, this time with a label column.
WITH labelled AS (
    UPDATE fraud.parts SET has_labels = true, labelled_night = %(night)s
    FROM unnest(%(part_ids)s::bigint[], %(counts)s::bigint[]) AS repeated (id, count)
    WHERE part_id = repeated.id AND NOT has_labels AND repeated.count = (
        -- Not parts.transactions, which still counts erased rows.
        SELECT count(*) FROM fraud.transactions AS stored
        WHERE stored.business_day = parts.business_day AND stored.row_id / 1000000 = parts.part_id
    )
    RETURNING part_id, business_day
), scored AS (
    UPDATE fraud.scorings SET has_labels = true WHERE part_id IN (SELECT part_id FROM labelled)
)
SELECT DISTINCT business_day FROM labelled;

-- name: any_model
SELECT EXISTS (SELECT FROM fraud.models);

-- name: due
SELECT * FROM fraud.parts WHERE part_id = ANY (%(part_ids)s) AND state = 'due';
