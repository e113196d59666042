"""What the studies share: the data, fitting as a paper did, measures and tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.datasets import ULB, data_file
from fraud_core.models.fitted import Fitted
from fraud_core.models.pipeline import Examples, fit
from fraud_core.models.recipe import Recipe
from fraud_core.models.rows import sigmoid
from fraud_core.models.thinning import quota
from fraud_core.models.zoo import MODELS
from fraud_core.settings.money import Costs

COSTS = Costs(review=10)
Figures = dict[str, Any]
Results = dict[str, dict[int, Figures]]  # by a table's row, then by seed

# What XGBoost and scikit-learn do when a paper says nothing.
LIBRARY_XGBOOST = {
    "n_estimators": 100,
    "learning_rate": 0.3,
    "max_depth": 6,
    "subsample": 1.0,
    "colsample_bytree": 1.0,
    "reg_lambda": 1.0,
    "max_delta_step": 0.0,
}


def library_forest(full: bool) -> dict[str, Any]:
    rows_a_tree = 10**9 if full else 4_000
    return {
        "n_estimators": 100,
        "max_depth": None,
        "min_samples_leaf": 1,
        "max_samples": rows_a_tree,
    }


@dataclass(frozen=True)
class Cell:
    name: str
    seed: int
    run: Callable[[int], dict[str, Figures]]
    main: bool = True  # in the paper's main table


@cache
def ulb() -> pl.DataFrame:
    return pl.read_csv(data_file(ULB), schema_overrides={"Time": pl.Float64})


def examples(rows: pl.DataFrame) -> Examples:
    features = rows.drop("Class").cast(pl.Float32)
    is_fraud = rows["Class"].to_numpy() == 1
    return Examples(features, is_fraud, rows["Amount"].to_numpy(), np.ones(len(rows)))


def split(rows: pl.DataFrame, test_size: float, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    train, test = train_test_split(
        np.arange(len(rows)), test_size=test_size, random_state=seed, stratify=rows["Class"]
    )
    return rows[train], rows[test]


def as_published(model: str, thin: bool, **fields: Any) -> Recipe:
    return Recipe(model=model, thin=thin, tame_tails=False, **fields)


def weighted_for(recipe: Recipe, train: Examples) -> Examples:
    """Oversampling matches the thinned genuine rows one for one, and each of those stands for many.

    Frauds are weighted alike, so that the classes weigh the same, as they do unthinned.
    """
    if not recipe.thin or recipe.resampler in ("none", "under"):
        return train
    _, kept = quota(int(train.is_fraud.sum()), MODELS[recipe.model].max_rows)
    stands_for = max(1, (~train.is_fraud).sum() / kept)
    return replace(train, weight=np.where(train.is_fraud, stands_for, 1.0))


def fit_on(recipe: Recipe, rows: pl.DataFrame, seed: int) -> Fitted:
    return fit(recipe, weighted_for(recipe, examples(rows)), COSTS, seed)


def own_probability(fitted: Fitted, rows: pl.DataFrame) -> np.ndarray:
    """The model's output as the papers use it: not calibrated, nor corrected for resampling."""
    return sigmoid(fitted.raw_score(rows) - fitted.members[0].shift)


def counts(alerted: np.ndarray, is_fraud: np.ndarray, weight: Any = 1.0) -> Figures:
    hit, false, missed, passed = (
        float(np.sum(weight * (a & b)))
        for a, b in (
            (alerted, is_fraud),
            (alerted, ~is_fraud),
            (~alerted, is_fraud),
            (~alerted, ~is_fraud),
        )
    )
    recall = hit / (hit + missed)
    return {
        "false positives": false,
        "false negatives": missed,
        "accuracy": (hit + passed) / (hit + false + missed + passed),
        "precision": hit / (hit + false) if hit else 0.0,
        "recall": recall,
        "F1": 2 * hit / (2 * hit + false + missed),
        "G-mean": (recall * passed / (passed + false)) ** 0.5,
    }


def measures(score: np.ndarray, rows: pl.DataFrame, threshold: float = 0.5) -> Figures:
    is_fraud = rows["Class"].to_numpy() == 1
    return counts(score >= threshold, is_fraud) | {
        "AUPRC": average_precision_score(is_fraud, score),
        "ROC AUC": roc_auc_score(is_fraud, score),
    }


def prefixed(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix} {name}": value for name, value in figures.items()}


def markdown(header: Iterable[str], lines: Iterable[Iterable[str]]) -> str:
    header = list(header)
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def spread(values: list[Any]) -> str:
    if isinstance(values[0], str):
        return "; ".join(dict.fromkeys(values))
    mean = np.mean(values)
    places = 0 if abs(mean) >= 10 else 1 if abs(mean) >= 2 else 3
    deviation = f" ± {np.std(values, ddof=1):.{places}f}" if len(values) > 1 else ""
    return f"{mean:.{places}f}{deviation}"


def table(results: Results, published: dict[str, tuple], columns: list[str]) -> str:
    """Mean ± standard deviation over seeds. `published` lines up with `columns`, in brackets."""
    lines = []
    for label, theirs in published.items():
        runs = list(results.get(label, {}).values())
        line = [label, str(len(runs))]
        for place, column in enumerate(columns):
            ours = spread([run[column] for run in runs]) if runs else "not run"
            quoted = place < len(theirs) and theirs[place] is not None
            line.append(f"{ours} [{theirs[place]}]" if quoted else ours)
        lines.append(line)
    return markdown(["", "Seeds", *columns], lines)
