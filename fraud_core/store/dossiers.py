"""All that a reviewer is shown of a case or a card."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from fraud_core.store.casework import Block, Case, Context
from fraud_core.store.database import Transaction

HISTORY_DAYS = 120  # long enough for most chargebacks to have come
ALL_DAYS = 100_000
MOST_PAYMENTS = 200


@dataclass(frozen=True)
class Payment:
    transaction_id: str
    occurred_at: datetime
    amount: Decimal
    probability: Decimal | None
    context: Context | None
    status: str | None  # its alert's, or else its verdict


@dataclass(frozen=True)
class Alert(Payment):
    alert_id: str
    source: str
    reasons: str
    reason_sizes: list[float] | None


@dataclass(frozen=True)
class PastPayment(Payment):
    approved: bool
    charged_back: bool


@dataclass(frozen=True)
class Event:
    kind: str  # fraud, genuine, not_reached, blocked or unblocked
    payments: int
    reviewer: str
    happened_at: datetime
    note: str | None


@dataclass(frozen=True)
class Dossier:
    case: Case | None
    card_id: str | None
    alerts: list[Alert]
    history: list[PastPayment]  # newest first, the alerted ones among them
    events: list[Event]
    block: Block | None

    @property
    def is_cut_short(self) -> bool:
        return len(self.history) == MOST_PAYMENTS


@dataclass(frozen=True)
class RelatedPayment:
    """One of the payments that share some columns' values, with the counts of them all."""

    shared: list[str]
    shared_values: list[str | None]
    since: date
    payments: int
    cards: int
    frauds: int
    transaction_id: str
    card_id: str | None
    occurred_at: datetime
    amount: Decimal
    approved: bool
    is_fraud: bool


def of_case(tx: Transaction, case_id: str) -> Dossier | None:
    case = tx.maybe(Case, "dossier.case", case_id=case_id)
    return _gather(tx, case, case.card_id) if case else None


def of_card(tx: Transaction, card_id: str, including: str | None = None) -> Dossier:
    """The payment `including` is in its history, however old it is."""
    return _gather(tx, None, card_id, including)


def related(tx: Transaction, case_id: str) -> list[RelatedPayment]:
    return tx.all(RelatedPayment, "dossier.related", case_id=case_id)


def _gather(
    tx: Transaction, case: Case | None, card_id: str | None, including: str | None = None
) -> Dossier:
    ids = {"case_id": case and case.case_id, "card_id": card_id}
    alerts = tx.all(Alert, "dossier.alerts", **ids) if case else []
    span = {"days": ALL_DAYS if including else HISTORY_DAYS, "take": MOST_PAYMENTS}
    return Dossier(
        case,
        card_id,
        alerts,
        history=tx.all(PastPayment, "dossier.history", **ids, **span, including=including),
        events=tx.all(Event, "dossier.events", **ids, alert_ids=[a.alert_id for a in alerts]),
        block=tx.maybe(Block, "dossier.block", **ids),
    )
