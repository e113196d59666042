"""What became of payments after they were first stored."""

from collections.abc import Iterable
from datetime import date

import polars as pl

from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.timeline.clock import Cutoff

PAYMENTS = {"transaction_id": pl.String, "row_id": pl.Int64, "business_day": pl.Date}


def add(tx: Transaction, changes: pl.DataFrame, batch_id: int) -> pl.DataFrame:
    """Store a file's changes, and apply them and any that waited for its payments.

    Returns the payments that changed, with the columns of `PAYMENTS`.
    """
    if len(changes):
        money = map(bulk.as_money, changes.select("amount", "original_amount"))
        rows = changes.with_columns(*money, batch_id=pl.lit(batch_id, pl.Int64))
        bulk.copy_in(tx, "fraud.amendments", rows)
        tx.execute("amendments.follow_captures")
        tx.execute("amendments.undo_failed_refunds")
    changed = bulk.copy_out(tx, "amendments.apply", PAYMENTS)
    show_latest(tx, changed["transaction_id"].to_list())
    return changed


def show_latest(tx: Transaction, transaction_ids: list[str]) -> None:
    """Give these rows of `fraud.transactions` their latest amount and status."""
    if transaction_ids:
        tx.execute("amendments.show_latest", ids=transaction_ids)


def later_versions(tx: Transaction, days: Iterable[date]) -> pl.DataFrame:
    """Of these days' payments, oldest first. `money` is the amount as the file gave it."""
    schema = {
        "transaction_id": pl.String,
        "money": pl.Float64,
        "approved": pl.Boolean,
        "is_reversed": pl.Boolean,
        "own_id": pl.String,
    }
    return bulk.copy_out(tx, "amendments.of_payments", schema, days=list(days))


def refunded(tx: Transaction, days: Iterable[date]) -> list[str]:
    return tx.all(str, "amendments.refunded", days=list(days))


def raised_rows(tx: Transaction, after: Cutoff, through: Cutoff) -> list[int]:
    """The rows whose amount was raised by a file that came between two cut-offs."""
    return tx.all(int, "amendments.raised", after_batch=after.batch_id, batch_id=through.batch_id)


def versions(tx: Transaction, days: Iterable[date], cutoff: Cutoff | None = None) -> pl.DataFrame:
    """These days' rows of `fraud.payment_versions`."""
    schema = {
        "row_id": pl.Int64,
        "step": pl.Int64,
        "known_from": pl.Date,
        "is_raised": pl.Boolean,
        "amount": pl.Float64,
        "approved": pl.Boolean,
        "refunded": pl.Float64,
        "is_cancelled": pl.Boolean,
    }
    chosen = {"days": list(days), "batch_id": cutoff and cutoff.batch_id}
    return bulk.copy_out(tx, "amendments.versions", schema, **chosen)
