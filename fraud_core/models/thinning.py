"""Fewer rows that teach the same: most genuine rows are so plain that a few can stand for many."""

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.models.learners.xgb import pilot
from fraud_core.models.rows import Positions, Rows, sigmoid

GENUINE_PER_FRAUD = 40
GENUINE_ROWS = (16_000, 50_000)
PILOT_FRAUDS, PILOT_GENUINE = 4_000, 8_000


def quota(frauds: int, max_rows: int | None) -> tuple[int, int]:
    """How many frauds and genuine rows are worth keeping."""
    genuine = int(np.clip(GENUINE_PER_FRAUD * frauds, *GENUINE_ROWS))
    if max_rows:
        frauds = min(frauds, max_rows // 3)
        genuine = min(genuine, max_rows - frauds)
    return frauds, genuine


def thin(rows: Rows, seed: int, max_rows: int | None = None) -> Rows:
    """Keeps the frauds, and each genuine row by how hard a cheap model finds it, weighted back."""
    frauds, genuine = quota(rows.frauds, max_rows)
    if frauds == rows.frauds and genuine >= len(rows) - frauds:
        return rows
    rng = np.random.default_rng(seed)
    scorer = pilot(rows[rows.sample(PILOT_FRAUDS, PILOT_GENUINE, rng)], seed)
    hardness = np.sqrt(sigmoid(scorer.margin(rows.x)))
    # The floor keeps the weights moderate where the pilot is sure but wrong.
    floor = np.average(hardness[~rows.is_fraud], weights=rows.weight[~rows.is_fraud]) / 4
    importance = rows.weight * np.where(rows.is_fraud, 1, hardness + floor)
    chance = _chances_by_class(rows, importance, frauds, genuine)
    kept = rng.random(len(rows)) < chance
    return Rows(rows.x[kept], rows.is_fraud[kept], rows.weight[kept] / chance[kept])


def leading_features(rows: Rows, sources: Positions, columns: int, seed: int) -> Positions:
    """As many as fit in so many columns. `sources` gives each column's feature."""
    drawn = rows.sample(2 * PILOT_FRAUDS, 2 * PILOT_GENUINE, np.random.default_rng(seed))
    gains = np.bincount(sources, pilot(rows[drawn], seed, thorough=True).gains())
    widths = np.bincount(sources)
    best = np.argsort(-gains / np.sqrt(widths), kind="stable")
    return np.sort(best[np.cumsum(widths[best]) <= columns])


def unweighted(rows: Rows, seed: int, max_rows: int | None = None) -> Rows:
    """For models that take no weights: within each class, rows are drawn by their weight."""
    limit = max_rows or len(rows)
    frauds = min(rows.frauds, limit // 2 if len(rows) > limit else limit)
    rng = np.random.default_rng(seed)
    drawn = []
    for members, most in ((rows.is_fraud, frauds), (~rows.is_fraud, limit - frauds)):
        total = np.cumsum(rows.weight[members])
        count = min(most, len(total))
        steps = (np.arange(count) + rng.uniform(0.01, 0.99)) * total[-1] / count
        drawn.append(np.flatnonzero(members)[np.searchsorted(total, steps)])
    chosen = np.sort(np.concatenate(drawn))
    return Rows(rows.x[chosen], rows.is_fraud[chosen], np.ones(len(chosen)))


def _chances_by_class(rows: Rows, importance: Floats, frauds: int, genuine: int) -> Floats:
    chance = np.ones(len(rows))
    for members, count in ((rows.is_fraud, frauds), (~rows.is_fraud, genuine)):
        if count < members.sum():
            chance[members] = _chances(importance[members], count)
    return chance


def _chances(importance: Floats, count: int) -> Floats:
    """Proportional to importance but at most 1, and summing to `count`."""
    descending = np.sort(importance)[::-1]
    rest = np.cumsum(descending[::-1])[::-1][:count]
    scales = (count - np.arange(count)) / rest  # if the first 0, 1, 2... rows are certain
    return np.minimum(1, importance * scales[np.argmax(scales * descending[:count] <= 1)])
