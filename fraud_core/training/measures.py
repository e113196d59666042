"""How good probabilities are, and how sure a difference between two sets of them is."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraud_core.arrays import Flags, Floats
from fraud_core.decisions.costs import expected_saving
from fraud_core.settings.money import Costs

DRAWS = 2000
GROUPS = 2000


@dataclass(frozen=True)
class Difference:
    """How much better one is than another, with a 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:+.3f} (95% interval {self.low:+.3f} to {self.high:+.3f})"


def paired_difference(by_row: Floats, card: NDArray[np.integer], rivals: int = 1) -> Difference:
    """Bootstrap the sum of row-by-row differences, drawing whole cards: their frauds come in runs.

    Many cards are dealt into groups first, which bounds the work and leaves the spread as it is.
    The best of several `rivals` has had that many chances to be lucky, so its interval is wider.
    """
    _, first_row, card = np.unique(card, return_index=True, return_inverse=True)
    by_card = np.bincount(card, by_row)[np.argsort(first_row)]
    by_card = by_card[np.argsort(by_card == 0, kind="stable")]  # cards that differ stay apart
    by_group = np.bincount(np.arange(len(by_card)) % GROUPS, by_card)
    draws = np.random.default_rng(0).choice(by_group, (DRAWS, len(by_group))).sum(axis=1)
    low, high = np.quantile(draws, [0.025 / rivals, 1 - 0.025 / rivals])
    return Difference(float(by_row.sum()), float(low), float(high))


def log_loss_by_row(probability: Floats, is_fraud: Flags) -> Floats:
    return -np.log(np.where(is_fraud, probability, 1 - probability).clip(1e-7))


def best_threshold(
    probability: Floats, is_fraud: Flags, loss: Floats, weight: Floats, costs: Costs
) -> float:
    """The one threshold that saves most on these rows: midway to the first row it leaves out."""
    levels, level = np.unique(probability, return_inverse=True)
    gain = np.bincount(level, weight * expected_saving(is_fraud, loss, costs) * (loss > 0))
    saved_from = np.cumsum(gain[::-1])[::-1]
    best = int(saved_from.argmax())
    if saved_from[best] <= 0:
        return 1.0
    return float(levels[max(best - 1, 0) : best + 1].mean())


def best_amount_threshold(rows: pl.DataFrame, costs: Costs) -> float:
    """The loss above which alerting on everything would have saved most on these rows."""
    is_fraud, loss, weight = (rows[name].to_numpy() for name in ("is_fraud", "net_loss", "weight"))
    # `best_threshold` takes scores below 1, and answers 1 for "never".
    level = best_threshold(loss / (1 + loss), is_fraud, loss, weight, costs)
    return level / (1 - level) if level < 1 else float("inf")


def ranking(score: Floats, is_fraud: Flags, weight: Floats) -> dict[str, float | None]:
    from sklearn.metrics import average_precision_score, roc_auc_score

    measures = {"average_precision": average_precision_score, "roc_auc": roc_auc_score}
    defined = weight[is_fraud].any() and weight[~is_fraud].any() and not np.isnan(score).any()
    return {
        name: float(measure(is_fraud, score, sample_weight=weight)) if defined else None
        for name, measure in measures.items()
    }


def detection(
    probability: Floats, reviewed: Floats, is_fraud: Flags, weight: Floats
) -> dict[str, float | None]:
    """The usual classification figures, each None where these rows leave it undefined."""
    frauds, genuine = float(weight[is_fraud].sum()), float(weight[~is_fraud].sum())
    alerts, caught = float(weight @ reviewed), float(weight @ (reviewed * is_fraud))
    both = frauds and genuine
    return ranking(probability, is_fraud, weight) | {
        "log_loss": float(np.average(log_loss_by_row(probability, is_fraud), weights=weight)),
        "precision": caught / alerts if alerts else None,
        "recall": caught / frauds if frauds else None,
        "f1": 2 * caught / (alerts + frauds) if frauds else None,
        "g_mean": (caught / frauds * abs(1 - (alerts - caught) / genuine)) ** 0.5 if both else None,
        "alerts": alerts,
        "frauds": frauds,
        "expected_frauds": float(weight @ probability),
    }
