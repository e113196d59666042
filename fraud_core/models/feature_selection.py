"""Five ways to rank features. Each gives a merit to every column of the matrix."""

import numpy as np
from scipy.stats import entropy
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC

from fraud_core.arrays import Flags, Floats
from fraud_core.models.recipe import Recipe
from fraud_core.models.rows import Positions, Rows
from fraud_core.models.scaling import Scaler
from fraud_core.models.thinning import unweighted

BINS = 10
RELIEF_ROWS, RELIEF_PROBES, RELIEF_NEIGHBOURS = 6_000, 250, 10
SVM_ROWS = 20_000


def select(
    rows: Rows, recipe: Recipe, sources: Positions, is_categorical: Flags, seed: int
) -> Positions:
    """The positions of the best features, each judged by the best of its columns."""
    if recipe.selector in BY_COUNTS:
        merits = np.array([BY_COUNTS[recipe.selector](table) for table in _tables(rows)])
    else:
        scaler = Scaler.learn(rows, is_categorical, recipe.tame_tails)
        measure, most = BY_DISTANCE[str(recipe.selector)]
        sample = unweighted(rows, seed, most)
        merits = measure(Rows(scaler.scale(sample.x), sample.is_fraud, sample.weight), seed)
        sources = sources[scaler.sources]
    best = np.full(sources.max() + 1, -np.inf)
    np.maximum.at(best, sources, merits)
    return np.sort(np.argsort(-best, kind="stable")[: recipe.keep or (len(best) + 1) // 2])


def _tables(rows: Rows) -> list[Floats]:
    """For each column, the weight of each class in each bin. Gaps have a bin of their own."""
    tables: list[np.ndarray] = []
    for column in rows.x.T:
        known = ~np.isnan(column)
        # Both classes place edges, or the rare one would fall in a single outer bin.
        edges = [
            np.quantile(values, np.arange(1, BINS) / BINS, method="lower")
            for values in (column[known & rows.is_fraud], column[known & ~rows.is_fraud])
            if len(values)
        ]
        bins = np.where(known, 1 + np.searchsorted(np.unique(edges), column), 0)
        table = np.bincount(2 * bins + rows.is_fraud, rows.weight, 4 * BINS).reshape(-1, 2)
        tables.append(table[table.any(axis=1)])
    return tables


def _information_gain(table: Floats) -> float:
    return entropy(table.sum(0)) + entropy(table.sum(1)) - entropy(table.ravel())


def symmetric_uncertainty(table: Floats) -> float:
    return 2 * _information_gain(table) / (entropy(table.sum(0)) + entropy(table.sum(1)))


def gain_ratio(table: Floats) -> float:
    return _information_gain(table) / entropy(table.sum(1)) if len(table) > 1 else 0.0


def chi_squared(table: Floats) -> float:
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    return float(((table - expected) ** 2 / expected).sum())


def relieff(rows: Rows, seed: int) -> Floats:
    """How much more a column differs from a row's nearest misses than from its nearest hits."""
    x = rows.x
    probes = rows.sample(RELIEF_PROBES, RELIEF_PROBES, np.random.default_rng(seed))
    merits = np.zeros(x.shape[1])
    for side in (True, False):
        members = x[rows.is_fraud == side]
        count = min(RELIEF_NEIGHBOURS, len(members) - 1)
        index = NearestNeighbors(n_neighbors=count + 1, metric="manhattan").fit(members)
        near = index.kneighbors(x[probes], return_distance=False)
        hits = rows.is_fraud[probes] == side
        near = np.where(hits[:, None], near[:, 1:], near[:, :-1])  # a row is not its own hit
        apart = np.abs(members[near] - x[probes, None]).mean(axis=1)
        merits += apart[~hits].mean(axis=0) - apart[hits].mean(axis=0)
    return merits / np.maximum(np.ptp(x, axis=0), 1e-9)


def svm_weights(rows: Rows, seed: int) -> Floats:
    svm = LinearSVC(C=0.1, dual=False, random_state=seed).fit(rows.x, rows.is_fraud)
    return np.abs(svm.coef_[0]) * rows.x.std(axis=0)


BY_COUNTS = {"su": symmetric_uncertainty, "gain_ratio": gain_ratio, "chi2": chi_squared}
BY_DISTANCE = {"relieff": (relieff, RELIEF_ROWS), "svm_aw": (svm_weights, SVM_ROWS)}
