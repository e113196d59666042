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
            AND coalesce(card_id, alert_id) <> ALL (passed)
        ORDER BY round(expected_saving, 2) DESC, alert_id LIMIT 1;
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

        UPDATE fraud.alerts
        SET claimed_by = session_user,
            claimed_until = statement_timestamp()
                + (SELECT claim_minutes FROM fraud.review_settings) * interval '1 minute'
        WHERE alert_id = ANY (claimed);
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
