-- name: days
SELECT
    (SELECT min(business_day) FROM fraud.days) AS first_day,
    fraud.last_day() AS last_day,
    last_night,
    latest_night,
    fraud.next_night() AS next_night
FROM fraud.clock;

-- name: last
SELECT * FROM fraud.nights ORDER BY night_id DESC LIMIT 1;

-- name: cutoff_now
SELECT
    (SELECT coalesce(max(batch_id), 0) FROM fraud.batches WHERE status <> 'refused') AS batch_id,
    (SELECT coalesce(max(label_id), 0) FROM fraud.labels) AS label_id;

-- name: add
INSERT INTO fraud.nights (night_id, night, provisional, batch_id, label_id)
SELECT coalesce(max(night_id), 0) + 1, %(night)s, %(provisional)s::date[], %(batch_id)s, %(label_id)s
FROM fraud.nights;

-- name: take_back
WITH gone AS (DELETE FROM fraud.nights WHERE batch_id >= %(batch_id)s RETURNING *)
SELECT * FROM gone ORDER BY night_id;

-- name: date_arrivals
-- What came between two cut-offs is known from this night. So is what came earlier, and was
-- waiting for a later night because of a jump that has lapsed, or a day that is being run again.
-- An undated report can't be placed among the nights of a catch-up, so it waits for the last.
WITH moved AS (
    UPDATE fraud.batches SET first_night = %(night)s
    WHERE batch_id <= %(batch_id)s AND (batch_id > %(after_batch)s OR first_night > %(night)s)
        AND NOT is_history AND first_night IS DISTINCT FROM %(night)s
    RETURNING batch_id, first_night, last_day
), labelled AS (
    UPDATE fraud.labels SET first_night = CASE
        WHEN source = 'file' AND reported_at IS NULL AND moved.first_night < last_day THEN last_day
        ELSE moved.first_night
    END
    FROM moved WHERE labels.batch_id = ANY (ARRAY(SELECT batch_id FROM moved)) AND labels.batch_id = moved.batch_id
), sliced AS (
    UPDATE fraud.parts SET first_night = greatest(business_day, %(night)s)
    WHERE batch_id IN (SELECT batch_id FROM moved) AND first_night <> greatest(business_day, %(night)s)
    RETURNING part_id, business_day, first_night
)
UPDATE fraud.transactions SET first_night = sliced.first_night
FROM sliced
WHERE transactions.business_day = ANY (ARRAY(SELECT business_day FROM sliced))
    AND fraud.part_of(row_id) = sliced.part_id;

UPDATE fraud.parts SET labelled_night = batches.first_night FROM fraud.batches
WHERE batches.batch_id = labelled_by AND NOT is_history AND labelled_night IS DISTINCT FROM batches.first_night;

-- name: date_verdicts
UPDATE fraud.labels SET first_night = %(night)s
WHERE source = 'verdict' AND first_night <> %(night)s AND label_id <= %(label_id)s AND label_id = ANY (ARRAY(
    SELECT label_id FROM fraud.labels WHERE source = 'verdict' AND label_id > %(after_label)s
    UNION ALL
    SELECT label_id FROM fraud.labels WHERE source = 'verdict' AND working_day > %(night)s AND first_night > %(night)s
));
-- No verdict was given after the day on which reviewers now work.
WITH moved AS (
    UPDATE fraud.labels SET working_day = %(working_day)s
    WHERE source = 'verdict' AND working_day > %(working_day)s AND label_id <= %(label_id)s
    RETURNING business_day
)
INSERT INTO fraud.changed_days SELECT DISTINCT business_day FROM moved WHERE business_day IS NOT NULL;

-- name: save_days
-- A day whose rows retention has removed stays as it was.
DELETE FROM fraud.days WHERE business_day <> ALL (%(days)s::date[]);
INSERT INTO fraud.days AS stored
SELECT * FROM unnest(%(days)s::date[], %(are_ahead)s::boolean[], %(are_covered)s::boolean[])
EXCEPT SELECT * FROM fraud.days
ON CONFLICT (business_day) DO UPDATE SET is_ahead = excluded.is_ahead, is_covered = excluded.is_covered
WHERE stored.business_day >= %(kept_from)s;
