"""What every learner returns."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.models.rows import Matrix, Positions

OCCLUDED_FEATURES = 16


class Predictor(ABC):
    suffix: ClassVar[str]  # of its file in a bundle, which decides the class that reads it

    @abstractmethod
    def margin(self, x: Matrix) -> Floats:
        """Log-odds of fraud, or the nearest thing to them that the model has."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def from_bytes(cls, blob: bytes) -> Self: ...

    def attributions(self, x: Matrix, sources: Positions) -> Floats:
        """How far the margin falls when a feature is given its usual value, which scaled is 0.

        Only each row's most unusual features are tried, which bounds the cost on wide data.
        """
        unusual = sum_by_feature(np.abs(x), sources)
        margin = self.margin(x)
        falls = np.zeros_like(unusual)
        for feature in np.argsort(-unusual, axis=1, kind="stable").T[:OCCLUDED_FEATURES]:
            occluded = np.where(sources == feature[:, None], np.float32(0), x)
            falls[np.arange(len(x)), feature] = margin - self.margin(occluded)
        return falls


def threads() -> int:
    """For the libraries that do not read OMP_NUM_THREADS themselves."""
    from joblib import cpu_count

    return int(os.environ.get("OMP_NUM_THREADS") or cpu_count())


def in_batches(compute: Callable[[Matrix], Any], x: Matrix, rows: int) -> Any:
    return np.concatenate([compute(x[start : start + rows]) for start in range(0, len(x), rows)])


def sum_by_feature(values: Floats, sources: Positions) -> Floats:
    order = np.argsort(sources, kind="stable")
    starts = np.flatnonzero(np.diff(sources[order], prepend=-1))
    return np.add.reduceat(values[:, order], starts, axis=1, dtype=np.float64)
