# Airflow and the product in one image, for every service of docker-compose.yml that runs either.
FROM python:3.11.13-slim-trixie

# OpenMP for the boosters; pg_dump and pg_restore for backups.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 postgresql-client \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/fraud
COPY pyproject.toml constraints.txt README.md ./
COPY fraud_core fraud_core
COPY sql sql
COPY dags dags
RUN pip install --no-cache-dir --constraint constraints.txt '.[celery,s3]' \
    && useradd --uid 50000 --create-home fraud \
    && install --directory --owner fraud /airflow /airflow/logs /workspace

USER fraud
WORKDIR /workspace
ENV AIRFLOW_HOME=/airflow FRAUD_CONFIG=/workspace/fraud.toml
CMD ["fraud", "--help"]
