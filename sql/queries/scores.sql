-- name: terms
SELECT part_id, business_day, model_id, rule, threshold, review_cost::float8, recovery_rate::float8, fraud_fee::float8, per
FROM fraud.scorings WHERE coalesce(part_id = ANY (%(part_ids)s::bigint[]), true)
    AND coalesce(business_day = %(day)s, true)
ORDER BY part_id;

-- name: alerted
SELECT transaction_id, status IN ('fraud', 'genuine') AS is_reviewed FROM fraud.alerts
WHERE business_day = %(day)s;

-- name: with_verdicts
-- Those that were given to an alert.
SELECT DISTINCT transaction_id FROM fraud.labels
WHERE business_day = %(day)s AND source = 'verdict'
    AND EXISTS (SELECT FROM fraud.verdicts WHERE alert_id = 'a' || left(md5(labels.transaction_id), 14) OFFSET 0);

-- name: of_part
SELECT
    transaction_id, model_id, probability, loss::float8, override,
    (SELECT coalesce(threshold, 1) FROM fraud.scorings WHERE part_id = %(part_id)s) AS tuned_threshold
FROM fraud.scores WHERE business_day = %(day)s AND part_id = %(part_id)s;

-- name: is_awaited
SELECT EXISTS (SELECT FROM fraud.parts WHERE business_day = %(day)s AND state = 'due');

-- name: count_shared
UPDATE fraud.scorings SET shared = counted.shared + shared_erased
FROM unnest(%(part_ids)s::bigint[], %(counts)s::integer[]) AS counted (part_id, shared)
WHERE scorings.part_id = counted.part_id;

-- name: begin
INSERT INTO fraud.scorings (
    part_id, business_day, night, night_id, model_id, rule, threshold, review_cost, recovery_rate,
    fraud_fee, per, transactions, alertable, amount, expected_frauds
)
VALUES (
    %(part_id)s, %(business_day)s, %(night)s, %(night_id)s, %(model_id)s, %(rule)s, %(threshold)s,
    %(review_cost)s, %(recovery_rate)s, %(fraud_fee)s, %(per)s, %(transactions)s, 0, %(amount)s, 0
);

-- name: forget
WITH gone AS (
    DELETE FROM fraud.scores
    WHERE business_day = %(day)s AND part_id = %(part_id)s
        AND (transaction_id = ANY (%(ids)s::text[])) = %(are_listed)s
    RETURNING probability, loss
)
UPDATE fraud.scorings SET
    alertable = alertable - (SELECT count(*) FROM gone WHERE loss > 0),
    expected_frauds = greatest(expected_frauds - (SELECT coalesce(sum(probability), 0) FROM gone), 0)
WHERE part_id = %(part_id)s;

-- name: count
UPDATE fraud.scorings SET
    night = %(night)s,
    night_id = %(night_id)s,
    alertable = alertable + %(alertable)s,
    expected_frauds = expected_frauds + %(expected_frauds)s,
    sample = coalesce(%(sample)s, sample)
WHERE part_id = %(part_id)s;

-- name: update_alerts
UPDATE fraud.alerts SET probability = new.probability, reasons = new.reasons, expected_saving = new.saving,
    source = new.source, amount = new.amount, loss = new.loss, reason_sizes = string_to_array(new.sizes, ',')::real[],
    status = CASE WHEN status = 'reversed' AND new.loss > 0 THEN 'open' ELSE status END
FROM unnest(
    %(transaction_id)s::text[], %(probability)s::float8[], %(reasons)s::text[], %(reason_sizes)s::text[],
    %(expected_saving)s::numeric[], %(amount)s::numeric[], %(loss)s::numeric[], %(source)s::text[]
) AS new (transaction_id, probability, reasons, sizes, saving, amount, loss, source)
WHERE alerts.transaction_id = new.transaction_id AND status NOT IN ('fraud', 'genuine');
