-- name: has_other_tables
SELECT EXISTS (
    SELECT FROM pg_tables
    WHERE schemaname NOT IN ('pg_catalog', 'information_schema', 'fraud', 'airflow')
);

-- name: has_other_files
SELECT EXISTS (SELECT FROM fraud.batches WHERE file_name NOT LIKE 'simulated-%%');

-- name: queue
SELECT alert_id, transaction_id FROM fraud.alerts WHERE status = 'open';

-- name: resolve
SELECT fraud.resolve_alert(alert_id, verdict, 'Simulated by the demo')
FROM unnest(%(alert_ids)s::text[], %(verdicts)s::text[]) AS given (alert_id, verdict);
