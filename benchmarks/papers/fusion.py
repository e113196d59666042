"""Deep, wide and fused networks on 984 balanced rows, and the same fits at the true fraud rate."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from benchmarks.papers import study
from benchmarks.papers.study import Cell, Figures, Results

TITLE = "A new fusion neural network model and credit card fraud identification"
PUBLISHED = {"deep": (0.9492, 0.9444), "wide": (0.9543, 0.9503), "fusion": (0.9644, 0.9617)}
PUBLISHED_COST = {"deep": (273, 41), "wide": (1894, 39), "fusion": (2170, 39)}
STRONGEST = 8


def models(full: bool) -> dict[str, dict]:
    network = {"epochs": 100, "batch_size": 64, "patience": 0, "min_batches": 1}
    return {
        "deep": network,
        "wide": network | {"epochs": 1000 if full else 100},
        "fusion": network,
        "knn": {"n_neighbors": 5, "weights": "distance"},
        "decision_tree": {"max_depth": 15, "min_samples_leaf": 1},
        "naive_bayes": {"var_smoothing": 1e-9},
        "random_forest": study.library_forest(full) | {"max_depth": 3, "max_features": 5},
        "adaboost": {},
        "lstm": network | {"activation": "relu", "epochs": 100 if full else 30},
        "small_cnn": network,
    }


def balanced(seed: int) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Training rows, the balanced test rows, and those with genuine rows added to the true rate."""
    frauds = study.ulb().filter(Class=1)
    genuine = study.ulb().filter(Class=0).sample(fraction=1, shuffle=True, seed=seed)
    train, test = study.split(pl.concat([frauds, genuine[: len(frauds)]]), 0.2, seed)
    wanted = test["Class"].sum() * len(genuine) // len(frauds) - (test["Class"] == 0).sum()
    return train, test, pl.concat([test, genuine.slice(len(frauds), wanted)])


def tested(model: str, params: dict, seed: int) -> dict[str, Figures]:
    train, test, traffic = balanced(seed)
    fitted = study.fit_on(study.as_published(model, thin=False, params=params), train, seed)
    # Log-odds, because these overconfident networks round many probabilities to exactly 1.
    margin = fitted.raw_score(traffic) - fitted.members[0].shift
    start = time.process_time()
    fitted.raw_score(test[:100])
    cost = {
        "CPU ms for 100 rows": 1000 * (time.process_time() - start),
        "KB": len(fitted.members[0].scorer.to_bytes()) / 1024,
    }
    true_rate = study.prefixed("true-rate", study.measures(margin, traffic, threshold=0))
    return {model: study.measures(margin[: len(test)], test, threshold=0) | true_rate | cost}


def factors(seed: int) -> dict[str, Figures]:
    train, _, _ = balanced(seed)
    fitted = study.fit_on(study.as_published("logistic", thin=False, params={"C": 1}), train, seed)
    return {
        name: {"correlation": np.corrcoef(train[name], train["Class"])[0, 1], "logistic weight": w}
        for name, w in zip(fitted.columns, vars(fitted.members[0].scorer)["weights"], strict=True)
    }


def cells(full: bool) -> Iterator[Cell]:
    for seed in range(10 if full else 5):
        yield Cell("factors", seed, factors)
        for model, params in models(full).items():
            yield Cell(model, seed, partial(tested, model, params))


def tables(results: Results) -> Iterator[str]:
    rows = {model: PUBLISHED.get(model, ()) for model in models(False)}
    columns = ["accuracy", "F1", "true-rate precision", "true-rate F1", "true-rate AUPRC"]
    yield study.table(results, rows, columns)
    yield "Size and inference time:"
    yield study.table(results, PUBLISHED_COST, ["KB", "CPU ms for 100 rows"])
    strength = {
        name: abs(np.mean([run["correlation"] for run in runs.values()]))
        for name, runs in results.items()
        if name not in rows
    }
    strongest = sorted(strength, key=lambda name: -strength[name])[:STRONGEST]
    yield "The features most correlated with fraud in the balanced rows, standardised:"
    yield study.table(results, dict.fromkeys(strongest, ()), ["correlation", "logistic weight"])
