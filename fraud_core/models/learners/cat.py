from typing import Any, Self

import catboost

from fraud_core.costs import Floats
from fraud_core.models.rows import Matrix, Positions, Rows
from fraud_core.models.scorer import Scorer, sum_by_feature


class SymmetricTrees(Scorer):
    suffix = "cbm"

    def __init__(self, model: catboost.CatBoost) -> None:
        self.model = model

    def margin(self, x: Matrix) -> Floats:
        return self.model.predict(x, prediction_type="RawFormulaVal")

    def attributions(self, x: Matrix, sources: Positions) -> Floats:
        steps = self.model.get_feature_importance(
            catboost.Pool(x), type="ShapValues", shap_calc_type="Approximate"
        )
        return sum_by_feature(steps[:, :-1], sources)

    def to_bytes(self) -> bytes:
        return bytes(self.model._serialize_model())

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        return cls(catboost.CatBoost().load_model(blob=blob))


def boost(rows: Rows, seed: int, learning_rate: float | None, **params: Any) -> SymmetricTrees:
    fixed = {
        "loss_function": "Logloss",
        "learning_rate": learning_rate or 0.06,
        "boost_from_average": True,
        "leaf_estimation_iterations": 1,
        "random_seed": seed,
        "allow_writing_files": False,
        "logging_level": "Silent",
    }
    model = catboost.CatBoost(fixed | params)
    return SymmetricTrees(model.fit(rows.x, rows.is_fraud.astype(int), sample_weight=rows.weight))
