"""Finding, claiming and deciding cases, as a reviewer's own login does."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from fraud_core.store.database import Transaction

Context = dict[str, str | float]
COUNT_UP_TO = 1000  # open cases. Counting a million would slow every look at the queue


@dataclass(frozen=True)
class Case:
    case_id: str
    card_id: str | None
    business_day: date
    expected_saving: Decimal
    status: str
    source: str
    alerts: int
    amount: Decimal
    probability: Decimal | None
    age_days: int
    claimed_by: str | None
    claimed_until: datetime | None
    back_at: datetime | None

    @property
    def is_open(self) -> bool:
        return self.status in ("open", "not_reached")


@dataclass(frozen=True)
class Filters:
    source: str | None = None
    day: date | None = None
    least_amount: Decimal | None = None


@dataclass(frozen=True)
class Location:
    case_id: str | None
    card_id: str | None
    transaction_id: str | None


@dataclass(frozen=True)
class Progress:
    decided_by_you: int
    decided: int
    found_fraud: int
    still_open: int
    last_night: date | None

    @property
    def has_more_open(self) -> bool:
        return self.still_open >= COUNT_UP_TO


@dataclass(frozen=True)
class Block:
    card_id: str
    blocked_at: datetime
    blocked_by: str
    note: str | None
    context: Context | None


@dataclass(frozen=True)
class ReviewerFigures:
    reviewer: str
    cases_today: int
    cases: int
    days_worked: int
    not_reached: int
    called_fraud: int
    called_genuine: int
    chargebacks_foreseen: int
    chargebacks_missed: int

    @property
    def agreement(self) -> float | None:
        chargebacks = self.chargebacks_foreseen + self.chargebacks_missed
        return self.chargebacks_foreseen / chargebacks if chargebacks else None


def cases(tx: Transaction, name: str, filters: Filters, skip: int, take: int) -> list[Case]:
    return tx.all(Case, "casework.list", name=name, **vars(filters), skip=skip, take=take)


def search(tx: Transaction, words: str, take: int) -> list[Case]:
    return tx.all(Case, "casework.search", words=words, take=take)


def locate(tx: Transaction, any_id: str) -> Location | None:
    return tx.maybe(Location, "casework.locate", id=any_id)


def progress(tx: Transaction) -> Progress:
    return tx.one(Progress, "casework.progress", count_up_to=COUNT_UP_TO)


def held(tx: Transaction) -> str | None:
    return tx.maybe(str, "casework.held")


def held_or_next(tx: Transaction) -> str | None:
    return held(tx) or tx.maybe(str, "casework.claim_next")


def claim(tx: Transaction, case_id: str) -> None:
    tx.execute("casework.claim", case_id=case_id)


def release(tx: Transaction) -> None:
    tx.execute("casework.release")


def resolve(tx: Transaction, ids: Sequence[str], verdict: str, note: str | None) -> None:
    tx.execute("casework.resolve", ids=list(ids), verdict=verdict, note=note)


def not_reached(tx: Transaction, case_id: str, note: str | None, back_in: timedelta) -> None:
    tx.execute("casework.not_reached", case_id=case_id, note=note, back_in=back_in)


def set_block(tx: Transaction, card_id: str, is_blocked: bool, note: str | None) -> bool:
    """False if it was so already. The note is then not stored."""
    name = "casework.block" if is_blocked else "casework.unblock"
    return tx.one(bool, name, card_id=card_id, note=note)


def blocks(tx: Transaction, skip: int, take: int) -> list[Block]:
    return tx.all(Block, "casework.blocks", skip=skip, take=take)


def team(tx: Transaction, days: int) -> list[ReviewerFigures]:
    return tx.all(ReviewerFigures, "casework.team", days=days)
