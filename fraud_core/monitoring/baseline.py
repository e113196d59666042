"""What normal traffic looks like to a model, as the shares of rows that meet plain conditions.

A number's conditions are "above" and "at least" each of its deciles; a category's are its
commonest values and "any other". Both also have "missing".
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraud_core.arrays import Flags, Floats
from fraud_core.monitoring.weighted import commonest, quantiles

SCORE = "probability"
DECILES = np.arange(1, 10) / 10
# Two good models differ freely among the harmless rows, so only the scores that matter count.
SCORE_MARKS = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
CATEGORIES = 2 * len(DECILES) - 1
CONDITIONS = CATEGORIES + 2
# With fewer repeats of a weekday than this, its rhythm cannot be told from chance.
ENOUGH_REPEATS = 5
# How much ordinary days are then assumed to differ, on top of what the few days show.
UNKNOWN_RHYTHM = 0.025**2

Marks = list[Any]


@dataclass(frozen=True)
class Baseline:
    marks: dict[str, Marks]  # each feature's deciles, or its commonest values
    shares: Floats  # weekday x feature x condition
    variance: Floats  # weekday x feature: how unsure those shares are, as angles
    day_variance: Floats  # feature: how much ordinary days differ beyond sampling, as angles
    seen: Flags  # weekday: if not, its shares are those of all days

    def to_json(self) -> dict[str, Any]:
        arrays = {name: value for name, value in vars(self).items() if name != "marks"}
        # As pairs, because jsonb does not keep the order of keys.
        marks = {"marks": list(self.marks.items())}
        return marks | {name: (1.0 * value).round(6).tolist() for name, value in arrays.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Baseline":
        arrays = (np.array(stored[name]) for name in ("shares", "variance", "day_variance"))
        shares, variance, day_variance = arrays
        return cls(
            dict(stored["marks"]), shares, variance, day_variance, np.array(stored["seen"]) > 0
        )

    def observe(self, sample: pl.DataFrame) -> Floats:
        """Feature x condition: the shares in one day's sample."""
        met = [_meets(sample[name], marks) for name, marks in self.marks.items()]
        return np.array([np.count_nonzero(rows, axis=1) for rows in met]) / len(sample)

    def condition(self, feature: str, position: int) -> str:
        marks = self.marks[feature]
        if isinstance(marks[0], str):
            return [*(f"'{value}'" for value in marks), "a rare or new value", "missing"][position]
        numbers = [f"{mark:,.0f}" if abs(mark) >= 1000 else f"{mark:.4g}" for mark in marks]
        above, at_least = [f"above {n}" for n in numbers], [f"at least {n}" for n in numbers]
        return [*above, *at_least, "missing"][position]


def angle(share: Floats) -> Floats:
    """On this scale, a share of n rows has variance 1 / 4n, whatever its size."""
    return np.arcsin(np.sqrt(share.clip(0, 1)))


def learn_baseline(sample: pl.DataFrame, features: list[str]) -> Baseline:
    """`sample` has the features, `probability`, `weight` and `business_day`."""
    days, day = np.unique(sample["business_day"].to_numpy(), return_inverse=True)
    weekday = pl.Series(days).dt.weekday().to_numpy() - 1
    weight = sample["weight"].cast(pl.Float64).to_numpy()
    day_weight = np.bincount(day, weight)
    day_rows = day_weight**2 / np.bincount(day, weight**2)

    marks = {name: _marks(sample[name], weight) for name in features} | {SCORE: SCORE_MARKS}
    by_day = np.zeros((len(sample), len(days)), dtype=np.float32)
    by_day[np.arange(len(sample)), day] = weight / day_weight[day]
    daily = np.array([_meets(sample[name], marks[name]) @ by_day for name in marks], dtype=float)

    # Weekday x day: how much each day counts towards each weekday's shares.
    alike = weekday == np.arange(7)[:, None]
    seen = alike.any(axis=1)
    mix = (alike | ~seen[:, None]) * day_rows
    mix /= mix.sum(axis=1, keepdims=True)
    day_variance = _day_variance(angle(daily), day_rows, weekday)
    return Baseline(
        marks=marks,
        shares=np.einsum("wd,fcd->wfc", mix, daily),
        variance=mix**2 @ (0.25 / day_rows[:, None] + day_variance),
        day_variance=day_variance,
        seen=seen,
    )


def _marks(column: pl.Series, weight: Floats) -> Marks:
    if column.dtype == pl.String:
        return ((commonest(column, weight) or [""]) * CATEGORIES)[:CATEGORIES]
    return quantiles(column.to_numpy(), weight, DECILES) or [0.0] * len(DECILES)


def _meets(column: pl.Series, marks: Marks) -> Flags:
    """Condition x row."""
    if isinstance(marks[0], str):
        missing = column.is_null().to_numpy()
        listed = np.array([column.eq_missing(str(value)).to_numpy() for value in marks])
        return np.vstack([listed, ~listed.any(axis=0) & ~missing, missing])
    values = column.cast(pl.Float32).to_numpy()
    cuts = np.array(marks, dtype=np.float32)[:, None]
    return np.vstack([values > cuts, values >= cuts, np.isnan(values)])


def _day_variance(angles: Floats, rows: Floats, weekday: NDArray[np.integer]) -> Floats:
    """Rows of one card or merchant move together, so days differ more than sampling explains."""
    repeats = len(weekday) - len(set(weekday))
    few = repeats < ENOUGH_REPEATS
    group = np.zeros_like(weekday) if few else weekday
    freedom = len(group) - len(set(group))
    if freedom == 0:
        return np.full(len(angles), UNKNOWN_RHYTHM)
    # The DerSimonian-Laird estimate, for each feature's least steady condition.
    precision = 4 * rows
    mix = (group[:, None] == group) * precision
    mix /= mix.sum(axis=1, keepdims=True)
    scatter = (angles - angles @ mix.T) ** 2 @ precision
    excess = (scatter.max(axis=1) - freedom).clip(0)
    return excess / (precision * (1 - mix.diagonal())).sum() + few * UNKNOWN_RHYTHM
