-- name: is_installed
SELECT to_regclass('fraud.alembic_version') IS NOT NULL;

-- name: revision
SELECT version_num FROM fraud.alembic_version;

-- name: digest
SELECT digest FROM fraud.definitions;

-- name: save_digest
DELETE FROM fraud.definitions;
INSERT INTO fraud.definitions VALUES (%(digest)s);

-- name: rights_of_public
-- As the statements that would grant them.
SELECT format('GRANT %%s ON DATABASE %%I TO PUBLIC', privilege, current_database())
FROM (VALUES ('CREATE'), ('TEMPORARY')) AS rights (privilege)
WHERE has_database_privilege('public', current_database(), privilege)
UNION ALL
SELECT 'GRANT CREATE ON SCHEMA public TO PUBLIC'
WHERE has_schema_privilege('public', to_regnamespace('public'), 'CREATE');
