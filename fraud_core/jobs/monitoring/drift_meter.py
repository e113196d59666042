"""Scored days' samples, measured against their model's validation rows."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from functools import cache
from typing import Any

import polars as pl

from fraud_core.features.catalogue import describe
from fraud_core.jobs.monitoring.assessment import EPISODE_GAP
from fraud_core.monitoring.baseline import Baseline, learn_baseline
from fraud_core.monitoring.curves import model_curves
from fraud_core.monitoring.drift import WEEKEND_DAYS, Day, measure_drift
from fraud_core.store import bulk
from fraud_core.store.database import Transaction

# Small days are pooled, up to this many of them, until they make this many rows.
POOLED_DAYS, ENOUGH_ROWS = 7, 4000


@dataclass(frozen=True)
class Profile:
    baseline: dict[str, Any]
    curves: dict[str, Any]


def model_profile(tx: Transaction, model_id: str) -> Profile | None:
    """Worked out on first use. None for a model that has no validation rows."""
    if stored := tx.row("monitoring.profile", model_id=model_id):
        return Profile(*stored)
    model = tx.row("monitoring.model_sample", model_id=model_id)
    if model is None:
        return None
    sample = bulk.from_blob(model.sample)
    catalogue = describe(model.feature_spec)
    watched = [name for name in sample.columns if name in catalogue and catalogue[name].drifts]
    profile = Profile(
        learn_baseline(sample, watched).to_json(), model_curves(sample, model.importance or {})
    )
    as_text = {name: json.dumps(value) for name, value in vars(profile).items()}
    tx.execute("monitoring.save_profile", model_id=model_id, **as_text)
    return profile


class DriftMeter:
    """Reads each model and each day once, however many nights a catch-up has."""

    def __init__(self, tx: Transaction, threshold: float) -> None:
        self._tx, self._threshold = tx, threshold
        self._baseline = cache(self._read_baseline)
        self._day = cache(self._read_day)

    def measure(self, day: date, model_id: str) -> None:
        baseline = self._baseline(model_id)
        if baseline is None or self._day(day, model_id) is None:
            return
        shifts = measure_drift(baseline, list(self._recent(day, model_id)), self._threshold)
        self._tx.execute(
            "monitoring.save_drift",
            day=day,
            model_id=model_id,
            shifts=json.dumps([asdict(shift) for shift in shifts], default=str),
            episode_gap=EPISODE_GAP,
        )

    def _recent(self, last: date, model_id: str) -> Iterator[Day]:
        days = rows = 0
        for back in range(POOLED_DAYS):
            if day := self._day(last - timedelta(back), model_id):
                yield day
                days, rows = days + 1, rows + day.rows
            if days > WEEKEND_DAYS and rows >= ENOUGH_ROWS:
                return

    def _read_baseline(self, model_id: str) -> Baseline | None:
        profile = model_profile(self._tx, model_id)
        return Baseline.from_json(profile.baseline) if profile else None

    def _read_day(self, day: date, model_id: str) -> Day | None:
        parts = self._tx.rows("monitoring.samples", day=day, model_id=model_id)
        samples = [(bulk.from_blob(part.sample), part.transactions) for part in parts]
        samples = [(sample, size) for sample, size in samples if len(sample)]
        baseline = self._baseline(model_id)
        if not samples or baseline is None:
            return None
        # The same share of every part, or a small late file would count as much as the main one.
        share = min(len(sample) / size for sample, size in samples)
        rows = pl.concat(sample.sample(round(share * size), seed=0) for sample, size in samples)
        return Day(day, len(rows), baseline.observe(rows))
