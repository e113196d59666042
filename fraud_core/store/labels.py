"""Appending labels, and reading them back."""

from datetime import UTC, date, datetime
from typing import Any

import polars as pl

from fraud_core.store import bulk
from fraud_core.store.database import Transaction

# With fewer of its labels naming a stored transaction, a file probably has the wrong key column.
ENOUGH_MATCHED = 0.2
# Before every report and verdict, so that a label column overrides none of them.
BEFORE_ALL = datetime(1, 1, 1, tzinfo=UTC)


def add_from_column(
    tx: Transaction, frauds: pl.DataFrame, batch_id: int, first_night: date | None
) -> None:
    """`frauds` has transaction_id, row_id and business_day."""
    labels = frauds.with_columns(
        is_fraud=True,
        source=pl.lit("column"),
        batch_id=pl.lit(batch_id, pl.Int64),
        first_night=pl.lit(first_night, pl.Date),
        effective_at=BEFORE_ALL,
    )
    bulk.copy_in(tx, "fraud.labels", labels)


def not_yet_from_column(tx: Transaction, frauds: pl.DataFrame) -> pl.DataFrame:
    stored = tx.rows("labels.from_column", transaction_ids=frauds["transaction_id"].to_list())
    return frauds.filter(~pl.col("transaction_id").is_in([row[0] for row in stored]))


def business_days(tx: Transaction, ids: pl.Series) -> pl.Series:
    """Each transaction's day, or null if it is not stored."""
    rows = tx.rows("labels.business_days", transaction_ids=ids.to_list())
    return pl.Series([row.business_day for row in rows], dtype=pl.Date)


def add_reports(
    tx: Transaction, reports: pl.DataFrame, batch_id: int, seen_before: bool
) -> tuple[Any, Any]:
    """Append a label file's new reports. Returns what was added, and what the file matched."""
    same_report = ["transaction_id", "is_fraud", "reported_at"]
    distinct = reports.unique(same_report, keep="last", maintain_order=True)
    tx.execute("labels.stage")
    bulk.copy_in(tx, "incoming_labels", distinct.select("line", *same_report))
    added = tx.row("labels.add_reports", batch_id=batch_id, seen_before=seen_before)
    return added, tx.row("labels.matches")


def match_early_labels(tx: Transaction) -> None:
    tx.execute("labels.match_early_labels", enough=ENOUGH_MATCHED)


def between(tx: Transaction, first_day: date, last_day: date) -> pl.DataFrame:
    schema = {
        "row_id": pl.Int64,
        "business_day": pl.Date,
        "is_fraud": pl.Boolean,
        "from_column": pl.Boolean,
        "reported_day": pl.Date,
        "first_night": pl.Date,
        "rank": pl.Int32,
        "is_verdict": pl.Boolean,
    }
    return bulk.copy_out(tx, "labels.between", schema, first_day=first_day, last_day=last_day)
