-- An index on each entity would slow every load. So this reads the case's day, and as many of the
-- 13 days before it as keep the rows to most_rows: once, whatever the number of keys.
CREATE OR REPLACE FUNCTION fraud.related_payments(case_id text, most_rows integer DEFAULT 100000, take integer DEFAULT 3)
RETURNS TABLE (
    shared text[], shared_values text[], since date, payments bigint, cards bigint, frauds bigint,
    transaction_id text, card_id text, occurred_at timestamptz, amount numeric, approved boolean, is_fraud boolean
)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    alerted text[];
    card text;
    day date;
    days date[];
    matches text;
    keys text;
BEGIN
    SELECT array_agg(transaction_id), min(card_id), min(business_day) INTO alerted, card, day
    FROM fraud.alerts WHERE case_id = related_payments.case_id;
    SELECT array_agg(business_day ORDER BY business_day) INTO days FROM (
        SELECT business_day, sum(sum(transactions)) OVER (ORDER BY business_day DESC) AS rows_so_far
        FROM fraud.parts WHERE business_day BETWEEN day - 13 AND day GROUP BY business_day
    ) AS counted
    WHERE business_day = day OR rows_so_far <= most_rows;

    -- A value is given only for a column that reviewers may see.
    SELECT
        string_agg(test, ' OR '),
        string_agg(format('(%L::text[], ARRAY[%s], ARRAY[%s]::text[], %s)', names, identity, shown, test), ', ')
    INTO matches, keys
    FROM (
        SELECT
            array_agg(name ORDER BY place) AS names,
            string_agg(format('%I::text', name), ', ') AS identity,
            string_agg(CASE WHEN name = ANY (context_columns) THEN format('%I::text', name) ELSE 'NULL' END, ', ' ORDER BY place) AS shown,
            format('((%1$s) IN (SELECT %1$s FROM own)) IS TRUE', string_agg(quote_ident(name), ', ')) AS test
        FROM fraud.review_settings, jsonb_array_elements(related_keys) AS key,
            jsonb_array_elements_text(key) WITH ORDINALITY AS columns (name, place)
        GROUP BY key
        HAVING bool_and(name IN (SELECT attname::text FROM pg_attribute WHERE attrelid = 'fraud.transactions'::regclass))
    ) AS usable;
    IF keys IS NULL OR days IS NULL THEN
        RETURN;
    END IF;

    RETURN QUERY EXECUTE format($query$
        WITH own AS MATERIALIZED (SELECT * FROM fraud.transactions WHERE transaction_id = ANY ($1)),
        frauds AS (
            SELECT transaction_id FROM fraud.known_chargebacks WHERE business_day = ANY ($3)
            UNION
            SELECT transaction_id FROM fraud.ranked_labels
            WHERE business_day = ANY ($3) AND rank = 1 AND is_fraud AND source = 'verdict'
        ),
        near AS (
            SELECT
                "shared key".*, transaction_id, card_id, occurred_at, amount, approved,
                transaction_id IN (TABLE frauds) AS is_fraud
            FROM (
                SELECT * FROM fraud.transactions
                WHERE business_day = ANY ($3) AND (card_id = $2) IS NOT TRUE AND transaction_id <> ALL ($1) AND (%s)
                OFFSET 0
            ) AS stored, LATERAL (VALUES %s) AS "shared key" ("key names", "key identity", "key shown", "key matches")
            WHERE "key matches"
        ),
        ranked AS (
            SELECT
                *,
                count(*) OVER alike AS payments,
                count(*) FILTER (WHERE is_fraud) OVER alike AS frauds,
                row_number() OVER (alike ORDER BY is_fraud DESC, occurred_at DESC, transaction_id) AS place
            FROM near WINDOW alike AS (PARTITION BY "key names", "key identity")
        )
        SELECT
            "key names", "key shown", $3[1], payments, cards, frauds,
            transaction_id COLLATE "default", card_id COLLATE "default", occurred_at, amount, approved, is_fraud
        FROM ranked JOIN (
            SELECT "key names", "key identity", count(DISTINCT card_id) AS cards FROM near GROUP BY 1, 2
        ) AS counted USING ("key names", "key identity")
        WHERE place <= $4
        ORDER BY frauds::float8 / payments DESC, payments, "key names", "key identity", place
    $query$, matches, keys) USING alerted, card, days, take;
END $$;
COMMENT ON FUNCTION fraud.related_payments IS 'Other cards'' recent payments that share an entity or a link with a case''s alerts: counts for each value, and a few of them, frauds first.';
