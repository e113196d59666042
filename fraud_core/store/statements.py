"""Closed months, and the adjustments that keep them level with the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from fraud_core.settings.money import Per
from fraud_core.store import registry
from fraud_core.store.database import Transaction

Step = Literal["loading", "scoring", "retraction"]
Figures = dict[str, Decimal]  # by their names in `fraud.savings_by_month`


@dataclass(frozen=True)
class Closing:
    """A row of `fraud.statements`."""

    month: date
    closed_by: str
    closed_at: datetime
    note: str | None
    last_night: date
    reports_through: date | None
    covered_days: int
    is_final: bool
    open_alerts: int
    sums: list[Decimal]


@dataclass(frozen=True)
class AssumedCosts:
    month: date
    first_day: date
    last_day: date
    review_cost: Decimal
    recovery_rate: Decimal
    fraud_fee: Decimal
    per: Per


@dataclass(frozen=True)
class Adjustment:
    adjustment_id: int | None  # None until it is booked
    month: date
    business_day: date
    cause: str
    batch_id: int | None
    file_name: str | None
    booked_at: datetime | None
    verdicts: int
    sums: list[Decimal]


@dataclass(frozen=True)
class Statement:
    closing: Closing
    costs: list[AssumedCosts]
    adjustments: list[Adjustment]
    names: list[str]  # of the figures in each `sums`

    def total(self, entries: Iterable[Closing | Adjustment]) -> Figures:
        rows = [entry.sums for entry in entries]
        return {
            name: sum((row[place] for row in rows), Decimal(0))
            for place, name in enumerate(self.names)
        }

    @property
    def as_closed(self) -> Figures:
        return self.total([self.closing])

    @property
    def by_cause(self) -> dict[str, Figures]:
        causes = dict.fromkeys(each.cause for each in self.adjustments)
        return {c: self.total(a for a in self.adjustments if a.cause == c) for c in causes}

    @property
    def now(self) -> Figures:
        return self.total([self.closing, *self.adjustments])


def read(tx: Transaction) -> list[Statement]:
    """Oldest first. `tx` must be a snapshot."""
    names, costs = tx.all(str, "statements.figures"), tx.all(AssumedCosts, "statements.costs")
    adjustments = tx.all(Adjustment, "statements.adjustments")
    return [
        Statement(
            closing,
            [each for each in costs if each.month == closing.month],
            [each for each in adjustments if each.month == closing.month],
            names,
        )
        for closing in tx.all(Closing, "statements.statements")
    ]


def lock(tx: Transaction) -> None:
    """Take it after any other. No reviewer ever does."""
    tx.execute("statements.wait_for_columns")
    tx.lock("statements")


def closed_months(tx: Transaction) -> list[date]:
    return tx.all(date, "statements.months")


def count_unscored(tx: Transaction, month: date, last_day: date) -> int:
    return tx.one(int, "statements.unscored", month=month, last_day=last_day)


def close(tx: Transaction, month: date, last_day: date, note: str | None) -> bool:
    """Returns whether the month has a scored day. The caller holds the `lock`."""
    who = {"user": registry.system_user(), "note": note}
    return tx.execute("statements.close", month=month, last_day=last_day, **who) > 0


def book(tx: Transaction, step: Step | None = None, batch_id: int | None = None) -> None:
    """Store how closed months have changed, as the doing of the step that `tx` is finishing.

    Before such a step, book with none in a transaction of its own, so that what reviewers have
    changed since the last one is not put down to it.
    """
    lock(tx)
    if closed_months(tx):
        tx.execute("statements.book", step=step, batch_id=batch_id)
