"""Nights and days, as the timeline has judged them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from fraud_core.store import facts
from fraud_core.store.database import Transaction
from fraud_core.timeline.clock import Clock, Cutoff

BEFORE_ALL = Cutoff(batch_id=0, label_id=0)


@dataclass(frozen=True)
class Days:
    first_day: date | None  # the first that was ever stored
    last_day: date | None  # the last stored, a provisional jump aside
    last_night: date | None  # the last scored, a provisional jump aside
    latest_night: date | None  # the last scored, with a provisional jump
    next_night: date | None


@dataclass(frozen=True)
class Night:
    """A row of `fraud.nights`."""

    night_id: int
    night: date
    provisional: list[date]
    batch_id: int
    label_id: int

    @property
    def clock(self) -> Clock:
        return Clock(self.night, self.provisional)

    @property
    def cutoff(self) -> Cutoff:
        return Cutoff(self.batch_id, self.label_id)


def days(tx: Transaction) -> Days:
    return tx.one(Days, "nights.days")


def last(tx: Transaction) -> Night | None:
    return tx.maybe(Night, "nights.last")


def position(tx: Transaction) -> tuple[Clock, Cutoff]:
    """Where the last night left the clock, and what it knew."""
    night = last(tx)
    return (night.clock, night.cutoff) if night else (Clock(), BEFORE_ALL)


def cutoff_now(tx: Transaction) -> Cutoff:
    return tx.one(Cutoff, "nights.cutoff_now")


def add(tx: Transaction, clock: Clock, cutoff: Cutoff) -> None:
    tx.execute("nights.add", night=clock.night, provisional=list(clock.provisional), **vars(cutoff))


def take_back(tx: Transaction, batch_id: int) -> list[Night]:
    """Remove the nights that knew this file, and return them, oldest first."""
    return tx.all(Night, "nights.take_back", batch_id=batch_id)


def date_arrivals(
    tx: Transaction, after: Cutoff, through: Cutoff, first_night: date | None, clock: Clock
) -> None:
    """Record the first night to know what came between two cut-offs, with the clock after it."""
    span = {"after_batch": after.batch_id, "after_label": after.label_id, **vars(through)}
    tx.execute("nights.date_arrivals", night=first_night, **span)
    if first_night and (latest := max(clock.provisional, default=clock.night)):
        working_day = latest + timedelta(1)
        tx.execute("nights.date_verdicts", night=first_night, working_day=working_day, **span)


def save_days(tx: Transaction, are_covered: Mapping[date, bool], last_day: date | None) -> None:
    tx.execute(
        "nights.save_days",
        days=list(are_covered),
        are_ahead=[day > (last_day or day) for day in are_covered],
        are_covered=list(are_covered.values()),
        kept_from=facts.kept_from(tx),
    )
