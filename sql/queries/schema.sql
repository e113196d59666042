-- name: is_installed
SELECT to_regclass('fraud.alembic_version') IS NOT NULL;

-- name: revision
SELECT version_num FROM fraud.alembic_version;
