-- name: is_installed
SELECT to_regclass('fraud.alembic_version') IS NOT NULL;

-- name: revision
SELECT version_num FROM fraud.alembic_version;

-- name: digest
SELECT digest FROM fraud.definitions;

-- name: save_digest
DELETE FROM fraud.definitions;
INSERT INTO fraud.definitions VALUES (%(digest)s);
