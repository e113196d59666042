# PostgreSQL, Redis, Airflow and the review console, with as many Celery workers as you ask for:
#
#   scripts/compose-env WORKSPACE
#   docker compose up --build --detach --scale worker=4
name: fraud-monitor

x-health: &health
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 90s
  start_interval: 3s

x-environment: &environment
  AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_KEY:?run scripts/compose-env}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_KEY:?run scripts/compose-env}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run scripts/compose-env}@redis:6379/0
  # Two workers have four slots, of which training takes at most airflow.training_tasks.
  AIRFLOW__CELERY__WORKER_CONCURRENCY: "2"
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
  AIRFLOW__CORE__DAGS_FOLDER: /opt/fraud/dags
  AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY: "60"
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run scripts/compose-env}
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${AIRFLOW_DB_PASSWORD:?run scripts/compose-env}@postgres:5432/airflow
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "90"
  AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "30"
  FRAUD_CARD_KEY: ${FRAUD_CARD_KEY:?run scripts/compose-env}
  FRAUD_DATABASE_URL: postgresql://monitor:${FRAUD_DB_PASSWORD:?run scripts/compose-env}@postgres:5432/fraud
  # For the webhook and an s3:// inbox. Each is passed on only if it is set.
  FRAUD_WEBHOOK_URL:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:

x-airflow: &airflow
  image: fraud-monitor:0.1.0
  pull_policy: never
  init: true
  logging: { driver: local } # which, unlike the default, is limited in size
  restart: unless-stopped
  environment: *environment
  volumes:
    - ${FRAUD_WORKSPACE:?run scripts/compose-env}/fraud.toml:/workspace/fraud.toml:ro
    - ${FRAUD_WORKSPACE:?run scripts/compose-env}/inbox:/workspace/inbox:ro
    - workspace:/workspace # for report.html
    - logs:/airflow/logs
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  postgres:
    image: postgres:17.6-trixie
    restart: unless-stopped
    shm_size: 1gb
    # Errors and statements quote values, so only the server's own events are logged.
    command: >-
      postgres -c shared_buffers=1GB -c work_mem=64MB -c maintenance_work_mem=256MB
      -c max_wal_size=4GB -c max_connections=200 -c random_page_cost=1.1
      -c client_connection_check_interval=1s
      -c log_min_messages=log -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run scripts/compose-env}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
      FRAUD_DB_PASSWORD: ${FRAUD_DB_PASSWORD:?run scripts/compose-env}
      AIRFLOW_DB_PASSWORD: ${AIRFLOW_DB_PASSWORD:?run scripts/compose-env}
    ports: ["127.0.0.1:${POSTGRES_PORT:-15432}:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./docker/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *health
      test: pg_isready --host 127.0.0.1 --username postgres

  redis:
    image: redis:7.4.5-bookworm
    restart: unless-stopped
    user: redis
    # Read from standard input, which keeps the password out of the process list.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        port 6379
        bind 0.0.0.0
        appendonly yes
        requirepass $$REDISCLI_AUTH
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run scripts/compose-env}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: redis-cli -p 6379 ping | grep PONG

  migrate:
    <<: *airflow
    build: .
    pull_policy: build
    restart: "no"
    command: airflow db migrate
    depends_on:
      postgres: { condition: service_healthy }

  api-server:
    <<: *airflow
    # Left to itself, Airflow would make a password up and print it.
    command:
      - sh
      - -c
      - |
        umask 077
        printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > "$$AIRFLOW_HOME/simple_auth_manager_passwords.json.generated"
        exec airflow api-server
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run scripts/compose-env}
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    healthcheck:
      <<: *health
      test: python -c 'import urllib.request as r; r.urlopen("http://127.0.0.1:8080/api/v2/version")'

  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs
    healthcheck:
      <<: *health
      test: airflow jobs check --job-type SchedulerJob --local

  dag-processor:
    <<: *airflow
    command: airflow dag-processor
    healthcheck:
      <<: *health
      test: airflow jobs check --job-type DagProcessorJob --local

  worker:
    <<: *airflow
    command: airflow celery worker --skip-serve-logs
    deploy: { replicas: 2 }
    stop_grace_period: 5m
    healthcheck:
      <<: *health
      test: celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --destination "celery@$$(hostname)"

  # It has no database password of its own: each person brings theirs.
  console:
    <<: *airflow
    command: fraud console --host 0.0.0.0 --port 8081 --no-migrate
    environment:
      FRAUD_CARD_KEY: ${FRAUD_CARD_KEY:?run scripts/compose-env} # for card numbers in rules and lists
      FRAUD_DATABASE_URL: postgresql://postgres:5432/fraud
    volumes:
      - ${FRAUD_WORKSPACE:?run scripts/compose-env}/fraud.toml:/workspace/fraud.toml:ro
    ports: ["127.0.0.1:${CONSOLE_PORT:-8081}:8081"]
    depends_on:
      migrate: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: python -c 'import urllib.request as r; r.urlopen("http://127.0.0.1:8081/sign-in")'

volumes:
  postgres:
  redis:
  logs:
  workspace:
