"""How far each query has been read."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from fraud_core.store.database import Transaction


@dataclass(frozen=True)
class StoredWindow:
    start: date | None
    columns: Sequence[str]
    seen: bytes


def get(tx: Transaction, name: str) -> StoredWindow | None:
    return tx.maybe(StoredWindow, "query_windows.get", name=name)


def save(tx: Transaction, name: str, window: StoredWindow) -> None:
    columns = list(window.columns)
    tx.execute(
        "query_windows.save", name=name, start=window.start, columns=columns, seen=window.seen
    )
