CREATE OR REPLACE FUNCTION fraud.hold(alert_ids text[]) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE fraud.alerts SET
        claimed_by = session_user,
        claimed_until = statement_timestamp() + (SELECT claim_minutes FROM fraud.review_settings) * interval '1 minute',
        back_at = CASE WHEN back_at IS NOT NULL THEN least(back_at, statement_timestamp()) END
    WHERE alert_id = ANY (alert_ids)
$$;
COMMENT ON FUNCTION fraud.hold IS 'Claim these alerts, which the caller has locked and found free.';

CREATE OR REPLACE FUNCTION fraud.lock_open_alerts(case_id text) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    alert fraud.alerts;
    locked text[];
BEGIN
    FOR alert IN SELECT * FROM fraud.alerts WHERE case_id = lock_open_alerts.case_id ORDER BY alert_id FOR UPDATE LOOP
        CONTINUE WHEN alert.status <> 'open';
        PERFORM fraud.refuse_if_held(alert);
        locked := locked || alert.alert_id;
    END LOOP;
    IF locked IS NULL THEN
        RAISE no_data_found USING MESSAGE = 'There is no such open case.', HINT = 'Copy its case_id from review_cases.';
    END IF;
    RETURN locked;
END $$;
COMMENT ON FUNCTION fraud.lock_open_alerts IS 'A case''s open alerts, locked. It is an error if there are none, or another reviewer holds them.';

CREATE OR REPLACE FUNCTION fraud.claim_case(case_id text) RETURNS SETOF fraud.cases
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    SELECT fraud.hold(fraud.lock_open_alerts(case_id));
    SELECT * FROM fraud.cases WHERE cases.case_id = claim_case.case_id;
$$;
COMMENT ON FUNCTION fraud.claim_case IS 'Take an open case, or renew your claim on it, and return it.';

CREATE OR REPLACE FUNCTION fraud.claim_next_case() RETURNS SETOF fraud.cases
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    best record;
    passed text[] := '{}';
BEGIN
    LOOP
        SELECT case_id, card_id, coalesce(card_id, case_id) AS card INTO best FROM fraud.review_cases
        WHERE claimed_by IS NULL AND coalesce(card_id, case_id) <> ALL (passed) LIMIT 1;
        EXIT WHEN NOT FOUND;
        passed := passed || best.card;

        -- Two reviewers should not ring one cardholder, even about different days.
        CONTINUE WHEN NOT pg_try_advisory_xact_lock(hashtext('fraud.card'), hashtext(best.card));
        CONTINUE WHEN EXISTS (
            SELECT FROM fraud.alerts
            WHERE card_id = best.card_id AND status = 'open' AND claimed_until > clock_timestamp() AND claimed_by <> session_user
        );
        CONTINUE WHEN NOT EXISTS (SELECT FROM fraud.cases WHERE case_id = best.case_id AND status = 'open' AND claimed_by IS NULL);
        BEGIN
            RETURN QUERY SELECT * FROM fraud.claim_case(best.case_id);
            RETURN;
        EXCEPTION WHEN object_in_use OR no_data_found THEN
            -- Somebody took or closed it just now.
        END;
    END LOOP;
END $$;
COMMENT ON FUNCTION fraud.claim_next_case IS 'Take the first case of the queue whose card nobody else holds, and return it.';

CREATE OR REPLACE FUNCTION fraud.not_reached(case_id text, note text DEFAULT NULL, back_in interval DEFAULT '4 hours')
RETURNS timestamptz LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    waiting text[];
BEGIN
    IF (back_in BETWEEN interval '0' AND interval '7 days') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'A case must come back within 7 days.';
    END IF;
    waiting := fraud.lock_open_alerts(not_reached.case_id);
    UPDATE fraud.alerts SET claimed_by = NULL, claimed_until = NULL, back_at = statement_timestamp() + back_in
    WHERE alert_id = ANY (waiting);
    INSERT INTO fraud.attempts (case_id, card_id, note, back_at)
    SELECT case_id, card_id, fraud.mask_card_numbers(note), back_at FROM fraud.alerts WHERE alert_id = waiting[1];
    RETURN statement_timestamp() + back_in;
END $$;
COMMENT ON FUNCTION fraud.not_reached IS 'Record that the cardholder was not reached, which is no label. Returns when the case comes back.';

CREATE OR REPLACE FUNCTION fraud.claim_next_card() RETURNS SETOF fraud.review_queue
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    best record;
    passed text[] := '{}';
    claimed text[];
BEGIN
    LOOP
        -- An alert with no card is a card of its own.
        SELECT alert_id, card_id, coalesce(card_id, alert_id) AS card INTO best FROM fraud.alerts
        WHERE status = 'open' AND (claimed_until > clock_timestamp()) IS NOT TRUE
            AND (back_at > clock_timestamp()) IS NOT TRUE AND coalesce(card_id, alert_id) <> ALL (passed)
        ORDER BY source = 'model', round(expected_saving, 2) DESC, alert_id LIMIT 1;
        EXIT WHEN NOT FOUND;
        passed := passed || best.card;

        -- The lock keeps others off until this claim is committed. One that was committed just
        -- before is seen by the next statement.
        CONTINUE WHEN NOT pg_try_advisory_xact_lock(hashtext('fraud.card'), hashtext(best.card));
        SELECT array_agg(alert_id) INTO claimed FROM (
            SELECT alert_id, claimed_until FROM fraud.alerts
            WHERE status = 'open' AND (card_id = best.card_id OR alert_id = best.alert_id)
            ORDER BY alert_id FOR UPDATE
        ) AS of_card
        HAVING bool_or(claimed_until > clock_timestamp()) IS NOT TRUE;
        CONTINUE WHEN claimed IS NULL;

        PERFORM fraud.hold(claimed);
        RETURN QUERY SELECT * FROM fraud.alerts_in_context WHERE alert_id = ANY (claimed)
        ORDER BY expected_saving DESC, alert_id;
        RETURN;
    END LOOP;
END $$;
COMMENT ON FUNCTION fraud.claim_next_card IS 'Take the first card of the queue that nobody holds, and return its open alerts.';

CREATE OR REPLACE FUNCTION fraud.release_claims() RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH released AS (
        UPDATE fraud.alerts SET claimed_by = NULL, claimed_until = NULL
        WHERE alert_id = ANY (ARRAY(
            SELECT alert_id FROM fraud.alerts WHERE status = 'open' AND claimed_by = session_user
            ORDER BY alert_id FOR UPDATE
        ))
        RETURNING alert_id
    )
    SELECT count(*) FROM released
$$;
COMMENT ON FUNCTION fraud.release_claims IS 'Give back the alerts that you have claimed, and return how many there were.';
