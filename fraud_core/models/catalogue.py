"""Every model, resampler and selector by name. Importing this loads no heavy library."""

from dataclasses import dataclass, field
from typing import Any

RESAMPLERS = (
    "none",
    "under",
    "over",
    "smote",
    "borderline_smote",
    "svm_smote",
    "adasyn",
    "rose",
    "smote_enn",
    "smote_tomek",
)
SELECTORS = ("su", "gain_ratio", "chi2", "relieff", "svm_aw")
BLEND = "blend"


@dataclass(frozen=True)
class Model:
    learner: str  # `module:function` under `learners`, called with (rows, seed, **params)
    params: dict[str, Any] = field(default_factory=dict)  # None: chosen from the data
    scaled: bool = True  # needs inputs of one scale, with no gaps
    weighted: bool = True  # can learn from weighted rows
    max_rows: int | None = None  # for methods whose cost grows faster than the data


MODELS = {
    "logistic": Model("linear:logistic", {"C": 0.1}),
    "xgboost": Model(
        "xgb:boost",
        {
            "n_estimators": None,
            "learning_rate": None,
            "max_depth": None,
            "min_child_weight": 1.0,
            "subsample": 0.8,
            "colsample_bytree": 0.6,
            "reg_lambda": 5.0,
            "reg_alpha": 0.0,
            "gamma": 0.0,
            "max_delta_step": 2.0,
            "max_bin": 256,
        },
        scaled=False,
    ),
    "catboost": Model(
        "cat:boost",
        {
            "iterations": 300,
            "learning_rate": None,
            "depth": 6,
            "l2_leaf_reg": 5.0,
            "border_count": 128,
            "rsm": 0.5,
        },
        scaled=False,
    ),
    "random_forest": Model(
        "forests:random_forest",
        {
            "n_estimators": 100,
            "max_depth": 16,
            "min_samples_leaf": 2,
            "max_features": "sqrt",
            "max_samples": 20_000,
        },
        scaled=False,
    ),
    "extra_trees": Model(
        "forests:extra_trees",
        {
            "n_estimators": 150,
            "max_depth": 24,
            "min_samples_leaf": 1,
            "max_features": "sqrt",
            "max_samples": 20_000,
        },
    ),
}
