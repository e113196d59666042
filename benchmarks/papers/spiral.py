"""Four interleaved spiral arms. The product's models are binary, so each class meets the rest."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from benchmarks.papers import study
from benchmarks.papers.study import Cell, Figures, Results
from fraud_core.models.pipeline import Examples, fit

TITLE = "The spiral study of Optimizing Neural Networks for Imbalanced Data"
ARMS, TURNS, TRAIN, TEST = 4, 2, 1600, 400
NOISE = 1 / 3  # of the gap between arms
MODELS = {
    "mlp": ("mlp", {"patience": 0}, 0.812),
    "knn": ("knn", {"n_neighbors": 15}, 0.79),
    "svm": ("svm", {"C": 50, "gamma": 1}, 0.77),
    "svm, gamma 10": ("svm", {"C": 50, "gamma": 10}, None),
    "decision_tree": ("decision_tree", {"max_depth": 10, "min_samples_leaf": 1}, 0.70),
    "naive_bayes": ("naive_bayes", {}, 0.2475),
    "lda": ("lda", {}, 0.2475),
    "qda": ("qda", {}, 0.215),
}


def points(count: int, rng: np.random.Generator) -> tuple[pl.DataFrame, np.ndarray]:
    arm, turns = rng.integers(ARMS, size=count), rng.uniform(0, TURNS, count)
    place = ARMS * turns * np.exp(2j * np.pi * (turns + arm / ARMS))
    x, y = rng.normal([place.real, place.imag], NOISE).astype(np.float32)
    return pl.DataFrame({"x": x, "y": y}), arm


def tested(label: str, seed: int) -> dict[str, Figures]:
    model, params, _ = MODELS[label]
    recipe = study.as_published(model, thin=False, params=params)
    rng = np.random.default_rng(seed)
    (train, arm), (test, truth) = points(TRAIN, rng), points(TEST, rng)
    ones = np.ones(TRAIN)
    scores = [
        fit(recipe, Examples(train, arm == one, ones, ones), study.COSTS, seed).raw_score(test)
        for one in range(ARMS)
    ]
    return {label: {"accuracy": float(np.mean(np.argmax(scores, axis=0) == truth))}}


def cells(full: bool) -> Iterator[Cell]:
    for seed in range(10 if full else 3):
        for label in MODELS:
            yield Cell(label, seed, partial(tested, label))


def tables(results: Results) -> Iterator[str]:
    yield study.table(results, {label: row[2:] for label, row in MODELS.items()}, ["accuracy"])
