-- Run once, as the postgres image first starts. Neither owner is a superuser.
\getenv fraud_password FRAUD_DB_PASSWORD
\getenv airflow_password AIRFLOW_DB_PASSWORD

-- CREATEROLE is for the reviewers' logins.
CREATE ROLE monitor LOGIN CREATEROLE PASSWORD :'fraud_password';
CREATE DATABASE fraud OWNER monitor;

CREATE ROLE airflow LOGIN PASSWORD :'airflow_password';
CREATE DATABASE airflow OWNER airflow;
REVOKE ALL ON DATABASE airflow FROM PUBLIC;
