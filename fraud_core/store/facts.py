"""Small values that the database remembers about how its rows were read."""

from typing import Any

from psycopg2.extras import Json

from fraud_core.store.database import Transaction


def recall(tx: Transaction, name: str) -> Any:
    return tx.value("facts.get", name=name)


def remember(tx: Transaction, name: str, value: Any) -> None:
    tx.execute("facts.set", name=name, value=Json(value))
