"""What monitoring reads, and what it records."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from fraud_core.monitoring.checks import Check
from fraud_core.monitoring.evidence import (
    Arrivals,
    FeatureDrift,
    InService,
    JudgedDay,
    LastRun,
    StoredDay,
    TroubledFile,
)
from fraud_core.store.database import Transaction

if TYPE_CHECKING:
    from fraud_core.monitoring.drift import Shift

# Findings this many nights apart, or fewer, belong to one episode.
EPISODE_GAP = 7


@dataclass(frozen=True)
class MonitoringProgress:
    night: date | None  # the last one monitored
    maturity_days: int
    learned_through: date | None


@dataclass(frozen=True)
class NewDay:
    business_day: date
    parts: int
    model_id: str
    has_samples: bool


@dataclass(frozen=True)
class PartSample:
    transactions: int
    sample: bytes


@dataclass(frozen=True)
class ModelFeatures:
    feature_spec: dict[str, Any]
    importance: dict[str, float]
    first_day: date | None  # of its training rows


@dataclass(frozen=True)
class ModelProfile:
    baseline: dict[str, Any]
    curves: dict[str, Any]


@dataclass(frozen=True)
class _Acknowledgement:
    name: str
    subject: str


def progress(tx: Transaction, delay_days: int) -> MonitoringProgress:
    return tx.one(MonitoringProgress, "monitoring.progress", delay_days=delay_days)


def new_days(tx: Transaction) -> list[NewDay]:
    return tx.all(NewDay, "monitoring.new_days")


def save_day(tx: Transaction, day: NewDay) -> None:
    tx.execute("monitoring.save_day", day=day.business_day, parts=day.parts)


def samples(tx: Transaction, day: date, model_id: str) -> list[PartSample]:
    return tx.all(PartSample, "monitoring.samples", day=day, model_id=model_id)


def drop_samples(tx: Transaction, through: date) -> None:
    tx.execute("monitoring.drop_old_samples", through=through)


def model_features(tx: Transaction, model_id: str) -> ModelFeatures:
    return tx.one(ModelFeatures, "monitoring.model_features", model_id=model_id)


def model_sample(tx: Transaction, model_id: str) -> bytes | None:
    return tx.maybe(bytes, "monitoring.model_sample", model_id=model_id)


def profile(tx: Transaction, model_id: str) -> ModelProfile | None:
    return tx.maybe(ModelProfile, "monitoring.profile", model_id=model_id)


def save_profile(tx: Transaction, model_id: str, profile: ModelProfile) -> None:
    tx.execute("monitoring.save_profile", model_id=model_id, **vars(profile))


def drift(tx: Transaction, night: date) -> list[FeatureDrift]:
    """Worst first."""
    return tx.all(FeatureDrift, "monitoring.drift", night=night)


def save_drift(tx: Transaction, day: date, model_id: str, shifts: Sequence["Shift"]) -> None:
    tx.execute(
        "monitoring.save_drift",
        day=day,
        model_id=model_id,
        shifts=_as_json(shifts),
        episode_gap=EPISODE_GAP,
    )


def judged_days(tx: Transaction) -> list[JudgedDay]:
    return tx.all(JudgedDay, "monitoring.ledger")


def decay_since(tx: Transaction, night: date) -> date | None:
    return tx.maybe(date, "monitoring.decay_since", night=night, episode_gap=EPISODE_GAP)


def stored_days(tx: Transaction) -> list[StoredDay]:
    return tx.all(StoredDay, "monitoring.stored_days")


def champion(tx: Transaction) -> InService | None:
    return tx.maybe(InService, "monitoring.champion")


def last_retraining_as_of(tx: Transaction) -> date | None:
    return tx.maybe(date, "monitoring.last_retraining")


def troubled_files(tx: Transaction, runs: int) -> list[TroubledFile]:
    return tx.all(TroubledFile, "monitoring.troubled_files", runs=runs)


def arrivals(tx: Transaction) -> Arrivals:
    return tx.one(Arrivals, "monitoring.arrivals")


def save_checks(tx: Transaction, night: date, checks: Sequence[Check]) -> None:
    tx.execute("monitoring.save_checks", night=night, checks=_as_json(checks))


def acknowledged(tx: Transaction) -> set[tuple[str, str]]:
    return {(row.name, row.subject) for row in tx.all(_Acknowledgement, "monitoring.acknowledged")}


def acknowledge(tx: Transaction, check: Check) -> None:
    tx.execute("monitoring.acknowledge", name=check.name, subjects=list(check.subjects))


def claim_retraining(tx: Transaction, night: date, run: str, reason: str, gap_days: int) -> None:
    tx.execute(
        "monitoring.claim_retraining", night=night, run=run, reason=reason, gap_days=gap_days
    )


def has_claimed(tx: Transaction, run: str) -> bool:
    return tx.one(bool, "monitoring.has_claimed", run=run)


def last_runs(tx: Transaction) -> list[LastRun]:
    return tx.all(LastRun, "monitoring.last_runs")


def save_last_run(tx: Transaction, run: LastRun) -> None:
    tx.execute("monitoring.save_last_run", **vars(run))


def _as_json(records: Sequence["Check | Shift"]) -> str:
    return json.dumps([asdict(record) for record in records], default=str)
