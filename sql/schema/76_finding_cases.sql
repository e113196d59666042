-- The filters apply to alerts, and only the cases of one page are then summed.
CREATE OR REPLACE FUNCTION fraud.list_cases(
    list text DEFAULT 'open', source text DEFAULT NULL, business_day date DEFAULT NULL,
    least_amount numeric DEFAULT NULL, skip integer DEFAULT 0, take integer DEFAULT 50
) RETURNS SETOF fraud.cases LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    belongs CONSTANT text := CASE list
        WHEN 'open' THEN 'status = ''open'' AND (back_at > statement_timestamp()) IS NOT TRUE'
        -- As arrays, these few are found by their own indexes and not by walking the whole queue.
        WHEN 'held' THEN 'alert_id = ANY (ARRAY(SELECT alert_id FROM fraud.alerts
            WHERE claimed_by IS NOT NULL AND claimed_until > statement_timestamp()))'
        WHEN 'not_reached' THEN 'back_at > statement_timestamp() AND alert_id = ANY (ARRAY(
            SELECT alert_id FROM fraud.alerts WHERE back_at > statement_timestamp())) AND status || '''' = ''open'''
        WHEN 'overflow' THEN 'alert_id = ANY (ARRAY(SELECT alert_id FROM fraud.review_overflow))'
        WHEN 'decided' THEN 'alert_id = ANY (ARRAY(SELECT alert_id FROM fraud.verdicts WHERE resolved_at >= current_date))'
    END;
BEGIN
    IF belongs IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'The list must be open, held, not_reached, overflow or decided.';
    END IF;
    RETURN QUERY EXECUTE format($query$
        SELECT whole.* FROM (
            SELECT DISTINCT case_goes_first, round(case_saving, 2) AS saving, case_id FROM fraud.alerts
            WHERE %s AND ($2 IS NULL OR business_day = $2) AND ($3 IS NULL OR amount >= $3)
                AND ($1 IS NULL OR case_goes_first = ($1 <> 'model') AND split_part(source, ':', 1) = $1)
            ORDER BY 1 DESC, 2 DESC, 3 OFFSET $4 LIMIT $5
        ) AS page, LATERAL (SELECT * FROM fraud.cases WHERE case_id = page.case_id OFFSET 0) AS whole
        ORDER BY page.case_goes_first DESC, page.saving DESC, page.case_id
    $query$, belongs) USING source, business_day, least_amount, skip, take;
END $$;
COMMENT ON FUNCTION fraud.list_cases IS 'A page of the cases that are open, held, not_reached, overflow or decided (today), in the queue''s order.';

CREATE OR REPLACE FUNCTION fraud.locate(id text) RETURNS TABLE (case_id text, card_id text, transaction_id text)
LANGUAGE sql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    (
        SELECT case_id, card_id, transaction_id FROM fraud.alerts
        WHERE id IN (case_id, alert_id, transaction_id)
    )
    UNION ALL
    SELECT NULL, card_id, transaction_id FROM fraud.transactions WHERE transaction_id = id
    UNION ALL
    SELECT NULL, id, NULL FROM fraud.days, LATERAL (
        SELECT FROM fraud.transactions WHERE business_day = days.business_day AND card_id = id LIMIT 1
    ) AS stored
    LIMIT 1
$$;
COMMENT ON FUNCTION fraud.locate IS 'Where to look for the case, alert, transaction or card with exactly this id.';

CREATE OR REPLACE FUNCTION fraud.search_cases(words text, take integer DEFAULT 50, days integer DEFAULT 60) RETURNS SETOF fraud.cases
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    shown CONSTANT text := (
        SELECT string_agg(format(', stored.%I', attname), '') FROM pg_attribute, fraud.review_settings
        WHERE attrelid = 'fraud.transactions'::regclass AND attname = ANY (context_columns)
    );
BEGIN
    RETURN QUERY EXECUTE format($query$
        SELECT whole.* FROM (
            SELECT case_id, bool_or(status = 'open') AS is_open, alerts.business_day, max(case_saving) AS saving
            FROM fraud.alerts JOIN fraud.transactions AS stored USING (transaction_id, business_day)
            WHERE alerts.business_day > $3 AND stored.business_day > $3
                AND strpos(lower(concat_ws(E'\n', stored.card_id %s) COLLATE "default"), lower($1)) > 0
            GROUP BY case_id, alerts.business_day
            ORDER BY 2 DESC, 3 DESC, 4 DESC, 1 LIMIT $2
        ) AS page, LATERAL (SELECT * FROM fraud.cases WHERE case_id = page.case_id OFFSET 0) AS whole
        ORDER BY whole.status IN ('open', 'not_reached') DESC, page.business_day DESC, page.saving DESC, page.case_id
    $query$, shown) USING words, take, (SELECT coalesce(last_night, latest_night) - days FROM fraud.clock);
END $$;
COMMENT ON FUNCTION fraud.search_cases IS 'Cases of the last days with an alert whose card_id or context holds this text: open ones first, then the latest.';

CREATE OR REPLACE FUNCTION fraud.review_progress(count_up_to integer DEFAULT 1000)
RETURNS TABLE (decided_by_you bigint, decided bigint, found_fraud bigint, still_open bigint, last_night date)
LANGUAGE sql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    SELECT
        count(DISTINCT case_id) FILTER (WHERE reviewer = session_user),
        count(DISTINCT case_id),
        count(DISTINCT case_id) FILTER (WHERE status = 'fraud'),
        (SELECT count(*) FROM (
            SELECT DISTINCT case_goes_first, round(case_saving, 2), case_id FROM fraud.alerts
            WHERE status = 'open' AND (back_at > statement_timestamp()) IS NOT TRUE
            ORDER BY 1 DESC, 2 DESC, 3 LIMIT count_up_to
        ) AS first_cases),
        (SELECT latest_night FROM fraud.clock)
    FROM fraud.verdicts, LATERAL (SELECT case_id, status FROM fraud.alerts WHERE alert_id = verdicts.alert_id OFFSET 0) AS alert
    WHERE resolved_at >= current_date
$$;
COMMENT ON FUNCTION fraud.review_progress IS 'Cases that got a verdict today, by the wall clock, and how many are open.';

CREATE OR REPLACE FUNCTION fraud.held_case() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
    SELECT case_id FROM fraud.alerts WHERE claimed_by = session_user::text AND claimed_until > statement_timestamp()
    ORDER BY claimed_until DESC LIMIT 1
$$;
COMMENT ON FUNCTION fraud.held_case IS 'The case that you claimed last, if you still hold any.';
