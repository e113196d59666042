"""Support vector machines, scored by matrix products: many times faster than libsvm's loop."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

from fraud_core.arrays import Floats
from fraud_core.models.predictor import Predictor, in_batches
from fraud_core.models.rows import Matrix, Rows
from fraud_core.models.zoo import KERNEL_ROWS

BATCH_ROWS = 2_000


@dataclass(frozen=True)
class SupportVectors(Predictor):
    suffix = "svm.npz"

    kernel: str
    gamma: float
    vectors: Matrix
    weights: Floats
    intercept: float

    def margin(self, x: Matrix) -> Floats:
        def decide(batch: Matrix) -> Floats:
            return _kernel(batch, self.vectors, self.kernel, self.gamma) @ self.weights

        return in_batches(decide, x, BATCH_ROWS) + self.intercept

    def to_bytes(self) -> bytes:
        blob = io.BytesIO()
        np.savez(blob, **vars(self))
        return blob.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        saved = np.load(io.BytesIO(blob), allow_pickle=False)
        return cls(**{key: value if value.ndim else value.item() for key, value in saved.items()})


def svm(rows: Rows, seed: int, C: float, gamma: float | None, kernel: str) -> SupportVectors:
    rows = rows.at_most(KERNEL_ROWS, np.random.default_rng(seed))
    gamma = gamma or 1 / (float(rows.x.var(axis=0).sum()) or 1)
    similarity = _kernel(rows.x, rows.x, kernel, gamma)
    # The border lies among the hard genuine rows, so they are not weighed down by the easy ones.
    weight = np.where(rows.is_fraud, rows.weight / rows.weight[rows.is_fraud].mean(), 1)
    machine = SVC(C=C, kernel="precomputed", max_iter=200 * KERNEL_ROWS)
    held_out = cross_val_predict(
        machine,
        similarity,
        rows.is_fraud,
        cv=3,
        method="decision_function",
        params={"sample_weight": weight},
    )
    machine.fit(similarity, rows.is_fraud, weight)
    # Distances from the border become log-odds, so that one fit's scores compare with another's.
    unit = held_out.std() or 1.0
    odds = LogisticRegression(solver="newton-cholesky")
    odds.fit(held_out[:, None] / unit, rows.is_fraud, rows.weight)
    slope = odds.coef_.item() / unit
    intercept = slope * machine.intercept_.item() + odds.intercept_.item()
    vectors = rows.x[machine.support_]
    return SupportVectors(kernel, gamma, vectors, slope * machine.dual_coef_[0], intercept)


def _kernel(x: Matrix, vectors: Matrix, kernel: str, gamma: float) -> Floats:
    return pairwise_kernels(
        x.astype(float), vectors.astype(float), kernel, filter_params=True, gamma=gamma, coef0=0
    )
