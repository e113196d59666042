"""The search for links: keys of several columns that pick out one customer or one thief.

A pilot model learns from the earlier rows and scores the later ones. A key is worth as much as the
earlier frauds and uses of each row's key would correct those scores. Keys grow a column at a time,
and each link's correction is made before the next is sought, so that they differ.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fraud_core.arrays import Flags, Floats
from fraud_core.features.aggregate import CARD, Key
from fraud_core.models.rows import Positions, sigmoid

Hashes = NDArray[np.uint64]

MOST_COLUMNS = 5
ATTEMPTS = 3  # for each link
LEAST_RISE = 1.02  # in the gain, for one more column
# The gain is about a chi-square on a dozen bins, and the best of thousands of keys reaches about
# half of this by chance.
LEAST_GAIN = 40.0
FRAUD_SHARES = [1e-9, 0.03, 0.1, 0.25, 0.5, 0.9]
USES = [1, 3, 10]
BINS = (len(FRAUD_SHARES) + 1) * (len(USES) + 1)
SHRINKAGE = 10.0  # expected frauds that a bin needs before half of its errors count
DAY_BITS = 16


@dataclass(frozen=True)
class Evidence:
    """Rows in time order. The last are scored, and all of them are history for later days."""

    columns: Mapping[str, Hashes]
    day: NDArray[np.integer]  # from 0
    is_fraud: Flags
    weight: Floats
    lag: int  # days before a label may be used
    scored: Positions
    scored_weight: Floats
    margin: Floats  # the pilot's log-odds of the scored rows


class LinkSearch:
    def __init__(self, evidence: Evidence) -> None:
        day, scored = evidence.day.astype(np.uint64), evidence.scored
        labelled = evidence.day + evidence.lag <= evidence.day.max()
        frauds, genuine = (
            np.flatnonzero(labelled & kind) for kind in (evidence.is_fraud, ~evidence.is_fraud)
        )
        # A key and a day share one number, so one sort and a binary search count earlier uses.
        self._sets = (frauds, genuine, scored)
        lag = np.uint64(evidence.lag)
        self._days = (day[frauds] + lag, day[genuine] + lag, day[scored])
        self._hashes = {
            name: [hashes[rows] << np.uint64(DAY_BITS) for rows in self._sets]
            for name, hashes in evidence.columns.items()
        }
        self._stands_for = [evidence.weight[rows].mean() if len(rows) else 1 for rows in self._sets]
        self._truth, self._weight = evidence.is_fraud[scored], evidence.scored_weight
        self._margin = evidence.margin
        self._correct(np.zeros(len(scored), int))

    def allow_for(self, keys: Iterable[Key]) -> None:
        """Make these keys' corrections, so that what they explain is not found again."""
        for key in keys:
            self._correct(self._bins(key))

    def next_link(self, candidates: list[str]) -> Key | None:
        starts = [(CARD,), ()] if CARD in self._hashes else [()]
        for _ in range(ATTEMPTS):
            gain, key = max(self._grown(start, candidates) for start in starts)
            if gain < LEAST_GAIN:
                break
            self.allow_for([key])
            # What one column alone explains, the pilot was only too rough to learn.
            if len(key) > 1:
                return key
        return None

    def _grown(self, key: Key, candidates: list[str]) -> tuple[float, Key]:
        best = 0.0
        while len(key) < MOST_COLUMNS:
            longer = [(*key, name) for name in candidates if name not in key]
            gain, grown = max(((self._gain(each), each) for each in longer), default=(0.0, key))
            if gain <= best * LEAST_RISE:
                break
            best, key = gain, grown
        return best, key

    def _bins(self, key: Key) -> Positions:
        """Each scored row's bin, by its key's earlier share of fraud and number of uses."""
        *history, scored = (
            sum((self._hashes[name][place] for name in key), days)
            for place, days in enumerate(self._days)
        )
        order = np.argsort(scored)
        ends = scored[order]
        starts = ends >> np.uint64(DAY_BITS) << np.uint64(DAY_BITS)
        frauds, genuine = (
            (np.searchsorted(line, ends, "right") - np.searchsorted(line, starts)) * stands_for
            for line, stands_for in zip(map(np.sort, history), self._stands_for, strict=False)
        )
        uses = frauds + genuine
        share = np.digitize(frauds / np.maximum(uses, 1), FRAUD_SHARES)
        bins = np.empty(len(order), np.intp)
        bins[order] = share * (len(USES) + 1) + np.digitize(uses, USES)
        return bins

    def _gain(self, key: Key) -> float:
        """Twice the log-likelihood that a Newton step in each bin would add."""
        bins = self._bins(key)
        errors, curvature = (np.bincount(bins, each, BINS) for each in self._derivatives)
        return float((errors**2 / (curvature + SHRINKAGE)).sum())

    def _correct(self, bins: Positions) -> None:
        shift = np.zeros(BINS)
        for _ in range(8):  # Newton steps, held back for the bins that have few rows
            errors, curvature = (np.bincount(bins, e, BINS) for e in self._at(shift[bins]))
            shift += np.clip((errors - 2 * shift) / (curvature + 2), -1, 1)
        self._derivatives = self._at(shift[bins])
        self._margin = self._margin + shift[bins]

    def _at(self, shift: Floats) -> tuple[Floats, Floats]:
        p = sigmoid(self._margin + shift)
        return self._weight * (self._truth - p), self._weight * p * (1 - p)
