"""Alembic's entry point. The caller supplies the connection, and owns its transaction."""

from alembic import context

connection = context.config.attributes["connection"]
# CREATE SCHEMA IF NOT EXISTS needs a right that the owner of a ready-made schema may lack.
if not connection.exec_driver_sql("SELECT to_regnamespace('fraud')").scalar():
    connection.exec_driver_sql("CREATE SCHEMA fraud")
context.configure(connection=connection, version_table_schema="fraud")
context.run_migrations()
