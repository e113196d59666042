import json
from typing import Self

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.models.predictor import Predictor, sum_by_feature
from fraud_core.models.rows import Matrix, Positions, Rows


class Linear(Predictor):
    suffix = "linear.json"

    def __init__(self, weights: list[float], intercept: float) -> None:
        self.weights, self.intercept = weights, intercept

    def margin(self, x: Matrix) -> Floats:
        return (x * self.weights).sum(axis=1) + self.intercept

    def attributions(self, x: Matrix, sources: Positions) -> Floats:
        return sum_by_feature(x * self.weights, sources)

    def to_bytes(self) -> bytes:
        return json.dumps(vars(self)).encode()

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        return cls(**json.loads(blob))


def logistic(rows: Rows, seed: int, C: float) -> Linear:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-6)
    model.fit(rows.x.astype(np.float64), rows.is_fraud, sample_weight=rows.weight)
    return Linear(model.coef_[0].tolist(), float(model.intercept_[0]))


def lda(rows: Rows, seed: int, shrinkage: float) -> Linear:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage)
    model.fit(rows.x.astype(np.float64), rows.is_fraud)
    return Linear(model.coef_[0].tolist(), float(model.intercept_[0]))
