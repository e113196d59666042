-- Roles belong to the server, so a member of fraud_reviewer may review in each of its databases.
-- A listed login gets the same rights directly, and so in this database alone.
CREATE OR REPLACE PROCEDURE fraud.set_access() LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reviewer name;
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

    FOR reviewer IN
        SELECT rolname FROM pg_roles
        WHERE rolname = 'fraud_reviewer' OR rolname::text IN (SELECT login FROM fraud.reviewers)
    LOOP
        EXECUTE format($grants$
            GRANT USAGE ON SCHEMA fraud TO %1$I;
            GRANT SELECT ON fraud.review_queue, fraud.review_cards, fraud.review_overflow,
                fraud.review_trail TO %1$I;
            GRANT EXECUTE ON FUNCTION fraud.claim_next_card, fraud.release_claims, fraud.card_history,
                fraud.resolve_alert, fraud.resolve_card TO %1$I
        $grants$, reviewer);
    END LOOP;
END $$;
COMMENT ON PROCEDURE fraud.set_access IS 'Give reviewers their rights and nobody else any. Call it after a migration or a restore.';
