"""scikit-learn's comparators, saved with skops."""

from typing import Any, Self

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from fraud_core.arrays import Floats
from fraud_core.models.predictor import Predictor
from fraud_core.models.rows import Matrix, Rows, log_tails, logit

# Beyond the estimators and arrays that skops itself trusts. Any other type refuses the load.
TRUSTED = ["sklearn.tree._tree.Tree"]
BELIEVED_WITHIN = 4.0  # Gaussian models claim log-odds in the thousands


class Estimator(Predictor):
    suffix = "skops"

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def margin(self, x: Matrix) -> Floats:
        wide = x.astype(np.float64)
        match model := self.estimator:
            case GaussianNB():
                genuine, fraud = model.predict_joint_log_proba(wide).T
                return log_tails(fraud - genuine, BELIEVED_WITHIN)
            case KNeighborsClassifier():
                return logit(model.predict_proba(wide)[:, 1], 0.5 / model.n_neighbors)
            case AdaBoostClassifier():
                return model.decision_function(x) * model.estimator_weights_.sum() / 2
        return log_tails(model.decision_function(wide), BELIEVED_WITHIN)

    def to_bytes(self) -> bytes:
        import skops.io

        return skops.io.dumps(self.estimator)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        import skops.io

        return cls(skops.io.loads(blob, trusted=TRUSTED))


def naive_bayes(rows: Rows, seed: int, **params: Any) -> Estimator:
    return Estimator(GaussianNB(**params).fit(rows.x.astype(float), rows.is_fraud, rows.weight))


def qda(rows: Rows, seed: int, **params: Any) -> Estimator:
    model = QuadraticDiscriminantAnalysis(solver="eigen", tol=1e-12, **params)
    return Estimator(model.fit(rows.x.astype(float), rows.is_fraud))


def knn(rows: Rows, seed: int, n_neighbors: int, **params: Any) -> Estimator:
    model = KNeighborsClassifier(min(n_neighbors, len(rows)), algorithm="brute", **params)
    return Estimator(model.fit(rows.x.astype(float), rows.is_fraud))


def adaboost(rows: Rows, seed: int, **params: Any) -> Estimator:
    model = AdaBoostClassifier(random_state=seed, **params)
    return Estimator(model.fit(rows.x, rows.is_fraud, rows.weight))
