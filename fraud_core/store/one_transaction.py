"""All that is stored about one transaction."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from fraud_core.store.database import Transaction


@dataclass(frozen=True)
class Scored:
    """The transaction as it stands now, with its score and the terms that it was decided under."""

    transaction_id: str
    occurred_at: datetime
    business_day: date
    card_id: str | None
    amount: Decimal
    approved: bool
    probability: float
    loss: float
    model_id: str | None  # None where rules decided alone
    override: str | None
    in_hindsight: bool
    night: date
    threshold: float | None
    review_cost: float
    recovery_rate: float
    fraud_fee: float
    others_recovery: float  # expected, of the other payments that the same review would cover


@dataclass(frozen=True)
class ItsAlert:
    status: str
    source: str
    reasons: str
    is_overflow: bool
    place: int | None
    capacity: int | None
    case_id: str
    case_status: str
    case_alerts: int


@dataclass(frozen=True)
class Happening:
    # After the reviewers' three come the two kinds of report, and the three of `fraud.amendments`.
    kind: Literal["verdict", "attempt", "block", "file", "column", "first", "version", "refund"]
    outcome: str | None
    day: date | None
    amount: Decimal | None
    source: str  # the reviewer, or the file
    note: str | None


@dataclass(frozen=True)
class InLedger:
    is_caught: bool
    is_missed: bool
    is_confirmed: bool


@dataclass(frozen=True)
class Removals:
    has_erasures: bool
    has_retractions: bool


def find(tx: Transaction, any_id: str) -> str | None:
    """The id under which a payment is stored, from its own or its capture's."""
    return tx.maybe(str, "one_transaction.find", id=any_id)


def is_erased(tx: Transaction, id: str) -> bool:
    return tx.one(bool, "one_transaction.is_erased", id=id)


def is_history(tx: Transaction, id: str) -> bool:
    return tx.one(bool, "one_transaction.is_history", id=id)


def scored(tx: Transaction, id: str) -> Scored | None:
    return tx.maybe(Scored, "one_transaction.scored", id=id)


def alert(tx: Transaction, id: str) -> ItsAlert | None:
    return tx.maybe(ItsAlert, "one_transaction.alert", id=id)


def events(tx: Transaction, id: str) -> list[Happening]:
    return tx.all(Happening, "one_transaction.events", id=id)


def in_ledger(tx: Transaction, of: Scored) -> InLedger | None:
    return tx.maybe(InLedger, "one_transaction.outcome", id=of.transaction_id, day=of.business_day)


def removals(tx: Transaction) -> Removals:
    """Whether anything has been taken out that past nights may have known."""
    return tx.one(Removals, "one_transaction.removals")
