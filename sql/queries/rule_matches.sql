-- name: forget
DELETE FROM fraud.rule_matches
WHERE business_day = %(day)s AND part_id = %(part_id)s
    AND (transaction_id = ANY (%(ids)s::text[])) = %(are_listed)s;

-- name: has_any
-- A tally outlasts the last match of its day, until the day is counted again.
SELECT EXISTS (SELECT FROM fraud.rule_rows WHERE business_day = %(day)s)
    OR EXISTS (SELECT FROM fraud.rule_tallies WHERE business_day = %(day)s AND NOT is_sealed);

-- name: of_day
SELECT rule_id, action, transaction_id
FROM fraud.rule_matches JOIN fraud.rule_definitions USING (rule_id) WHERE business_day = %(day)s;

-- name: contenders
-- The day's rows that could be alerts with or without any rule: those that are, those that a rule
-- matched, and those that would share a case with either.
WITH touched AS MATERIALIZED (
    SELECT transaction_id, card_id
    FROM (
        SELECT transaction_id FROM fraud.alerts WHERE business_day = %(day)s
        UNION SELECT transaction_id FROM fraud.rule_matches WHERE business_day = %(day)s
    ) AS ids,
    LATERAL (SELECT card_id FROM fraud.transactions WHERE transaction_id = ids.transaction_id OFFSET 0) AS stored
)
SELECT
    transaction_id, card_id, business_day, part_id, probability, loss::float8, override,
    coalesce(threshold, 1) AS tuned_threshold
FROM (
    SELECT * FROM touched
    UNION
    SELECT transaction_id, card_id FROM (SELECT DISTINCT card_id FROM touched WHERE %(by_card)s) AS cards, LATERAL (
        SELECT transaction_id FROM fraud.transactions WHERE business_day = %(day)s AND card_id = cards.card_id OFFSET 0
    ) AS others
) AS chosen
CROSS JOIN LATERAL (
    SELECT part_id, probability, loss, override FROM fraud.scores WHERE transaction_id = chosen.transaction_id OFFSET 0
) AS score
JOIN fraud.scorings USING (part_id)
WHERE NOT in_hindsight;

-- name: forget_effects
DELETE FROM fraud.rule_effects WHERE business_day = %(day)s;

-- name: count
DELETE FROM fraud.rule_tallies WHERE business_day = ANY (%(days)s::date[]) AND NOT is_sealed;
INSERT INTO fraud.rule_tallies
SELECT rule_id, business_day, part_id, sum(matches), sum(alerts), sum(cases), 0, 0, 0, false
FROM fraud.rule_rows WHERE business_day = ANY (%(days)s::date[])
GROUP BY rule_id, business_day, part_id;

-- name: seal
-- The rows of these transactions, or of the days before one, go. Their sums stay.
WITH matched AS (
    DELETE FROM fraud.rule_matches WHERE transaction_id = ANY (%(ids)s::text[]) OR business_day < %(before)s
), changed AS (
    DELETE FROM fraud.rule_effects WHERE transaction_id = ANY (%(ids)s::text[]) OR business_day < %(before)s
)
INSERT INTO fraud.rule_tallies
SELECT
    rule_id, business_day, part_id, sum(matches), sum(alerts), sum(cases),
    sum(frauds_matched), sum(frauds_caught), sum(loss_caught), true
FROM (
    SELECT *, 0 AS frauds_matched, 0 AS frauds_caught, 0.0 AS loss_caught FROM fraud.rule_rows
    UNION ALL
    SELECT rule_id, business_day, part_id, transaction_id, 0, 0, 0, frauds_matched, frauds_caught, loss_caught
    FROM fraud.rule_frauds
) AS counted
WHERE transaction_id = ANY (%(ids)s::text[]) OR business_day < %(before)s
GROUP BY rule_id, business_day, part_id
RETURNING business_day;

-- name: remove_parts
DELETE FROM fraud.rule_matches WHERE part_id = ANY (%(part_ids)s::bigint[]);
DELETE FROM fraud.rule_effects WHERE part_id = ANY (%(part_ids)s::bigint[]);
DELETE FROM fraud.rule_tallies WHERE part_id = ANY (%(part_ids)s::bigint[]);

-- name: lines
SELECT * FROM fraud.savings_by_rule;

-- name: lately
SELECT rule_id, name, count(*) AS days, sum(savings) AS savings
FROM fraud.savings_by_rule_and_day JOIN fraud.rules USING (rule_id)
WHERE status = 'live' AND action <> 'watch' AND is_mature AND business_day > (
    SELECT last_night - maturity_days - %(days)s FROM fraud.clock, fraud.review_settings
)
GROUP BY rule_id, name ORDER BY savings, rule_id;

-- name: of_transaction
SELECT name, action, expression, CASE action
    WHEN 'alert' THEN override = 'rule:' || name
    WHEN 'allow' THEN override = 'allow'
END IS TRUE AS is_decisive
FROM fraud.rule_matches JOIN fraud.rule_definitions USING (rule_id) JOIN fraud.scores USING (transaction_id)
WHERE transaction_id = %(transaction_id)s ORDER BY rule_id;
