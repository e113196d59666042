"""The default search against published rivals, on the same random splits of the ULB data.

    python -m benchmarks.ulb_splits paper      ten 80/20 splits, against tuned SMOTE + XGBoost
    python -m benchmarks.ulb_splits hoppner    5 x 2 folds, against empulse (pip install empulse)
    python -m benchmarks.ulb_splits sensitive  the same, with cost-sensitive XGBoost for the search

Each takes ten minutes or less. FRAUD_BENCHMARK_CACHE may name a folder for the rivals' results.
"""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
from joblib import Memory
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import scratch_workspace
from benchmarks.ulb import REVIEW, SETTINGS, figures, read_ulb, savings_ratio
from fraud_core.jobs.retraining.training_set import training_set
from fraud_core.models.recipe import Recipe
from fraud_core.settings import Settings
from fraud_core.training.dataset import Fold, TrainingSet
from fraud_core.training.search import retrain
from fraud_core.workspace import Workspace

cached = Memory(os.environ.get("FRAUD_BENCHMARK_CACHE"), verbose=0).cache
Results = Iterator[dict[str, dict[str, float]]]  # for each split, each contestant's figures


def as_training_set(rows: pl.DataFrame) -> tuple[TrainingSet, Settings]:
    """The product's features of these rows, in the same order."""
    with scratch_workspace(SETTINGS) as bench:
        sortable = rows.with_columns(pl.col("id").cast(pl.String).str.zfill(6))
        bench.fraud("ingest", "--history", bench.file("all.parquet", sortable))
        workspace = replace(Workspace.open(bench.folder), external_url=None)
        data = training_set(workspace)
    assert np.array_equal(data.rows["loss"], rows["Amount"])
    return data, workspace.settings


def ours(
    data: TrainingSet,
    settings: Settings,
    train: np.ndarray,
    test: np.ndarray,
    recipes: list[Recipe] | None = None,
) -> np.ndarray:
    """The search sees the training rows alone, and validates forward in time within them."""
    train = np.sort(train)
    folds = []
    for fold in data.folds:
        learns = np.isin(fold.train, train)
        positions = train.searchsorted(fold.train[learns])
        validate = np.flatnonzero(np.isin(train, fold.validate))
        folds.append(Fold(positions, fold.train_is_fraud[learns], validate))
    seen = replace(data, features=data.features[train], rows=data.rows[train], folds=tuple(folds))
    model = retrain(seen, settings, champion=None, recipes=recipes)[0].winner.model
    print(f"  chose {model.recipe.name}", flush=True)
    return model.bundle.probability(data.features[test], data.rows["loss"].to_numpy()[test])


@cached
def smote_xgboost(x: np.ndarray, y: np.ndarray, test_x: np.ndarray) -> np.ndarray:
    """The best parameters that the paper's grid search found."""
    from imblearn.over_sampling import SMOTE
    from xgboost import XGBClassifier

    scaler = StandardScaler().fit(x)
    model = XGBClassifier(learning_rate=0.1, max_depth=7, n_estimators=200, random_state=42)
    model.fit(*SMOTE(random_state=42).fit_resample(scaler.transform(x), y))
    return model.predict_proba(scaler.transform(test_x))[:, 1]


@cached
def empulse(
    name: str, x: np.ndarray, y: np.ndarray, amount: np.ndarray, test_x: np.ndarray
) -> np.ndarray:
    from empulse import models

    scaler = StandardScaler().fit(x)
    model = getattr(models, name)()
    model.fit(scaler.transform(x), y, tp_cost=REVIEW, fp_cost=REVIEW, fn_cost=amount)
    return model.predict_proba(scaler.transform(test_x))[:, 1]


def paper() -> Results:
    rows = read_ulb().filter(pl.struct(pl.exclude("id")).is_first_distinct())
    data, settings = as_training_set(rows)
    x, y = rows.drop("id", "Class").to_numpy(), rows["Class"].to_numpy()
    amount = rows["Amount"].to_numpy()
    for seed in range(10):
        train, test = train_test_split(
            np.arange(len(y)), test_size=0.2, stratify=y, random_state=seed
        )
        scores = {
            "ours": ours(data, settings, train, test),
            "SMOTE + XGBoost": smote_xgboost(x[train], y[train], x[test]),
        }
        yield {name: figures(p, y[test], amount[test]) for name, p in scores.items()}


def hoppner(recipes: list[Recipe] | None = None) -> Results:
    rows = read_ulb().filter(pl.col("Amount") > 0)
    data, settings = as_training_set(rows)
    x = rows.select(pl.col("^V.*$"), pl.col("Amount").log()).to_numpy()
    y, amount = rows["Class"].to_numpy(), rows["Amount"].to_numpy()
    strata = y * (1 + np.digitize(amount, [1.10, 99.99], right=True))
    folds = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=0)
    for train, test in folds.split(x, strata):
        truth = y[test], amount[test]
        probability = ours(data, settings, train, test, recipes)
        result = {"ours": {"savings": figures(probability, *truth)["savings"]}}
        # The authors' script leaves out of training the amounts that no alert could pay for.
        train = train[amount[train] >= REVIEW]
        for name in ("CSLogitClassifier", "CSBoostClassifier"):
            score = empulse(name, x[train], y[train], amount[train], x[test])
            decisions = {
                "minimum risk": score * amount[test] >= REVIEW,
                "above 0.5": (score > 0.5) & (amount[test] >= REVIEW),
            }
            for rule, alerted in decisions.items():
                result[f"{name}, {rule}"] = {"savings": savings_ratio(alerted, *truth)}
        yield result


def sensitive() -> Results:
    return hoppner([Recipe(model="xgboost", cost_sensitive=True)])


def report(results: Results, measure: str) -> None:
    splits = []
    for result in results:
        splits.append(pd.DataFrame(result).T)
        print(splits[-1][measure].round(3).to_dict(), flush=True)
    table = pd.concat(splits).groupby(level=0, sort=False).mean()
    by_split = pd.DataFrame([split[measure] for split in splits])
    lead = by_split.rsub(by_split["ours"], axis=0)
    table = table.assign(**{f"our lead in {measure}": lead.mean(), "paired SE": lead.sem()})
    print(table.round(3).to_string())


if __name__ == "__main__":
    for protocol, measure in ((paper, "AUPRC"), (hoppner, "savings"), (sensitive, "savings")):
        if protocol.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            report(protocol(), measure)
