CREATE OR REPLACE FUNCTION fraud.refuse_to_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'The trail of verdicts is append-only.'
        USING HINT = 'To correct a verdict, call resolve_alert again.';
END $$;

CREATE OR REPLACE VIEW fraud.review_trail AS SELECT * FROM fraud.verdicts ORDER BY verdict_id DESC;
COMMENT ON VIEW fraud.review_trail IS 'Every verdict and correction, newest first.';

-- No message here quotes an argument, which could be a card number.
CREATE OR REPLACE FUNCTION fraud.refuse_if_held(alert fraud.alerts) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF alert.claimed_until > clock_timestamp() AND alert.claimed_by <> session_user THEN
        RAISE object_in_use USING
            MESSAGE = format('%s has claimed this alert until %s.', alert.claimed_by, alert.claimed_until::timestamptz(0)),
            HINT = 'Leave it to them, or take another case with claim_next_case().';
    END IF;
END $$;
COMMENT ON FUNCTION fraud.refuse_if_held IS 'Raise an error if another reviewer has claimed this alert.';

CREATE OR REPLACE FUNCTION fraud.resolve_transaction(transaction_id text, verdict text, note text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    stored record;
    alert fraud.alerts;
BEGIN
    IF (verdict IN ('fraud', 'genuine')) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'The verdict must be ''fraud'' or ''genuine''.';
    END IF;
    -- Erasure waits for one of these two locks, and so finds the verdict.
    SELECT * INTO alert FROM fraud.alerts WHERE transaction_id = resolve_transaction.transaction_id FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM FROM fraud.transactions WHERE transaction_id = resolve_transaction.transaction_id FOR KEY SHARE;
    END IF;
    SELECT transaction_id, card_id, business_day, row_id INTO stored FROM fraud.transactions
    WHERE transaction_id = resolve_transaction.transaction_id;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = 'There is no such transaction.',
            HINT = 'Copy its transaction_id from card_history().';
    END IF;
    PERFORM fraud.refuse_if_held(alert);

    UPDATE fraud.alerts SET status = verdict, claimed_by = NULL, claimed_until = NULL, back_at = NULL
    WHERE alert_id = alert.alert_id;
    INSERT INTO fraud.verdicts (alert_id, verdict, note, transaction_id, card_id, business_day)
    VALUES (
        alert.alert_id, verdict, fraud.mask_card_numbers(note),
        stored.transaction_id, stored.card_id, stored.business_day
    );
    INSERT INTO fraud.labels (
        transaction_id, is_fraud, reported_at, source, effective_at, row_id, business_day, working_day
    )
    VALUES (
        stored.transaction_id, verdict = 'fraud', now(), 'verdict', now(),
        stored.row_id, stored.business_day, (SELECT coalesce(latest_night, fraud.last_day()) + 1 FROM fraud.clock)
    );
    IF EXISTS (SELECT FROM fraud.amendments WHERE transaction_id = stored.transaction_id) THEN
        PERFORM fraud.restate_payments(ARRAY[stored.transaction_id]);
    END IF;
    INSERT INTO fraud.changed_days VALUES (stored.business_day);
    RETURN verdict;
END $$;
COMMENT ON FUNCTION fraud.resolve_transaction IS 'Record or correct a verdict on any stored transaction, alerted or not, and return it.';

CREATE OR REPLACE FUNCTION fraud.resolve_alert(alert_id text, verdict text, note text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    alerted text := (SELECT transaction_id FROM fraud.alerts WHERE alert_id = resolve_alert.alert_id);
BEGIN
    IF alerted IS NULL THEN
        RAISE no_data_found USING MESSAGE = 'There is no such alert.',
            HINT = 'Copy its alert_id from review_queue or review_trail.';
    END IF;
    RETURN fraud.resolve_transaction(alerted, verdict, note);
END $$;
COMMENT ON FUNCTION fraud.resolve_alert IS 'Record or correct a verdict, ''fraud'' or ''genuine'', and return it.';

CREATE OR REPLACE FUNCTION fraud.resolve_card(card_id text, verdict text, note text DEFAULT NULL) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    chosen text[];
BEGIN
    -- Alerts that arrived after the claim have not been looked at, so they stay open.
    SELECT coalesce(array_agg(alert_id) FILTER (WHERE claimed_by = session_user), array_agg(alert_id))
    INTO chosen
    FROM (
        SELECT alert_id, claimed_by FROM fraud.alerts
        WHERE card_id = resolve_card.card_id AND status = 'open'
        ORDER BY alert_id FOR UPDATE -- in one order everywhere, so that two calls cannot deadlock
    ) AS of_card;
    IF chosen IS NULL THEN
        RAISE no_data_found USING MESSAGE = 'That card has no open alert.',
            HINT = 'To correct a verdict, or where an alert has no card, call resolve_alert.';
    END IF;
    PERFORM fraud.resolve_alert(id, verdict, note) FROM unnest(chosen) AS id;
    RETURN cardinality(chosen);
END $$;
COMMENT ON FUNCTION fraud.resolve_card IS 'Give a card''s open alerts one verdict, and return how many there were.';

CREATE OR REPLACE FUNCTION fraud.resolve_case(case_id text, verdict text, note text DEFAULT NULL) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    chosen text[];
BEGIN
    -- Those that you claimed, or else those that await a verdict, or else those that have one.
    SELECT coalesce(
        array_agg(alert_id) FILTER (WHERE claimed_by = session_user),
        array_agg(alert_id) FILTER (WHERE status IN ('open', 'overflow', 'expired')),
        array_agg(alert_id) FILTER (WHERE status IN ('fraud', 'genuine')),
        array_agg(alert_id)
    )
    INTO chosen
    FROM (
        SELECT alert_id, claimed_by, status FROM fraud.alerts WHERE case_id = resolve_case.case_id
        ORDER BY alert_id FOR UPDATE
    ) AS of_case;
    IF chosen IS NULL THEN
        RAISE no_data_found USING MESSAGE = 'There is no such case.', HINT = 'Copy its case_id from review_cases.';
    END IF;
    PERFORM fraud.resolve_alert(id, verdict, note) FROM unnest(chosen) AS id;
    RETURN cardinality(chosen);
END $$;
COMMENT ON FUNCTION fraud.resolve_case IS 'Give a case''s alerts one verdict, or correct a closed case, and return how many alerts that was.';
