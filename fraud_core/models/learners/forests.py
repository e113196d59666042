"""Forests are grown by scikit-learn and kept in XGBoost's format.

That format loads and scores several times faster, and explains each score by the path it took.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from fraud_core.models.learners.xgb import ShareTrees
from fraud_core.models.predictor import threads
from fraud_core.models.rows import Rows

NO_PARENT = 2**31 - 1


def random_forest(rows: Rows, seed: int, **params: Any) -> ShareTrees:
    return _grow(rows, seed, bootstrap=True, splitter="best", **params)


def extra_trees(rows: Rows, seed: int, **params: Any) -> ShareTrees:
    return _grow(rows, seed, bootstrap=False, splitter="random", **params)


def decision_tree(rows: Rows, seed: int, **params: Any) -> ShareTrees:
    return _grow(rows, seed, 1, len(rows), bootstrap=False, splitter="best", **params)


def _grow(
    rows: Rows, seed: int, n_estimators: int, max_samples: int, bootstrap: bool, **params: Any
) -> ShareTrees:
    # scikit-learn's own forest draws rows by their weight, which would leave a tree few frauds.
    from sklearn.tree import DecisionTreeClassifier

    if n_estimators < 1:
        raise ValueError("it needs a tree or more.")

    def grow(tree_seed: int) -> Any:
        sample = rows.at_most(max_samples, np.random.default_rng(tree_seed), bootstrap)
        tree = DecisionTreeClassifier(random_state=tree_seed, **params)
        return tree.fit(sample.x, sample.is_fraud, sample_weight=sample.weight)

    with ThreadPoolExecutor(threads()) as pool:
        seeds = np.random.default_rng(seed).integers(2**31, size=n_estimators).tolist()
        return as_forest(list(pool.map(grow, seeds)))


def as_forest(trees: list[Any]) -> ShareTrees:
    width = str(trees[0].n_features_in_)
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "tree_info": [0] * len(trees),
        "trees": [_exported(tree, place, len(trees)) for place, tree in enumerate(trees)],
    }
    learner = {
        "attributes": {},
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {"base_score": "[0]", "num_class": "0", "num_feature": width},
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    return ShareTrees.from_bytes(json.dumps({"learner": learner, "version": [3, 2, 0]}).encode())


def _exported(classifier: Any, place: int, trees: int) -> dict[str, Any]:
    tree = classifier.tree_
    # XGBoost wants each right child straight after its sibling.
    splits = np.flatnonzero(tree.children_left >= 0)
    order = np.append(0, np.column_stack([tree.children_left, tree.children_right])[splits])
    renumbered = np.argsort(order)
    is_leaf = tree.children_left[order] < 0
    left = np.where(is_leaf, -1, renumbered[tree.children_left[order]])
    share = tree.value[order, 0] @ classifier.classes_.astype(float) / trees
    # scikit-learn goes left at `x <= threshold` in doubles, XGBoost at `x < bound` in singles.
    threshold = np.minimum(tree.threshold[order], 1e38)
    bound = threshold.astype(np.float32)
    bound = np.where(bound > threshold, bound, np.nextafter(bound, np.float32(np.inf)))
    return {
        "id": place,
        "tree_param": {
            "num_nodes": str(len(order)),
            "num_feature": str(tree.n_features),
            "size_leaf_vector": "1",
        },
        "left_children": left.tolist(),
        "right_children": np.where(is_leaf, -1, left + 1).tolist(),
        "parents": [NO_PARENT, *np.repeat(renumbered[splits], 2).tolist()],
        "split_indices": np.where(is_leaf, 0, tree.feature[order]).tolist(),
        "split_conditions": np.where(is_leaf, share, bound).tolist(),
        "default_left": np.where(is_leaf, 0, tree.missing_go_to_left[order]).tolist(),
        "sum_hessian": tree.weighted_n_node_samples[order].tolist(),
        "base_weights": [0.0] * len(order),
        "loss_changes": [0.0] * len(order),
    }
