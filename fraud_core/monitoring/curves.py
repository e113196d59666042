"""A model's quality on its validation rows, reduced to a few points that a page can draw."""

from typing import Any

import numpy as np
import polars as pl

from fraud_core.arrays import Flags, Floats
from fraud_core.monitoring.weighted import commonest, quantiles

POINTS = 80
PROBABILITY_BANDS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6]
FEATURES_SHOWN = 6
BARS = 6


def model_curves(sample: pl.DataFrame, importance: dict[str, float]) -> dict[str, Any]:
    """Every figure is weighted back to the true fraud rate."""
    is_fraud = sample["is_fraud"].to_numpy()
    if is_fraud.all() or not is_fraud.any():
        return {}
    probability, weight = (sample[n].cast(pl.Float64).to_numpy() for n in ("probability", "weight"))
    leading = sorted(importance.keys() & sample.columns, key=lambda name: (-importance[name], name))
    return _ranking(probability, is_fraud, weight) | {
        "frauds": int(is_fraud.sum()),
        "fraud_rate": float(np.average(is_fraud, weights=weight)),
        "calibration": _calibration(probability, is_fraud, weight),
        "distributions": [
            {"feature": name, "bars": _distribution(sample[name], is_fraud, weight)}
            for name in leading[:FEATURES_SHOWN]
        ],
    }


def _ranking(probability: Floats, is_fraud: Flags, weight: Floats) -> dict[str, Any]:
    _, rank = np.unique(-probability, return_inverse=True)
    caught = np.bincount(rank, weight * is_fraud).cumsum()
    false = np.bincount(rank, weight * ~is_fraud).cumsum()
    recall, precision, false_rate = (
        caught / caught[-1],
        caught / (caught + false),
        false / false[-1],
    )
    steps = np.searchsorted(recall, np.linspace(1 / POINTS, 1, POINTS))
    shown = np.unique([*steps, len(recall) - 1])
    return {
        "average_precision": float(np.diff(recall, prepend=0) @ precision),
        "roc_auc": float(np.trapezoid([0, *recall], [0, *false_rate])),
        "precision_recall": np.column_stack([recall, precision])[shown].tolist(),
        "roc": [[0, 0], *np.column_stack([false_rate, recall])[shown].tolist()],
    }


def _calibration(probability: Floats, is_fraud: Flags, weight: Floats) -> list[list[float]]:
    """The mean probability and the fraud rate, in each band of probability."""
    band = np.digitize(probability, PROBABILITY_BANDS)
    return [
        [
            float(np.average(values[here], weights=weight[here]))
            for values in (probability, is_fraud)
        ]
        for here in (band == number for number in np.unique(band))
    ]


def _distribution(column: pl.Series, is_fraud: Flags, weight: Floats) -> list[list[Any]]:
    """Each bar's label, its share of the genuine rows and its share of the frauds."""
    # Both classes weigh the same here, or the bars would be placed for the genuine rows alone.
    balanced = weight / np.where(is_fraud, weight[is_fraud].sum(), weight[~is_fraud].sum())
    if column.dtype == pl.String:
        bar, labels = _category_bars(column, balanced)
    else:
        bar, labels = _number_bars(column.to_numpy(), balanced)
    genuine, fraud = (
        np.bincount(bar, balanced * rows, len(labels)).tolist() for rows in (~is_fraud, is_fraud)
    )
    return [list(row) for row in zip(labels, genuine, fraud, strict=True) if row[1] or row[2]]


def _category_bars(column: pl.Series, weight: Floats) -> tuple[Any, list[str]]:
    column = column.fill_null("missing")
    labels = commonest(column, weight)[:BARS]
    bar = column.replace_strict(labels, list(range(len(labels))), default=len(labels))
    return bar.to_numpy(), [*labels, "any other"]


def _number_bars(values: Floats, weight: Floats) -> tuple[Any, list[str]]:
    if not (marks := quantiles(values, weight, np.arange(1, BARS) / BARS)):
        return np.zeros(len(values), dtype=int), ["missing"]
    cuts = sorted({float(f"{mark:.2g}") for mark in marks})
    names = [f"{cut:,.0f}" if abs(cut) >= 100 else f"{cut:g}" for cut in cuts]
    labels = [*(f"up to {name}" for name in names), f"above {names[-1]}", "missing"]
    bar = np.searchsorted(np.array(cuts, dtype=values.dtype), values)
    return np.where(np.isfinite(values), bar, len(labels) - 1), labels
