-- Roles belong to the server, so a member of fraud_reviewer may review in each of its databases.
-- A listed login gets the same rights directly, and so in this database alone.
-- Nobody may write to a table: every change goes through a function that records who made it.
CREATE OR REPLACE PROCEDURE fraud.set_access() LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reviewers_read CONSTANT name[] := ARRAY[
        'review_queue', 'review_cards', 'review_overflow', 'review_trail',
        'cases', 'review_cases', 'case_alerts', 'review_attempts', 'blocked_cards', 'block_trail', 'review_feed',
        'incidents', 'incident_cards'
    ];
    reviewers_call CONSTANT name[] := ARRAY[
        'claim_next_card', 'release_claims', 'card_history', 'resolve_alert', 'resolve_card',
        'claim_next_case', 'claim_case', 'resolve_case', 'resolve_transaction', 'not_reached', 'block_card', 'unblock_card',
        'list_cases', 'locate', 'search_cases', 'review_progress', 'held_case', 'related_payments'
    ];
    -- Leads also read every table and view, and call any function that only reads as its caller.
    leads_call CONSTANT name[] := ARRAY['add_rule', 'remove_rule', 'add_to_list', 'remove_from_list'];
    person record;
BEGIN
    BEGIN
        IF to_regrole('fraud_reviewer') IS NULL THEN
            CREATE ROLE fraud_reviewer NOLOGIN;
        END IF;
    EXCEPTION WHEN duplicate_object OR unique_violation OR insufficient_privilege THEN
        -- Another database made it just now, or only an administrator can.
    END;

    REVOKE ALL ON ALL ROUTINES IN SCHEMA fraud FROM PUBLIC;
    -- Mere arithmetic, which anyone who is given a savings view needs in order to read it.
    GRANT EXECUTE ON FUNCTION fraud.saving TO PUBLIC;

    FOR person IN
        SELECT rolname, is_lead FROM pg_roles LEFT JOIN fraud.reviewers ON login = rolname::text
        WHERE rolname = 'fraud_reviewer' OR login IS NOT NULL
    LOOP
        EXECUTE format(
            'GRANT USAGE ON SCHEMA fraud TO %1$I; GRANT SELECT ON %2$s TO %1$I; GRANT EXECUTE ON FUNCTION %3$s TO %1$I',
            person.rolname,
            (
                SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
                WHERE relnamespace = 'fraud'::regnamespace AND relkind IN ('r', 'p', 'v')
                    AND (relname = ANY (reviewers_read) OR person.is_lead AND pg_has_role(relowner, 'USAGE'))
            ),
            (
                SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
                WHERE pronamespace = 'fraud'::regnamespace AND (
                    proname = ANY (reviewers_call)
                    OR person.is_lead AND (proname = ANY (leads_call) OR provolatile <> 'v' AND NOT prosecdef)
                )
            )
        );
    END LOOP;
END $$;
COMMENT ON PROCEDURE fraud.set_access IS 'Give reviewers and leads their rights and nobody else any. Call it after a migration or a restore.';
