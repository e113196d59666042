"""The schema `airflow`, where the Airflow of `fraud up` keeps its metadata."""

from collections.abc import Sequence
from datetime import datetime

from psycopg2.errors import InsufficientPrivilege

from fraud_core.errors import FraudError
from fraud_core.store.database import Transaction


def ensure_schema(tx: Transaction) -> None:
    if tx.one(bool, "airflow.has_schema"):
        return
    try:
        tx.execute("airflow.create_schema")
    except InsufficientPrivilege:
        raise FraudError(
            "Airflow needs a schema of its own, which this database user may not create. Have an "
            "administrator run: CREATE SCHEMA airflow AUTHORIZATION followed by the user's name."
        ) from None


def migrated_by(tx: Transaction) -> str | None:
    return tx.maybe(str, "airflow.migrated_by")


def mark_migrated(tx: Transaction, release: str) -> None:
    tx.execute("airflow.mark_migrated", release=release)


def has_parsed(tx: Transaction, dag_ids: Sequence[str], since: datetime | None = None) -> bool:
    parsed = tx.one(int, "airflow.parsed_dags", dag_ids=list(dag_ids), since=since or "-infinity")
    return parsed == len(dag_ids)


def import_error(tx: Transaction, since: datetime | None) -> str | None:
    return tx.maybe(str, "airflow.import_error", since=since or "-infinity")


def has_records_before(tx: Transaction, before: datetime) -> bool:
    return tx.one(bool, "airflow.has_older_records", before=before)


def now(tx: Transaction) -> datetime:
    return tx.one(datetime, "airflow.now")
