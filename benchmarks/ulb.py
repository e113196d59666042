"""The ULB time split, through the command line: train on the first 80%, score the rest.

    python -m benchmarks.ulb            the default search
    python -m benchmarks.ulb models     each of the ten main models, and again with SMOTE
    python -m benchmarks.ulb mlp cnn    only these

The figures are worked out here from the stored scores, apart from the product's own measures.
"""

import sys

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.datasets import ULB, ULB_HISTORY_ROWS, data_file
from benchmarks.harness import Bench, scratch_workspace

REVIEW = 10.0
SETTINGS = f"""
[columns]
id = "id"
time = "Time"
amount = "Amount"
label = "Class"
numeric = {[f"V{n}" for n in range(1, 29)]}

[file]
time_origin = 2013-09-01T00:00:00Z

[labels]
delay_days = 0

[costs]
review = {REVIEW}
"""
MAIN_MODELS = [
    *("logistic", "random_forest", "xgboost", "catboost"),
    *("mlp", "deep", "wide", "fusion", "cnn", "cnn_svm"),
]


def read_ulb() -> pl.DataFrame:
    return pl.read_csv(data_file(ULB), schema_overrides={"Time": pl.Float64}).with_row_index("id")


def savings_ratio(alerted: np.ndarray, is_fraud: np.ndarray, amount: np.ndarray) -> float:
    loss = amount * is_fraud
    cost = loss[~alerted].sum() + REVIEW * alerted.sum()
    return 1 - cost / min(loss.sum(), REVIEW * len(loss))


def figures(probability: np.ndarray, is_fraud: np.ndarray, amount: np.ndarray) -> dict[str, float]:
    return {
        "AUPRC": average_precision_score(is_fraud, probability),
        "ROC AUC": roc_auc_score(is_fraud, probability),
        "savings": savings_ratio(probability * amount >= REVIEW, is_fraud, amount),
        "expected / true frauds": probability.sum() / is_fraud.sum(),
    }


def train_and_score(loaded: Bench, later: pl.DataFrame, *options: str) -> None:
    bench = loaded.copy()
    training = bench.fraud("train", *options)
    bench.fraud("score")
    scores = bench.query("SELECT probability FROM fraud.scores ORDER BY transaction_id::int")
    found = figures(
        *(c.to_numpy() for c in (scores["probability"], later["Class"], later["Amount"]))
    )
    if not options:
        print(training.output)
    listed = ", ".join(f"{name} {value:.3f}" for name, value in found.items())
    print(f"{' '.join(['fraud train', *options])}: {training}; {listed}", flush=True)


def main(models: list[str]) -> None:
    rows = read_ulb()
    history, later = rows[:ULB_HISTORY_ROWS], rows[ULB_HISTORY_ROWS:]
    with scratch_workspace(SETTINGS) as bench:
        bench.fraud("ingest", "--history", bench.file("history.parquet", history))
        bench.fraud("ingest", bench.file("later.parquet", later.drop("Class")))
        for model in models:
            train_and_score(bench, later, "--model", model, "--resampler", "smote")
            train_and_score(bench, later, "--model", model)
        if not models:
            train_and_score(bench, later)


if __name__ == "__main__":
    main(MAIN_MODELS if sys.argv[1:] == ["models"] else sys.argv[1:])
