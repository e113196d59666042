-- Braces stand for names, which cannot be parameters.

-- name: find
-- The comment marks a login as made for this database, and so as ours to reset or drop.
SELECT
    EXISTS (SELECT FROM pg_roles WHERE rolname = %(login)s) AS is_taken,
    EXISTS (
        SELECT FROM pg_roles
        WHERE rolname = %(login)s AND shobj_description(oid, 'pg_authid') = %(mark)s
    ) AS is_ours,
    EXISTS (SELECT FROM fraud.reviewers WHERE login = %(login)s) AS is_listed,
    EXISTS (SELECT FROM fraud.reviewers WHERE login = %(login)s AND is_lead) AS is_lead,
    %(login)s = current_user AS is_owner;

-- name: create_login
CREATE ROLE {login} LOGIN;
COMMENT ON ROLE {login} IS {mark};
GRANT CONNECT ON DATABASE {database} TO {login};
-- A forgotten transaction would hold its alerts, and any change to the tables, for ever.
ALTER ROLE {login} SET idle_in_transaction_session_timeout = '1h';

-- name: set_up_login
ALTER ROLE {login} PASSWORD {verifier};
ALTER ROLE {login} IN DATABASE {database} SET search_path = fraud;
ALTER ROLE {login} IN DATABASE {database} SET timezone = {timezone};

-- name: admit
INSERT INTO fraud.reviewers (login, is_lead) VALUES (%(login)s, %(is_lead)s IS TRUE)
ON CONFLICT (login) DO UPDATE SET is_lead = coalesce(%(is_lead)s, reviewers.is_lead);

-- name: set_access
CALL fraud.set_access();

-- name: unlist
DELETE FROM fraud.reviewers WHERE login = %(login)s;
UPDATE fraud.alerts SET claimed_by = NULL, claimed_until = NULL
WHERE alert_id = ANY (ARRAY(
    SELECT alert_id FROM fraud.alerts WHERE status = 'open' AND claimed_by = %(login)s
    FOR UPDATE SKIP LOCKED
));

-- name: revoke
REVOKE ALL ON ALL TABLES IN SCHEMA fraud FROM {login};
REVOKE ALL ON ALL ROUTINES IN SCHEMA fraud FROM {login};
REVOKE ALL ON SCHEMA fraud FROM {login};

-- name: may_review
SELECT EXISTS (
    SELECT FROM pg_roles
    WHERE rolname = %(login)s AND has_table_privilege(oid, 'fraud.review_queue', 'SELECT')
);

-- name: drop_login
REVOKE ALL ON DATABASE {database} FROM {login};
DROP ROLE {login};

-- name: list
SELECT
    login,
    CASE WHEN is_lead THEN 'lead' ELSE 'reviewer' END AS role,
    added_at::date AS added,
    count(verdict_id) AS verdicts,
    date_trunc('second', max(resolved_at)) AS last_verdict
FROM fraud.reviewers LEFT JOIN fraud.verdicts ON reviewer = login
GROUP BY login ORDER BY login;

-- name: own_rights
-- By oid, since even naming a table takes a right to its schema. A browser waits a minute at most.
SELECT
    set_config('statement_timeout', '60s', true),
    has_schema_privilege(schema.oid, 'USAGE') AND has_table_privilege(queue.oid, 'SELECT') AS may_review,
    has_table_privilege(people.oid, 'SELECT') AS is_lead
FROM pg_namespace AS schema
JOIN pg_class AS queue ON (queue.relnamespace, queue.relname) = (schema.oid, 'review_queue')
JOIN pg_class AS people ON (people.relnamespace, people.relname) = (schema.oid, 'reviewers')
WHERE nspname = 'fraud';
