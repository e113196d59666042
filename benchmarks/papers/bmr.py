"""Selection and SMOTE in both orders, four classifiers, with and without Bayes minimum risk."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from scipy import stats

from benchmarks.papers import study
from benchmarks.papers.study import COSTS, Cell, Figures, Results
from fraud_core.decisions.costs import savings
from fraud_core.decisions.policy import Policy
from fraud_core.models.calibration import fit_calibrator
from fraud_core.models.rows import sigmoid
from fraud_core.models.zoo import SELECTORS

TITLE = (
    "Optimization of Imbalanced and Multidimensional Learning Under Bayes Minimum Risk and "
    "Savings Measure"
)
TEST, CALIBRATE = 0.25, 0.15  # shares of all rows
CLASSIFIERS = ("random_forest", "logistic", "xgboost", "catboost")
# Savings for each of CLASSIFIERS, without BMR and with it: the paper's tables 6, 5 and 8.
PUBLISHED = {
    "plain": ((0.508, 0.341, 0.476, 0.502), (0.752, 0.798, 0.837, 0.845)),
    "smote": ((None,) * 4, (0.972, 0.906, 0.976, 0.976)),
    "su": ((None,) * 4, (0.802, 0.829, 0.812, 0.862)),
    "su+smote": ((0.782, 0.756, 0.865, 0.899), (0.92, 0.892, 0.904, 0.925)),
    "gain_ratio+smote": ((0.247, 0.114, 0.261, 0.36), (0.605, 0.405, 0.665, 0.765)),
    "chi2+smote": ((0.328, 0.043, 0.301, 0.391), (0.484, 0.376, 0.541, 0.861)),
    "relieff+smote": ((0.478, 0.183, 0.241, 0.437), (0.614, 0.556, 0.661, 0.821)),
    "svm_aw+smote": ((0.213, 0.057, 0.136, 0.131), (0.525, 0.396, 0.597, 0.791)),
    "smote+su": ((0.458, 0.143, 0.281, 0.377), (0.654, 0.496, 0.561, 0.871)),
    "smote+gain_ratio": ((0.157, 0.104, 0.191, 0.35), (0.535, 0.315, 0.645, 0.685)),
    "smote+chi2": ((0.318, 0.033, 0.261, 0.381), (0.444, 0.326, 0.451, 0.831)),
    "smote+relieff": ((0.428, 0.133, 0.211, 0.357), (0.554, 0.536, 0.611, 0.741)),
    "smote+svm_aw": ((0.183, 0.013, 0.306, 0.081), (0.455, 0.346, 0.577, 0.621)),
}
HEADLINE = ("plain", "smote", "su", "su+smote")
SAVINGS = ["savings at 0.5", "savings with BMR", "savings with calibrated BMR"]
# Recall, precision, G-mean and F1 of su+smote without BMR, from table 5.
PUBLISHED_COUNTS = (
    (0.973, 0.554, 0.974, 0.977),
    (0.913, 0.883, 0.829, 0.886),
    (0.968, 0.766, 0.907, 0.904),
    (0.991, 0.771, 0.968, 0.997),
)


def table_3(full: bool) -> dict[str, dict]:
    xgboost = {"objective": "reg:squarederror", "max_depth": 10, "reg_alpha": 6}
    return {
        "random_forest": study.library_forest(full) | {"max_depth": 10},
        "logistic": {"C": 1},
        "xgboost": study.LIBRARY_XGBOOST | xgboost | {"min_child_weight": 100},
        "catboost": {"grow_policy": "Lossguide", "iterations": 250, "depth": 12, "l2_leaf_reg": 3},
    }


def tested(steps: str, model: str, full: bool, seed: int) -> dict[str, Figures]:
    rest, test = study.split(study.ulb(), TEST, seed)
    train, held_out = study.split(rest, CALIBRATE / (1 - TEST), seed)
    order = steps.split("+")
    recipe = study.as_published(
        model,
        thin=not full,
        params=table_3(full)[model],
        resampler="smote" if "smote" in order else "none",
        neighbours=7,
        selector=next((step for step in order if step in SELECTORS), None),
        select_first=order[0] != "smote",
    )
    fitted = study.fit_on(recipe, train, seed)
    held, later = study.examples(held_out), study.examples(test)
    calibrator = fit_calibrator(
        fitted.raw_score(held.features), held.is_fraud, held.loss, held.weight
    )
    raw = fitted.raw_score(later.features)
    own = sigmoid(raw - fitted.members[0].shift)
    alerts = {
        SAVINGS[0]: own >= 0.5,
        SAVINGS[1]: Policy(costs=COSTS).alerts(own, later.loss),
        SAVINGS[2]: Policy(costs=COSTS).alerts(calibrator.probability(raw, later.loss), later.loss),
        "savings": Policy(costs=COSTS).alerts(later.is_fraud.astype(float), later.loss),
    }
    ratios = {
        name: savings(a, later.is_fraud, later.loss, COSTS).ratio for name, a in alerts.items()
    }
    perfect = {"savings": ratios.pop("savings")}
    return {f"{steps}, {model}": study.measures(own, test) | ratios, "knowing every label": perfect}


def cells(full: bool) -> Iterator[Cell]:
    for steps in PUBLISHED:
        for seed in range(10 if full else 5 if steps in HEADLINE else 2):
            for model in CLASSIFIERS:
                run = partial(tested, steps, model, full)
                yield Cell(f"{steps} {model}", seed, run, main=steps in HEADLINE)


def p_value(differences: np.ndarray) -> float:
    """A paired t-test, with the variance widened because the splits share their rows."""
    runs = len(differences)
    variance = differences.var(ddof=1) * (1 / runs + TEST / (1 - TEST))
    return float(2 * stats.t.sf(abs(differences.mean()) / np.sqrt(variance), runs - 1))


def significance(results: Results) -> str:
    columns = ["F1", "ROC AUC", *SAVINGS[1:]]
    lines = []
    for pair in combinations(CLASSIFIERS, 2):
        one, other = (results.get(f"su+smote, {model}", {}) for model in pair)
        if len(seeds := one.keys() & other.keys()) > 1:
            gaps = np.array([[one[s][c] - other[s][c] for s in seeds] for c in columns])
            lines.append(
                [" - ".join(pair), *(f"{g.mean():+.3f}, p {p_value(g):.2f}" for g in gaps)]
            )
    return study.markdown(["su+smote", *columns], lines)


def tables(results: Results) -> Iterator[str]:
    rows = {
        f"{steps}, {model}": theirs
        for steps, published in PUBLISHED.items()
        for model, *theirs in zip(CLASSIFIERS, *published, strict=True)
    }
    yield study.table(results, rows, SAVINGS)
    yield study.table(results, {"knowing every label": ()}, ["savings"])
    yield "The paper's best pipeline, at a threshold of 0.5:"
    best = {f"su+smote, {m}": row for m, row in zip(CLASSIFIERS, PUBLISHED_COUNTS, strict=True)}
    yield study.table(results, best, ["recall", "precision", "G-mean", "F1", "ROC AUC"])
    yield "Differences between its classifiers, by a paired t-test corrected for shared rows:"
    yield significance(results)
