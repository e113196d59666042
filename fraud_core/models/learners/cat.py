from typing import Any, Self

import catboost

from fraud_core.arrays import Floats
from fraud_core.models.predictor import Predictor, sum_by_feature, threads
from fraud_core.models.rows import Matrix, Positions, Rows


class SymmetricTrees(Predictor):
    suffix = "cbm"

    def __init__(self, model: catboost.CatBoost) -> None:
        self.model = model

    def margin(self, x: Matrix) -> Floats:
        return self.model.predict(x, prediction_type="RawFormulaVal", thread_count=threads())

    def attributions(self, x: Matrix, sources: Positions) -> Floats:
        steps = self.model.get_feature_importance(
            catboost.Pool(x),
            type="ShapValues",
            shap_calc_type="Approximate",
            thread_count=threads(),
        )
        return sum_by_feature(steps[:, :-1], sources)

    def to_bytes(self) -> bytes:
        return bytes(self.model._serialize_model())

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        return cls(catboost.CatBoost().load_model(blob=blob))


def boost(rows: Rows, seed: int, l2_leaf_reg: float, **params: Any) -> SymmetricTrees:
    fixed = {
        "loss_function": "Logloss",
        "l2_leaf_reg": l2_leaf_reg / rows.weight.mean(),  # CatBoost multiplies it by that mean
        # From a rare base rate the first Newton steps overshoot, and CatBoost cannot cap them.
        "boost_from_average": False,
        "leaf_estimation_iterations": 1,
        "random_seed": seed,
        "thread_count": threads(),
        "allow_writing_files": False,
        "logging_level": "Silent",
    }
    try:
        model = catboost.CatBoost(fixed | params)
        model.fit(rows.x, rows.is_fraud.astype(int), sample_weight=rows.weight)
    except catboost.CatBoostError as error:
        raise ValueError(error) from error
    return SymmetricTrees(model)
