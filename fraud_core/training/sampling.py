"""Fewer rows that add up to the same."""

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.models.rows import Positions


def draw(appeal: Floats, size: int, seed: int) -> tuple[Positions, Floats]:
    """At most `size` positions, drawn in proportion to `appeal`, and the weight that undoes it.

    This is priority sampling (Duffield, Lund and Thorup), whose weighted sums are unbiased.
    """
    if len(appeal) <= size:
        return np.arange(len(appeal)), np.ones(len(appeal))
    priority = appeal / (1 - np.random.default_rng(seed).random(len(appeal)))
    bar = np.partition(priority, -size - 1)[-size - 1]
    kept = np.flatnonzero(priority > bar)
    return kept, np.maximum(1.0, bar / appeal[kept])
