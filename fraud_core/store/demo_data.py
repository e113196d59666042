"""What the demo asks of its database."""

from dataclasses import dataclass

from fraud_core.store import migrate
from fraud_core.store.database import Transaction


@dataclass(frozen=True)
class OpenAlert:
    alert_id: str
    transaction_id: str


def holds_other_data(tx: Transaction) -> bool:
    """Works on a database that has not been migrated."""
    return tx.one(bool, "demo.has_other_tables") or (
        migrate.is_installed(tx) and tx.one(bool, "demo.has_other_files")
    )


def open_alerts(tx: Transaction) -> list[OpenAlert]:
    return tx.all(OpenAlert, "demo.queue")


def resolve(tx: Transaction, verdicts: dict[str, str]) -> None:
    tx.execute("demo.resolve", alert_ids=list(verdicts), verdicts=list(verdicts.values()))
