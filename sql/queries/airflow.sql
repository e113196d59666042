-- Airflow keeps its metadata in a schema of its own, so that an owner who may not create
-- databases can run it. The schema's comment names the release that last migrated it.

-- name: has_schema
SELECT to_regnamespace('airflow') IS NOT NULL;

-- name: migrated_by
SELECT obj_description(to_regnamespace('airflow'), 'pg_namespace');

-- name: create_schema
CREATE SCHEMA airflow;

-- name: mark_migrated
COMMENT ON SCHEMA airflow IS %(release)s;

-- name: parsed_dags
SELECT count(DISTINCT dag_id)
FROM airflow.dag
JOIN airflow.serialized_dag USING (dag_id)
WHERE NOT is_stale AND dag_id = ANY(%(dag_ids)s) AND last_parsed_time >= %(since)s;

-- name: import_error
SELECT stacktrace FROM airflow.import_error WHERE timestamp >= %(since)s;

-- name: has_older_records
-- Every run, task and command leaves a row in this table.
SELECT EXISTS (SELECT FROM airflow.log WHERE dttm < %(before)s);

-- name: now
SELECT now();
