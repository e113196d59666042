"""A small perceptron under each resampler, and the nested validation that the paper proposes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

from benchmarks.papers import study
from benchmarks.papers.study import Cell, Figures, Results

TITLE = "Optimizing Neural Networks for Imbalanced Data"
PUBLISHED = {"none": (13, 23), "under": (836, 15), "over": (20, 21), "smote": (26, 26)}
PROPOSED = ["smote_enn", "adasyn", "borderline_smote", "svm_smote", "rose"]


def judged(
    resampler: str, thin: bool, train: pl.DataFrame, test: pl.DataFrame, seed: int
) -> Figures:
    # Thinned rows make few batches of 2,048, so they keep the product's floor on steps.
    params = {} if thin else {"min_batches": 1}
    recipe = study.as_published("mlp", thin, resampler=resampler, params=params)
    return study.measures(study.own_probability(study.fit_on(recipe, train, seed), test), test)


def tested(resampler: str, thin: bool, seed: int) -> dict[str, Figures]:
    train, test = study.split(study.ulb().drop("Time"), 0.2, seed)
    return {resampler: judged(resampler, thin, train, test, seed)}


def folds(rows: pl.DataFrame, count: int, seed: int) -> list[tuple[pl.DataFrame, pl.DataFrame]]:
    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    return [(rows[a], rows[b]) for a, b in splitter.split(rows["Class"], rows["Class"])]


def nested(full: bool, fold: int) -> dict[str, Figures]:
    train, test = folds(study.ulb().drop("Time"), 5 if full else 3, 0)[fold]
    inner = folds(train, 3 if full else 2, 0)
    promised = {
        resampler: np.mean([judged(resampler, not full, *pair, 0)["AUPRC"] for pair in inner])
        for resampler in PUBLISHED
    }
    best = max(promised, key=lambda resampler: promised[resampler])
    figures = {"chosen": best, "inner AUPRC": promised[best]}
    return {"nested": figures | judged(best, not full, train, test, 0)}


def cells(full: bool) -> Iterator[Cell]:
    for seed in range(10 if full else 3):
        for resampler in [*PUBLISHED, *PROPOSED]:
            main = resampler in PUBLISHED
            yield Cell(resampler, seed, partial(tested, resampler, not (main or full)), main)
    for fold in range(5 if full else 3):
        yield Cell("nested", fold, partial(nested, full), main=False)


def tables(results: Results) -> Iterator[str]:
    rows = PUBLISHED | dict.fromkeys(PROPOSED, ())
    yield study.table(results, rows, ["false positives", "false negatives", "AUPRC"])
    yield "Nested validation, choosing among the first four by AUPRC; a seed is an outer fold:"
    yield study.table(results, {"nested": ()}, ["chosen", "inner AUPRC", "AUPRC"])
