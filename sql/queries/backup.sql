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

-- name: password_statement
SELECT format('ALTER ROLE %%I PASSWORD %%L', %(login)s, %(password_hash)s);

-- name: set_access
CALL fraud.set_access();

-- name: analyze_statements
-- A dump carries no statistics, and the first night should not be planned without them.
SELECT format('ANALYZE %%s', oid::regclass)
FROM pg_class
WHERE relnamespace = 'fraud'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition;
