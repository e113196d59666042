"""Single values that the database remembers."""

from datetime import date
from typing import Literal

from fraud_core.store.database import Transaction

Name = Literal["card_key", "card_key_source", "kept_from"]


def recall(tx: Transaction, name: Name) -> str | None:
    return tx.maybe(str, "facts.get", name=name)


def remember(tx: Transaction, name: Name, value: str) -> None:
    tx.execute("facts.set", name=name, value=value)


def kept_from(tx: Transaction) -> date:
    """The first day whose rows retention has not removed."""
    day = recall(tx, "kept_from")
    return date.fromisoformat(day) if day else date.min
