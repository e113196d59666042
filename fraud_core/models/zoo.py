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
KERNEL_ROWS = 5_000  # a kernel matrix is their square


@dataclass(frozen=True)
class Method:
    learner: str  # `module:function` under `learners`, called with (rows, seed, **params)
    params: dict[str, Any] = field(default_factory=dict)  # None: chosen from the data
    scaled: bool = True  # needs inputs of one scale, with no gaps
    weighted: bool = True  # can learn from weighted rows
    max_rows: int | None = None  # for methods whose cost grows faster than the data
    quick: bool = False  # scores a night in a moment, and so may join a blend


_NETWORK = {
    "optimizer": "adam",
    "learning_rate": 0.001,
    "epochs": 100,
    "patience": 3,  # epochs without progress on held-back rows; 0: train on all rows to the end
    "batch_size": 2048,
    "min_batches": 40,  # in an epoch, so that a short history still gets enough steps
}
_FUSION_PAPER = _NETWORK | {"optimizer": "rmsprop", "epochs": 30, "batch_size": 256}
_CNN = _NETWORK | {
    "epochs": 15,
    "batch_size": 128,
    "filters": (256, 128, 64),
    "kernel_size": 2,
    "dropout": 0.5,
}

MODELS = {
    "logistic": Method("linear:logistic", {"C": 0.1}, quick=True),
    "xgboost": Method(
        "xgb:boost",
        {
            "n_estimators": 250,
            "learning_rate": 0.06,
            "max_depth": None,
            "max_leaves": 0,
            "min_child_weight": 1.0,
            "subsample": 0.8,
            "colsample_bytree": 0.5,
            "reg_lambda": 5.0,
            "reg_alpha": 0.0,
            "gamma": 0.0,
            "max_delta_step": 2.0,
            "max_bin": 256,
            "objective": "binary:logistic",
        },
        scaled=False,
        quick=True,
    ),
    "catboost": Method(
        "cat:boost",
        {
            "iterations": 250,
            "learning_rate": 0.1,
            "depth": 6,
            "l2_leaf_reg": 1.0,
            "border_count": 128,
            "rsm": 0.35,
            "grow_policy": "SymmetricTree",
        },
        scaled=False,
        quick=True,
    ),
    "random_forest": Method(
        "forests:random_forest",
        {
            "n_estimators": 60,
            "max_depth": 16,
            "min_samples_leaf": 2,
            "max_features": "sqrt",
            "max_samples": 4_000,
        },
        scaled=False,
        quick=True,
    ),
    "extra_trees": Method(
        "forests:extra_trees",
        {
            "n_estimators": 100,
            "max_depth": 24,
            "min_samples_leaf": 1,
            "max_features": "sqrt",
            "max_samples": 10_000,
        },
        quick=True,
    ),
    "mlp": Method("networks:mlp", _NETWORK | {"depth": 4, "width": 20}),
    "deep": Method("networks:mlp", _FUSION_PAPER | {"depth": 5, "width": 64}),
    "wide": Method("networks:mlp", _FUSION_PAPER | {"depth": 1, "width": 5000}, max_rows=12_000),
    "fusion": Method(
        "networks:fusion",
        _FUSION_PAPER | {"depth": 5, "width": 64, "wide_width": 5000, "joint_width": 16},
        max_rows=12_000,
    ),
    "cnn": Method("networks:cnn", _CNN, max_rows=3_000),
    # With the paper's C of 100 and gamma of 0.9, a row far from every support vector gets the
    # intercept alone, so the plainest frauds and the oddest genuine rows tie.
    "cnn_svm": Method(
        "networks:cnn_svm", _CNN | {"C": 10.0, "gamma": 0.01, "kernel": "rbf"}, max_rows=3_000
    ),
    "naive_bayes": Method("classic:naive_bayes", {"var_smoothing": 0.001}),
    "lda": Method("linear:lda", {"shrinkage": 0.01}, weighted=False, max_rows=100_000),
    "qda": Method("classic:qda", {"shrinkage": 0.1}, weighted=False, max_rows=100_000),
    "knn": Method(
        "classic:knn", {"n_neighbors": 15, "weights": "uniform"}, weighted=False, max_rows=10_000
    ),
    "svm": Method("kernels:svm", {"C": 1.0, "gamma": None, "kernel": "rbf"}, max_rows=KERNEL_ROWS),
    "decision_tree": Method(
        "forests:decision_tree", {"max_depth": 10, "min_samples_leaf": 10}, scaled=False
    ),
    "adaboost": Method(
        "classic:adaboost", {"n_estimators": 100, "learning_rate": 1.0}, max_rows=12_000
    ),
    "lstm": Method(
        "networks:lstm", _FUSION_PAPER | {"units": 32, "activation": "tanh"}, max_rows=8_000
    ),
    "small_cnn": Method(
        "networks:small_cnn",
        _FUSION_PAPER | {"filters": (8, 8, 8, 8), "kernel_size": 3},
        max_rows=12_000,
    ),
}
