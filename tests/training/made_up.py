"""Training sets whose truth is known, made without a database."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from fraud_core.features.spec import FeatureSpec
from fraud_core.models.provenance import Provenance
from fraud_core.models.recipe import Recipe
from fraud_core.settings import Settings
from fraud_core.training.dataset import Fold, TrainingSet
from fraud_core.training.search import Plan, Search, retrain
from fraud_core.training.trials import Trial

LOGISTIC = Recipe(model="logistic")
XGBOOST = Recipe(model="xgboost", params={"n_estimators": 30, "learning_rate": 0.2})
ONE_FEATURE = Recipe(model="logistic", selector="su", keep=1)


def settings(**sections):
    return Settings.model_validate({"columns": {"time": "t", "amount": "a"}} | sections)


def true_log_odds(features):
    return (1.5 * features["a"] + 1.5 * features["b"] - 4.5).to_numpy().astype(float)


def training_set(size=6000, folds=3, seed=0, gap=0):
    rng = np.random.default_rng(seed)
    features = pl.DataFrame({name: rng.normal(size=size).astype("f4") for name in "abc"})
    features = features.with_columns(kind=rng.choice(["web", "shop", "phone"], size))
    is_fraud = rng.logistic(size=size) < true_log_odds(features)
    times = pl.Series([datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(size)])
    rows = pl.DataFrame(
        {
            "transaction_id": np.arange(size).astype(str),
            "occurred_at": times,
            "business_day": times.dt.date(),
            "is_fraud": is_fraud,
            "by_verdict": np.zeros(size, bool),
            "loss": rng.lognormal(4, 0.5, size),
            "weight": np.ones(size),
            "card": rng.integers(size // 4, size=size),
        }
    ).with_columns(net_loss="loss")
    edges = np.linspace(0.4 * size, size, folds + 1).astype(int)
    splits = tuple(
        Fold(np.arange(start - gap), is_fraud[: start - gap], np.arange(start, end))
        for start, end in pairwise(edges)
    )
    provenance = Provenance(
        first_day=times[0].date(),
        last_day=times[-1].date(),
        last_instant=times[-1],
        mature_rows=size,
        frauds=is_fraud.sum(),
        rows=size,
        maturity_days=0,
        gap_days=0,
        fingerprint="f",
    )
    spec = FeatureSpec.of(settings())
    return TrainingSet(features, rows, splits, date(2026, 1, 1), spec, provenance)


def relabelled(data, is_fraud):
    folds = tuple(replace(fold, train_is_fraud=is_fraud[fold.train]) for fold in data.folds)
    return replace(data, rows=data.rows.with_columns(is_fraud=is_fraud), folds=folds)


def search_of(data, **sections):
    return Search(data, Plan.of(settings(**sections), [LOGISTIC], None))


def validation_of(data, **sections):
    return search_of(data, **sections).validation


def conclusion(data, recipes, champion=None, **sections):
    return retrain(data, settings(**sections), champion, recipes)[0]


def champion_of(data, recipe=LOGISTIC, seen_rows=1000, is_current=False):
    """Trained on all of the data, but on record as having seen only its first rows."""
    champion = retrain(data, settings(), None, [recipe])[1]
    earlier = {"last_instant": data.rows["occurred_at"][seen_rows - 1]}
    earlier |= {} if is_current else {"basis": "older rows"}
    return replace(champion, provenance=champion.provenance.model_copy(update=earlier))


def trial_with_noise(validation, recipe, noise, seed=0):
    """A finished trial whose scores are the truth, blurred by so much."""
    truth = true_log_odds(validation.data.features)
    raw = truth + np.random.default_rng(100 + seed).normal(0, noise, len(truth))
    return Trial(recipe, "done", metrics=validation.metrics(validation.forecast(raw)), raw=raw)
