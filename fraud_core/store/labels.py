"""Appending labels, and reading them back."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.store.files import RECENT_FILES, Batch
from fraud_core.timeline.arrivals import LabelFile
from fraud_core.timeline.clock import Cutoff
from fraud_core.timeline.maturity import Lag

# With fewer of its labels naming a stored transaction, a file probably has the wrong key column.
ENOUGH_MATCHED = 0.2
# Before every report, so that a label column overrides none of them.
BEFORE_ALL = datetime(1, 1, 1, tzinfo=UTC)
REPORT = ("line", "transaction_id", "is_fraud", "reported_at")
DAYS_FOR_A_USUAL_RATE = 60


@dataclass(frozen=True)
class FileRecord:
    """What is stored of a label file besides its labels."""

    batch_id: int
    feed: str
    copy_of: int | None
    first_report: date | None
    last_report: date | None
    stated_from: date | None
    stated_through: date | None
    reversals: int


def add_from_column(tx: Transaction, frauds: pl.DataFrame, batch: Batch) -> None:
    """`frauds` has transaction_id, row_id and business_day."""
    labels = frauds.with_columns(
        is_fraud=True,
        source=pl.lit("column"),
        batch_id=pl.lit(batch.batch_id, pl.Int64),
        first_night=pl.lit(batch.first_night, pl.Date),
        effective_at=BEFORE_ALL,
        loaded_at=batch.loaded_at.astimezone(UTC),
    )
    bulk.copy_in(tx, "fraud.labels", labels)


def not_yet_from_column(tx: Transaction, frauds: pl.DataFrame) -> pl.DataFrame:
    stored = tx.all(str, "labels.from_column", transaction_ids=frauds["transaction_id"].to_list())
    return frauds.filter(~pl.col("transaction_id").is_in(stored))


def business_days(tx: Transaction, ids: pl.Series) -> pl.Series:
    """Each transaction's day, or null if it is not stored."""
    days = tx.all(date, "labels.business_days", transaction_ids=ids.to_list())
    return pl.Series(days, dtype=pl.Date)


def add_reports(
    tx: Transaction, reports: pl.DataFrame, batch: Batch, feed: str, is_copy: bool = False
) -> pl.DataFrame:
    """Append those that are new. A copy of an old file adds none, so it undoes no reversal.

    Returns the last word on each transaction and date, with its business_day, is_new and
    was_fraud: what the transaction's reports said before.
    """
    reports = reports.select(REPORT).sort("line")
    reports = reports.unique(["transaction_id", "reported_at"], keep="last", maintain_order=True)
    tx.execute("labels.stage")
    bulk.copy_in(tx, "incoming_labels", reports)
    tx.execute("labels.look_up", feed=feed, is_history=batch.is_history, is_copy=is_copy)
    tx.execute("labels.add_reports", feed=feed, batch_id=batch.batch_id)
    schema = {"line": pl.Int64, "business_day": pl.Date}
    schema |= {"was_fraud": pl.Boolean, "is_new": pl.Boolean}
    return reports.hstack(bulk.copy_out(tx, "labels.staged", schema).drop("line"))


def add_file(tx: Transaction, file: FileRecord) -> None:
    tx.execute("labels.add_file", **vars(file))


def describe_file(tx: Transaction, batch_id: int, duplicates: pl.DataFrame) -> None:
    """Count its reports by day, and keep those that added nothing."""
    blob = bulk.to_blob(duplicates.select(REPORT)) if len(duplicates) else None
    tx.execute("labels.save_duplicates", batch_id=batch_id, duplicates=blob)
    tx.execute("labels.count_reports", batch_ids=[batch_id])


def match_early_labels(tx: Transaction) -> None:
    if batch_ids := tx.all(int, "labels.match_early_labels"):
        tx.execute("labels.count_reports", batch_ids=batch_ids)
        tx.execute("labels.clear_unmatched", enough=ENOUGH_MATCHED)


def usual_fraud_rate(tx: Transaction) -> float | None:
    return tx.maybe(float, "labels.usual_rate", days=DAYS_FOR_A_USUAL_RATE)


def recent_reversals(tx: Transaction, feed: str) -> list[int]:
    return tx.all(int, "labels.recent_reversals", feed=feed, count=RECENT_FILES)


def between(
    tx: Transaction, first_day: date, last_day: date, cutoff: Cutoff | None = None
) -> pl.DataFrame:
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
    known = vars(cutoff) if cutoff else {"batch_id": None, "label_id": None}
    days = {"first_day": first_day, "last_day": last_day}
    return bulk.copy_out(tx, "labels.between", schema, **days, **known)


def files(tx: Transaction, cutoff: Cutoff | None = None) -> list[LabelFile]:
    return tx.all(LabelFile, "labels.files", batch_id=cutoff and cutoff.batch_id)


def lags(tx: Transaction, night: date, arrived_by: date) -> list[Lag]:
    return tx.all(Lag, "labels.lags", night=night, arrived_by=arrived_by)
