"""The data's clock, as it is stored."""

from dataclasses import dataclass
from datetime import date

from fraud_core.store.database import Transaction


@dataclass(frozen=True)
class Days:
    first_day: date | None  # the first that was ever stored
    last_day: date | None  # the last stored, a provisional jump aside
    last_night: date | None  # the last scored, a provisional jump aside
    next_night: date | None


def days(tx: Transaction) -> Days:
    return tx.one(Days, "nights.days")
