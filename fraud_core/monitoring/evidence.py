"""What the checks are given to judge."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

Job = Literal["night", "scoring", "training", "webhook", "airflow"]


@dataclass(frozen=True)
class AsOf:
    """The night that is judged, and how far labels and retraining had come."""

    night: date
    maturity_days: int
    learned_through: date | None  # the last day that any finished retraining learned from

    @property
    def last_mature_day(self) -> date:
        return self.night - timedelta(self.maturity_days)

    def has_learned(self, day: date) -> bool:
        return self.learned_through is not None and day <= self.learned_through


@dataclass(frozen=True)
class FeatureDrift:
    """A row of `fraud.drift`."""

    feature: str
    severity: float
    condition: str
    expected: float
    observed: float
    since: date | None


@dataclass(frozen=True)
class JudgedDay:
    """A scored day's frauds, beside what the model expected. `squares` are of their losses."""

    business_day: date
    transactions: int
    alerts: int
    is_covered: bool
    frauds_caught: int
    frauds_missed: int
    loss_caught: float
    loss_missed: float
    squares_caught: float
    squares_missed: float
    expected_caught: float
    expected_missed: float
    expected_loss_caught: float
    expected_loss_missed: float
    expected_squares_caught: float
    expected_squares_missed: float


@dataclass(frozen=True)
class StoredDay:
    business_day: date
    is_covered: bool
    has_labels: bool = False  # a label column


@dataclass(frozen=True)
class InService:
    """The champion."""

    model_id: str
    name: str
    trained_as_of: date


@dataclass(frozen=True)
class TroubledFile:
    batch_id: int
    file_name: str
    refusal: str


@dataclass(frozen=True)
class FlaggedFile:
    batch_id: int
    file_name: str
    flags: list[str]


@dataclass(frozen=True)
class Arrivals:
    silent_hours: float | None
    waiting: int
    first_waiting_day: date | None
    waiting_hours: float


@dataclass(frozen=True)
class LastRun:
    job: Job
    ended_at: datetime
    failure: str | None
