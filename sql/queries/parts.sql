-- name: all
-- A label column that came only after the cut-off covers nothing.
SELECT
    part_id, batch_id, business_day, first_night, transactions, state, labelled_night, column_frauds,
    has_labels AND coalesce(labelled_by <= %(batch_id)s, true) AS has_labels
FROM fraud.parts WHERE coalesce(batch_id <= %(batch_id)s, true) ORDER BY business_day, part_id;

-- name: between
-- Parts whose rows retention has dropped are left out.
SELECT * FROM fraud.parts
WHERE business_day BETWEEN %(first_day)s AND %(last_day)s AND coalesce(batch_id <= %(batch_id)s, true)
    AND EXISTS (SELECT FROM fraud.part_columns WHERE part_id = parts.part_id)
ORDER BY business_day, part_id;

-- name: with_ids
SELECT * FROM fraud.parts WHERE part_id = ANY (%(part_ids)s::bigint[]) ORDER BY part_id;

-- name: last_id
-- No id is used twice, so a model's record of the parts that it learned from stays true.
SELECT greatest((SELECT max(part_id) FROM fraud.parts), (SELECT value::bigint FROM fraud.facts WHERE name = 'last_part_id'), 0);

-- name: read_columns
-- A column that was filled in comes last, and so stands.
SELECT parquet FROM fraud.part_columns
WHERE part_id = %(part_id)s AND (%(names)s::text[] IS NULL OR name = ANY (%(names)s))
ORDER BY is_filled_in;

-- name: write_column
INSERT INTO fraud.part_columns VALUES (%(part_id)s, %(name)s, %(parquet)s, true)
ON CONFLICT (part_id, name) DO UPDATE SET parquet = excluded.parquet, is_filled_in = true;

-- name: clear_columns
DELETE FROM fraud.part_columns WHERE part_id = %(part_id)s;

-- name: count_unscored
SELECT coalesce(sum(transactions), 0) FROM fraud.parts WHERE state IN ('waiting', 'due');

-- name: make_due
-- A part that another run is scoring is waited for, as that run's cut-off is out of date.
SELECT FROM fraud.parts WHERE state = 'due' ORDER BY part_id FOR NO KEY UPDATE;
UPDATE fraud.parts SET state = 'due', is_due_whole = true
WHERE batch_id <= %(batch_id)s AND (
    state = 'waiting' OR state IN ('due', 'scored') AND business_day = ANY (%(days_again)s::date[])
);

-- name: make_rows_due
UPDATE fraud.parts SET state = 'due', is_due_whole = state = 'due' AND is_due_whole, due_rows = due_rows || raised.row_ids
FROM (
    SELECT fraud.part_of(row_id) AS part_id, array_agg(row_id) AS row_ids
    FROM unnest(%(row_ids)s::bigint[]) AS row_id GROUP BY 1
) AS raised
WHERE parts.part_id = raised.part_id AND state IN ('due', 'scored');

-- name: due
SELECT * FROM fraud.parts WHERE state = 'due' AND coalesce(part_id = ANY (%(part_ids)s::bigint[]), true)
ORDER BY first_night, business_day, part_id;

-- name: claim
-- Waits for another run that holds one of them, and then finds that one scored.
SELECT * FROM fraud.parts WHERE part_id = ANY (%(part_ids)s) AND state = 'due'
ORDER BY part_id FOR NO KEY UPDATE;

-- name: mark_scored
UPDATE fraud.parts SET state = 'scored', due_rows = '{}' WHERE part_id = %(part_id)s;

-- name: make_history
UPDATE fraud.parts
SET state = CASE WHEN EXISTS (SELECT FROM fraud.scorings WHERE part_id = parts.part_id) THEN 'scored' ELSE 'history' END
WHERE part_id = ANY (%(part_ids)s::bigint[]);

-- name: add_label_column
-- For the parts all of whose rows have come again, this time with a label column.
UPDATE fraud.parts SET has_labels = true, labelled_night = %(night)s, labelled_by = %(batch_id)s
FROM unnest(%(part_ids)s::bigint[], %(counts)s::bigint[]) AS repeated (id, count)
WHERE part_id = repeated.id AND NOT has_labels AND repeated.count = (
    -- Not parts.transactions, which still counts erased rows.
    SELECT count(*) FROM fraud.transactions AS stored
    WHERE stored.business_day = parts.business_day AND fraud.part_of(stored.row_id) = parts.part_id
);

-- name: count_column_frauds
UPDATE fraud.parts SET column_frauds = (
    SELECT count(*) FROM fraud.labels
    WHERE business_day = parts.business_day AND source = 'column' AND fraud.part_of(row_id) = part_id
)
WHERE part_id = ANY (%(part_ids)s::bigint[]);

-- name: filled_in_columns
SELECT name FROM fraud.part_columns WHERE part_id = %(part_id)s AND is_filled_in;
