"""One XGBoost on a file's raw columns: what a team would try first."""

import numpy as np
import pandas as pd
import xgboost

GENUINE_SHARE = 0.25
ROUNDS = 400
PARAMS = {
    "objective": "binary:logistic",
    "grow_policy": "lossguide",
    "max_leaves": 128,
    "max_depth": 0,
    "learning_rate": 0.05,
    "subsample": 0.8,
    "colsample_bytree": 0.5,
}


def scores(
    x: pd.DataFrame, is_fraud: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """It learns from the frauds and a share of the genuine rows, and its odds are shifted back."""
    texts = x.select_dtypes(exclude="number").columns
    values = x.assign(**{name: x[name].factorize()[0] for name in texts}).to_numpy(np.float32)
    drawn = train & (is_fraud | (np.random.default_rng(0).random(len(x)) < GENUINE_SHARE))
    model = xgboost.train(PARAMS, xgboost.QuantileDMatrix(values[drawn], is_fraud[drawn]), ROUNDS)
    margin = model.inplace_predict(values[test], predict_type="margin") + np.log(GENUINE_SHARE)
    return 1 / (1 + np.exp(-margin.astype(float)))
