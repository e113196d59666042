"""Which spelling of an id is stored. None may be in a statement, which the server could log."""

from datetime import date

import polars as pl

from fraud_core.store import bulk
from fraud_core.store.database import Transaction


def stored_among(tx: Transaction, ids: pl.Series) -> pl.Series:
    """Those that name a transaction, stored or erased."""
    if ids.is_empty():
        return ids
    tx.execute("id_spellings.stage")
    bulk.copy_in(tx, "id_spellings", ids.unique().to_frame("transaction_id"))
    stored = bulk.copy_out(tx, "id_spellings.stored", {"transaction_id": pl.String})
    tx.execute("id_spellings.unstage")
    return stored.to_series()


def stored_days(tx: Transaction, days: list[date]) -> list[date]:
    return tx.all(date, "id_spellings.stored_days", days=days)


def waiting_labels(tx: Transaction) -> pl.DataFrame:
    """The labels whose transaction has not arrived."""
    schema = {"transaction_id": pl.String, "label_id": pl.Int64}
    return bulk.copy_out(tx, "id_spellings.waiting_labels", schema)


def rename_labels(tx: Transaction, label_ids: list[int], ids: list[str]) -> None:
    tx.execute("id_spellings.rename_labels", label_ids=label_ids, ids=ids)
