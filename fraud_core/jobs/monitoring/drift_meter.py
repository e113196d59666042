"""Scored days' samples, measured against their model's validation rows."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache

import polars as pl

from fraud_core.features.spec import FeatureSpec
from fraud_core.monitoring.baseline import Baseline, learn_baseline
from fraud_core.monitoring.curves import model_curves
from fraud_core.monitoring.drift import WEEKEND_DAYS, Day, measure_drift
from fraud_core.monitoring.watched import watched_features
from fraud_core.store import bulk, health
from fraud_core.store.database import Transaction
from fraud_core.store.health import ModelProfile

# Small days are pooled, up to this many of them, until they make this many rows.
POOLED_DAYS, ENOUGH_ROWS = 7, 4000


def work_out_profile(tx: Transaction, model_id: str) -> ModelProfile | None:
    """None for a model that has no validation rows."""
    if (blob := health.model_sample(tx, model_id)) is None:
        return None
    model, sample = health.model_features(tx, model_id), bulk.from_blob(blob)
    first_day = sample["business_day"].sort()[0]
    history_days = (first_day - (model.first_day or first_day)).days
    watched = watched_features(FeatureSpec(**model.feature_spec), model.importance, history_days)
    baseline = learn_baseline(sample, [name for name in watched if name in sample])
    return ModelProfile(baseline.to_json(), model_curves(sample, model.importance))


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
        health.save_drift(self._tx, day, model_id, shifts)

    def _recent(self, last: date, model_id: str) -> Iterator[Day]:
        days = rows = 0
        for back in range(POOLED_DAYS):
            if day := self._day(last - timedelta(back), model_id):
                yield day
                days, rows = days + 1, rows + day.rows
            if days > WEEKEND_DAYS and rows >= ENOUGH_ROWS:
                return

    def _read_baseline(self, model_id: str) -> Baseline | None:
        profile = health.profile(self._tx, model_id)
        if profile is None and (profile := work_out_profile(self._tx, model_id)):
            health.save_profile(self._tx, model_id, profile)
        return Baseline.from_json(profile.baseline) if profile else None

    def _read_day(self, day: date, model_id: str) -> Day | None:
        parts = health.samples(self._tx, day, model_id)
        samples = [(bulk.from_blob(part.sample), part.transactions) for part in parts]
        samples = [(sample, size) for sample, size in samples if len(sample)]
        baseline = self._baseline(model_id)
        if not samples or baseline is None:
            return None
        # The same share of every part, or a small late file would count as much as the main one.
        share = min(len(sample) / size for sample, size in samples)
        rows = pl.concat(sample.sample(round(share * size), seed=0) for sample, size in samples)
        return Day(day, len(rows), baseline.observe(rows))
