"""One convolutional network, then an SVM with each of four kernels on its flattened features."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.papers import study
from benchmarks.papers.study import Cell, Figures, Results
from fraud_core.models.predictor import in_batches
from fraud_core.models.resampling import resample
from fraud_core.models.rows import Rows, sigmoid
from fraud_core.models.scaling import Scaler
from fraud_core.models.thinning import thin
from fraud_core.models.zoo import MODELS

TITLE = (
    "A Hybrid Convolutional Neural Network and Support Vector Machine-Based Credit Card Fraud "
    "Detection Model"
)
COLUMNS = ["accuracy", "precision", "recall", "F1", "ROC AUC"]
PUBLISHED = {"cnn": (), "rbf": (0.9108, 0.905, 0.9034, 0.9041, 0.9105)}
PUBLISHED |= {"linear": (0.9062,), "sigmoid": (), "poly": ()}


def tested(full: bool, seed: int) -> dict[str, Figures]:
    """Takes the pipeline's steps one by one, so that the kernels share a network."""
    from fraud_core.models.learners import networks

    train, test = study.split(study.ulb(), 0.2, seed)
    recipe = study.as_published("cnn", thin=not full, resampler="smote")
    known = study.weighted_for(recipe, study.examples(train))
    rows = Rows(known.features.to_numpy(), known.is_fraud, known.weight)
    if recipe.thin:
        rows = thin(rows, seed, MODELS["cnn"].max_rows)
    no_categories = np.zeros(known.features.width, bool)
    scaler = Scaler.learn(rows, no_categories, tame_tails=False)
    rows = resample(rows, recipe, no_categories, seed)
    rows = replace(rows, x=scaler.scale(rows.x))
    network = networks.cnn(rows, seed, **MODELS["cnn"].params | {"patience": 0})

    later = study.examples(test)
    x = scaler.scale(later.features.to_numpy())
    hybrids = {
        kernel: networks.with_svm(network, rows, seed, C=100, gamma=0.9, kernel=kernel)
        for kernel in list(PUBLISHED)[1:]
    }
    flattened = in_batches(hybrids["rbf"].extractor.outputs, x, 1000)
    margins = {kernel: hybrid.svm.margin(flattened) for kernel, hybrid in hybrids.items()}
    as_if_balanced = np.where(later.is_fraud, 1, later.is_fraud.sum() / (~later.is_fraud).sum())
    results = {}
    for label, margin in (margins | {"cnn": network.margin(x)}).items():
        true_rate = study.measures(sigmoid(margin), test)
        balanced = study.counts(margin >= 0, later.is_fraud, as_if_balanced)
        results[label] = true_rate | balanced | study.prefixed("true-rate", true_rate)
    return results


def cells(full: bool) -> Iterator[Cell]:
    for seed in range(5 if full else 2):
        yield Cell("kernels", seed, partial(tested, full))


def tables(results: Results) -> Iterator[str]:
    yield study.table(results, PUBLISHED, [*COLUMNS, "true-rate precision", "true-rate AUPRC"])
