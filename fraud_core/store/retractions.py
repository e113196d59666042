"""Taking a file out of the store, and undoing the nights that knew it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import polars as pl

from fraud_core.store import bulk, files, parts, registry
from fraud_core.store.database import Transaction
from fraud_core.store.labels import REPORT
from fraud_core.store.nights import Night
from fraud_core.timeline.clock import Cutoff


@dataclass(frozen=True)
class Reach:
    """What rests on a file."""

    transactions: int
    labels: int
    amendments: int
    alerts: int
    reviews: int
    days: list[date]  # of the transactions that it brought, labelled or amended
    own_days: list[date]  # of those that it brought
    days_to_rescore: list[date]


@dataclass(frozen=True)
class Money:
    alerts: int
    expected_savings: Decimal
    modelled_savings: Decimal
    confirmed_savings: Decimal


@dataclass(frozen=True)
class Amended:
    transaction_id: str
    business_day: date | None
    batch_id: int
    kind: str


@dataclass(frozen=True)
class _LaterFile:
    batch_id: int
    feed: str
    duplicates: bytes | None


@dataclass(frozen=True)
class LaterReports:
    batch_id: int
    feed: str
    affected: pl.DataFrame  # its reports of the retracted file's transactions
    other_duplicates: pl.DataFrame


def reach(tx: Transaction, batch_id: int) -> Reach:
    return tx.one(Reach, "retraction.reach", batch_id=batch_id)


def money(tx: Transaction) -> Money:
    return tx.maybe(Money, "retraction.money") or Money(0, Decimal(), Decimal(), Decimal())


def mark(tx: Transaction, batch_id: int, note: str | None, model_ids: list[str]) -> None:
    """Record who took it back, and flag the models that learned from it."""
    tx.execute("retraction.mark", batch_id=batch_id, note=note, user=registry.system_user())
    tx.execute("retraction.flag_models", batch_id=batch_id, model_ids=model_ids)


def remove_changes(tx: Transaction, batch_id: int, part_ids: list[int]) -> list[Amended]:
    """Its amendments and label column, and those that later files brought for these parts."""
    return tx.all(Amended, "retraction.remove_changes", batch_id=batch_id, part_ids=part_ids)


def remove_parts(tx: Transaction, batch_id: int, part_ids: list[int], days: list[date]) -> None:
    chosen = {"batch_id": batch_id, "part_ids": part_ids, "days": days}
    tx.execute("retraction.remove_parts", **chosen, last_part_id=parts.last_id(tx))


def redate_later_files(tx: Transaction, batch_id: int, days: list[date]) -> None:
    """Once the rows of later files have taken the place of its own, which were of these days."""
    tx.execute("retraction.redate_later_files", batch_id=batch_id, days=days)


def remove_reports(tx: Transaction, batch_id: int) -> list[LaterReports]:
    """Returns what later files said of the same transactions, which is to be added again."""
    schema = {"batch_id": pl.Int64, "line": pl.Int64, "transaction_id": pl.String}
    schema |= {"is_fraud": pl.Boolean, "reported_at": pl.Int64}
    gone = bulk.copy_out(tx, "retraction.remove_reports", schema, batch_id=batch_id)
    gone = gone.with_columns(pl.col("reported_at").cast(pl.Datetime("us", "UTC")))
    is_affected = pl.col("transaction_id").is_in(gone["transaction_id"].implode())
    found = []
    for file in tx.all(_LaterFile, "retraction.later_label_files", batch_id=batch_id):
        stored = gone.filter(batch_id=file.batch_id).select(REPORT)
        duplicates = bulk.from_blob(file.duplicates) if file.duplicates else stored.clear()
        affected = pl.concat([duplicates.filter(is_affected), stored], how="vertical_relaxed")
        if len(affected):
            affected = affected.with_columns(line=pl.int_range(pl.len()))
            others = duplicates.filter(~is_affected)
            found.append(LaterReports(file.batch_id, file.feed, affected, others))
            recount(tx, file.batch_id, -len(stored))
    return found


def recount(tx: Transaction, batch_id: int, stored: int, rejected: int = 0) -> None:
    """So many more of a file's duplicates are now stored, and so many rejected."""
    tx.execute("retraction.recount", batch_id=batch_id, stored=stored, rejected=rejected)


def replace_rejects(tx: Transaction, batch_id: int, lines: pl.Series, rejects: pl.DataFrame) -> int:
    """For lines that were loaded again. Returns how many more are rejected than were."""
    before = tx.execute("retraction.forget_rejects", batch_id=batch_id, lines=lines.to_list())
    files.add_rejects(tx, batch_id, rejects)
    return len(rejects) - before


def unscore(tx: Transaction, first: Night, known: Cutoff, usable_models: list[str]) -> None:
    tx.execute(
        "retraction.unscore",
        night_id=first.night_id,
        after_batch=known.batch_id,
        usable_models=usable_models,
    )


def reopen_alerts(tx: Transaction, days: Iterable[date]) -> None:
    tx.execute("retraction.reopen_alerts", days=list(days))


def forget_figures(tx: Transaction, days: Iterable[date]) -> None:
    """The ledger's days that are left empty, and monitoring's view of those that have changed."""
    tx.execute("retraction.forget_empty_days")
    tx.lock("monitoring")
    tx.execute("retraction.forget_monitoring", days=list(days))
