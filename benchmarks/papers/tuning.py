"""SMOTE, a grid over three models, and a threshold of 0.70."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import ParameterGrid, StratifiedKFold

from benchmarks.papers import study
from benchmarks.papers.study import Cell, Figures, Results
from fraud_core.models.recipe import Recipe

TITLE = (
    "Imbalance-Aware Evaluation and Hyperparameter Optimization of Supervised Machine Learning "
    "Models for Credit Card Fraud Detection"
)
FIRST_SEED = 42
THRESHOLD = 0.7
GRIDS = {
    "logistic": {"C": [1, 10]},
    "xgboost": {"learning_rate": [0.05, 0.1], "max_depth": [5, 7], "n_estimators": [100, 200]},
    "random_forest": {"n_estimators": [100, 200], "max_depth": [10, 20]},
}
THEIR_BEST = {
    "logistic": {"C": 10},
    "xgboost": {"learning_rate": 0.1, "max_depth": 7, "n_estimators": 200},
    "random_forest": {"n_estimators": 200, "max_depth": 20},
}
COLUMNS = ["AUPRC", "ROC AUC", "precision", "recall", "F1"]
PUBLISHED = {
    "logistic": (0.672, 0.966, 0.06, 0.87, 0.11),
    "random_forest": (0.796, 0.925, 0.97, 0.71, 0.82),
    "xgboost": (0.745, 0.934, 0.81, 0.73, 0.77),
    "logistic, SMOTE": (0.677, 0.962, 0.10, 0.86, 0.18),
    "random_forest, SMOTE": (0.805, 0.953, 0.93, 0.73, 0.82),
    "xgboost, SMOTE": (0.817, 0.970, 0.81, 0.81, 0.81),
    "xgboost, SMOTE and Tomek links": (),
}


@cache
def rows() -> pl.DataFrame:
    return study.ulb().unique(maintain_order=True)


def recipe(model: str, params: dict, resampler: str, full: bool, thin: bool) -> Recipe:
    library = {
        "logistic": {"C": 1},
        "xgboost": study.LIBRARY_XGBOOST,
        "random_forest": study.library_forest(full),
    }
    return study.as_published(model, thin, params=library[model] | params, resampler=resampler)


def tested(label: str, chosen: Recipe, threshold: float, seed: int) -> dict[str, Figures]:
    train, test = study.split(rows(), 0.2, FIRST_SEED + seed)
    probability = study.own_probability(study.fit_on(chosen, train, FIRST_SEED + seed), test)
    return {label: study.measures(probability, test, threshold)}


def searched(model: str, full: bool, seed: int) -> dict[str, Figures]:
    """The grid by F1, as in the paper, but with SMOTE inside each fold."""
    train, test = study.split(rows(), 0.2, FIRST_SEED + seed)
    is_fraud = train["Class"].to_numpy() == 1
    trials = []
    for params in ParameterGrid(GRIDS[model]):
        candidate = recipe(model, params, "smote", full, thin=not full)
        held_out = np.empty(len(train))
        for inner, outer in StratifiedKFold(3).split(is_fraud, is_fraud):
            fitted = study.fit_on(candidate, train[inner], seed)
            held_out[outer] = study.own_probability(fitted, train[outer])
        trials.append((study.counts(held_out >= 0.5, is_fraud)["F1"], params, candidate, held_out))
    _, params, best, held_out = max(trials, key=lambda trial: trial[0])
    precision, recall, thresholds = precision_recall_curve(is_fraud, held_out)
    tuned = thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]
    probability = study.own_probability(study.fit_on(best, train, seed), test)
    figures = study.measures(probability, test, THRESHOLD) | {
        "chosen": described(params),
        "tuned threshold": float(tuned),
        "F1 there": study.measures(probability, test, tuned)["F1"],
    }
    return {f"{model}, searched": figures}


def described(params: dict) -> str:
    return ", ".join(f"{name} {value}" for name, value in sorted(params.items()))


def cells(full: bool) -> Iterator[Cell]:
    for seed in range(10 if full else 3):
        for model, best in THEIR_BEST.items():
            thin = model == "random_forest" and not full
            plain = recipe(model, {}, "none", full, thin)
            yield Cell(model, seed, partial(tested, model, plain, 0.5))
            label, tuned = f"{model}, SMOTE", recipe(model, best, "smote", full, thin)
            yield Cell(label, seed, partial(tested, label, tuned, THRESHOLD))
        label = "xgboost, SMOTE and Tomek links"
        cleaned = recipe("xgboost", THEIR_BEST["xgboost"], "smote_tomek", full, not full)
        yield Cell(label, seed, partial(tested, label, cleaned, THRESHOLD), main=False)
    for model in GRIDS:
        yield Cell(f"{model} grid", 0, partial(searched, model, full), main=False)


def tables(results: Results) -> Iterator[str]:
    yield study.table(results, PUBLISHED, COLUMNS)
    first = {label: {0: runs[0]} for label, runs in results.items() if 0 in runs}
    yield "On the paper's own split, seed 42:"
    yield study.table(first, {k: v for k, v in PUBLISHED.items() if k.endswith("SMOTE")}, COLUMNS)
    yield "The grid, with SMOTE inside each fold, and the threshold with the best held-out F1:"
    yield study.table(
        results,
        {f"{model}, searched": (described(best),) for model, best in THEIR_BEST.items()},
        ["chosen", "AUPRC", "F1", "tuned threshold", "F1 there"],
    )
