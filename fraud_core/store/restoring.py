"""Making a database ready for a restore, and ready for work after it."""

from psycopg2.errors import InsufficientPrivilege

from fraud_core.errors import FraudError
from fraud_core.store import migrate
from fraud_core.store.database import Transaction

_ELSEWHERE = "Restore in a new folder, or point FRAUD_DATABASE_URL at an empty database."


def empty_the_schema(tx: Transaction) -> None:
    """Refuses to destroy anything but the empty tables that an earlier command made."""
    try:
        if migrate.is_installed(tx):
            tx.lock("arrivals")
            if tx.one(bool, "backup.holds_data"):
                raise FraudError(
                    f"This database holds data, which a restore would destroy. {_ELSEWHERE}"
                )
            if view := tx.maybe(str, "backup.views_from_outside"):
                raise FraudError(
                    f"The view {view} reads the schema fraud, and a restore would drop it. "
                    f"{_ELSEWHERE}"
                )
            tx.execute("backup.drop_schema")
        if not tx.one(bool, "backup.has_schema"):
            tx.execute("backup.create_schema")
    except InsufficientPrivilege:
        raise FraudError(
            "This database user may not create the schema fraud. Have an administrator make "
            "it, empty and owned by that user, and restore before running anything else."
        ) from None


def analyze(tx: Transaction) -> None:
    for statement in tx.all(str, "backup.analyze_statements"):
        tx.cursor.execute(statement)
