-- name: server_major
SELECT current_setting('server_version_num')::int / 10000;

-- name: may_read_passwords
SELECT has_table_privilege('pg_authid', 'SELECT');

-- name: password_hashes
SELECT login, rolpassword
FROM fraud.reviewers
JOIN pg_authid ON rolname = login;

-- name: holds_data
SELECT EXISTS (SELECT FROM fraud.batches);

-- name: has_schema
SELECT to_regnamespace('fraud') IS NOT NULL;

-- name: drop_schema
DROP SCHEMA fraud CASCADE;

-- name: create_schema
CREATE SCHEMA fraud;

-- name: may_create_logins
SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user;

-- name: views_from_outside
SELECT view.oid::regclass::text
FROM pg_class AS view
JOIN pg_rewrite AS rule ON rule.ev_class = view.oid
JOIN pg_depend AS used ON used.objid = rule.oid AND used.classid = 'pg_rewrite'::regclass
WHERE view.relnamespace <> 'fraud'::regnamespace
    AND (pg_identify_object(used.refclassid, used.refobjid, 0)).schema = 'fraud';

-- name: analyze_statements
-- A dump carries no statistics, and the first night should not be planned without them.
SELECT format('ANALYZE %%s', oid::regclass)
FROM pg_class
WHERE relnamespace = 'fraud'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition;
