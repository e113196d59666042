from typing import Any, Self

import numpy as np
import xgboost

from fraud_core.arrays import Floats
from fraud_core.models.predictor import Predictor, sum_by_feature
from fraud_core.models.rows import Matrix, Positions, Rows, logit
from fraud_core.models.sizing import MANY_FRAUDS

LEAST_SHARE = 1e-4


class Trees(Predictor):
    suffix = "ubj"

    def __init__(self, booster: xgboost.Booster) -> None:
        self.booster = booster

    def margin(self, x: Matrix) -> Floats:
        return self.booster.inplace_predict(x, predict_type="margin").astype(float)

    def attributions(self, x: Matrix, sources: Positions) -> Floats:
        steps = self.booster.predict(xgboost.DMatrix(x), pred_contribs=True, approx_contribs=True)
        return sum_by_feature(steps[:, :-1], sources)

    def gains(self) -> Floats:
        """How much each column's splits reduced the training loss."""
        found = self.booster.get_score(importance_type="total_gain")
        return np.array([found.get(f"f{n}", 0.0) for n in range(self.booster.num_features())])

    def to_bytes(self) -> bytes:
        return bytes(self.booster.save_raw("ubj"))

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        return cls(xgboost.Booster(model_file=bytearray(blob)))


class ShareTrees(Trees):
    """Trees that sum to a share of fraud, as a forest's do, and not to log-odds."""

    suffix = "shares.ubj"

    def margin(self, x: Matrix) -> Floats:
        return logit(super().margin(x), LEAST_SHARE)

    def attributions(self, x: Matrix, sources: Positions) -> Floats:
        # From shares to log-odds, by the slope between the average row and this one.
        steps = super().attributions(x, sources)
        share, moved = super().margin(x), steps.sum(axis=1)
        rise = logit(share, LEAST_SHARE) - logit(share - moved, LEAST_SHARE)
        slope = np.divide(rise, moved, out=np.ones(len(x)), where=np.abs(moved) > 1e-7)
        return steps * slope[:, None]


OBJECTIVES = {"binary:logistic": Trees, "reg:squarederror": ShareTrees}


def boost(rows: Rows, seed: int, **params: Any) -> Trees:
    if params["max_depth"] is None:
        params["max_depth"] = 6 if rows.frauds >= MANY_FRAUDS else 5
    if params["max_leaves"]:
        params["grow_policy"] = "lossguide"
    rounds = params.pop("n_estimators")
    if rounds < 1 or params["objective"] not in OBJECTIVES:
        raise ValueError(f"it needs a tree or more, and an objective among {[*OBJECTIVES]}.")
    data = xgboost.QuantileDMatrix(
        rows.x, rows.is_fraud, weight=rows.weight, max_bin=params["max_bin"]
    )
    params |= {"base_score": np.average(rows.is_fraud, weights=rows.weight), "seed": seed}
    return OBJECTIVES[params["objective"]](xgboost.train(params, data, rounds))


def pilot(rows: Rows, seed: int, thorough: bool = False) -> Trees:
    """A rough model, good enough to tell plain rows from doubtful ones."""
    params = {"objective": "binary:logistic", "max_delta_step": 2, "max_bin": 64, "seed": seed}
    if thorough:
        params |= {"max_depth": 6, "learning_rate": 0.2, "colsample_bytree": 0.3, "reg_lambda": 5}
    else:
        params |= {"max_depth": 4, "learning_rate": 0.4}
    data = xgboost.QuantileDMatrix(rows.x, rows.is_fraud, max_bin=64)
    return Trees(xgboost.train(params, data, 50 if thorough else 20))
