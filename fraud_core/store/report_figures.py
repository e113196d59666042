"""What the report and the status show."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from fraud_core.store.database import Transaction


@dataclass(frozen=True)
class Figures:
    """The columns that all the savings views share."""

    transactions: int
    hindsight: int
    alerts: int
    overflow: int
    reviews: int
    expected_savings: Decimal
    modelled_savings: Decimal
    confirmed_savings: Decimal
    modelled_on_verdict_alone: Decimal
    confirmed_on_verdict_alone: Decimal
    review_cost: Decimal
    recovery_rate: Decimal
    costs_changed: bool
    frauds_caught: int
    frauds_missed: int
    frauds_confirmed: int
    loss_caught: Decimal
    precision: float | None
    recall: float | None
    cost_of_no_alerts: Decimal
    cost_of_all_alerts: Decimal
    is_covered: bool
    is_final: bool


@dataclass(frozen=True)
class DayFigures(Figures):
    business_day: date


@dataclass(frozen=True)
class ChartedDay(DayFigures):
    is_settled: bool  # mature, and covered by labels


@dataclass(frozen=True)
class WeekFigures(Figures):
    week: date


@dataclass(frozen=True)
class TotalFigures(Figures):
    first_day: date
    last_day: date
    days: int


@dataclass(frozen=True)
class Queue:
    alerts: int
    expected_saving: Decimal
    first_day: date | None


@dataclass(frozen=True)
class TopAlert:
    alert_id: str
    business_day: date
    amount: Decimal
    probability: float
    expected_saving: Decimal
    reasons: str
    # Its transaction's values in the user's own columns, which the reasons may quote.
    named_values: dict[str, str | float]


@dataclass(frozen=True)
class AtCapacity:
    capacity: int
    days: int
    expected_savings: Decimal
    modelled_savings: Decimal


@dataclass(frozen=True)
class LastSearch:
    run_id: int
    as_of: date
    reason: str | None


@dataclass(frozen=True)
class DriftHistory:
    feature: str
    severities: dict[str, float]  # by night, as an ISO date


@dataclass(frozen=True)
class RowCounts:
    rows_read: int
    rows_stored: int
    rows_duplicate: int
    rows_skipped: int
    rows_rejected: int


@dataclass(frozen=True)
class RecentFile(RowCounts):
    file_name: str
    status: str
    problem: str | None


@dataclass(frozen=True)
class FileTotals(RowCounts):
    files: int
    refused: int


def last_night(tx: Transaction) -> DayFigures | None:
    return tx.maybe(DayFigures, "report.last_night")


def days(tx: Transaction, maturity_days: int) -> list[ChartedDay]:
    return tx.all(ChartedDay, "report.days", maturity_days=maturity_days)


def weeks(tx: Transaction) -> list[WeekFigures]:
    return tx.all(WeekFigures, "report.weeks")


def total(tx: Transaction) -> TotalFigures | None:
    return tx.maybe(TotalFigures, "report.total")


def queue(tx: Transaction) -> Queue:
    return tx.one(Queue, "report.queue")


def top_alerts(tx: Transaction) -> list[TopAlert]:
    return tx.all(TopAlert, "report.top_alerts")


def capacity(tx: Transaction) -> list[AtCapacity]:
    return tx.all(AtCapacity, "report.capacity")


def last_search(tx: Transaction) -> LastSearch | None:
    return tx.maybe(LastSearch, "report.retraining")


def drift(tx: Transaction, night: date | None) -> list[DriftHistory]:
    return tx.all(DriftHistory, "report.drift", night=night)


def files(tx: Transaction) -> list[RecentFile]:
    return tx.all(RecentFile, "report.files")


def file_totals(tx: Transaction) -> FileTotals:
    return tx.one(FileTotals, "report.file_totals")
