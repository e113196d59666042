"""The command line with default settings, beside one plain XGBoost in the same run.

    python -m benchmarks.beside_xgboost [ieee] [ieee-slow] [transfers] [no-verdicts] [verdicts]

`fraud train` learns from the history, and `fraud nightly` then scores the last days, whose label
column is known `delay_days` late. The figures are worked out here, from the stored scores.
"""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import plain_xgboost, transfers
from benchmarks.datasets import IEEE, data_file
from benchmarks.harness import Bench, scratch_workspace

REVIEW = 10.0
ORIGIN = date(2020, 1, 1)  # where `fraud init` starts a time that is a plain number


@dataclass(frozen=True)
class Protocol:
    rows: pl.DataFrame
    id: str
    time: str
    amount: str
    label: str
    day_length: int  # in the time's unit
    scored_days: int
    delay_days: int

    @property
    def day(self) -> np.ndarray:
        return self.rows[self.time].to_numpy() // self.day_length

    @property
    def is_scored(self) -> np.ndarray:
        return self.day > self.day.max() - self.scored_days

    def figures(self, probability: np.ndarray) -> dict[str, float]:
        scored = self.rows.filter(self.is_scored)
        fraud, amount = scored[self.label].to_numpy() == 1, scored[self.amount].to_numpy()
        alerted = probability * amount >= REVIEW
        cost = amount[fraud & ~alerted].sum() + REVIEW * alerted.sum()
        return {
            "average precision": average_precision_score(fraud, probability),
            "ROC AUC": roc_auc_score(fraud, probability),
            "savings": 1 - cost / min(amount[fraud].sum(), REVIEW * len(amount)),
            "probability / frauds": probability.sum() / fraud.sum(),
            "expected / true loss": probability @ amount / amount[fraud].sum(),
        }

    def stored_figures(self, bench: Bench, table: str) -> dict[str, float]:
        query = f"SELECT transaction_id, probability FROM fraud.{table}"
        scores = bench.query(query, transaction_id=pl.String, probability=pl.Float64)
        ids = self.rows.filter(self.is_scored)[self.id].cast(pl.String)
        return self.figures(ids.replace_strict(*scores).to_numpy())


def ieee(delay_days: int) -> Protocol:
    names = ("TransactionID", "TransactionDT", "TransactionAmt", "isFraud")
    return Protocol(pl.read_parquet(data_file(IEEE)), *names, 86_400, 28, delay_days)


def mobile_money() -> Protocol:
    return Protocol(transfers.simulate(), "id", "step", "amount", "fraud", 24, 8, 3)


@contextmanager
def as_guessed(protocol: Protocol, history: pl.DataFrame) -> Iterator[Bench]:
    with scratch_workspace("") as bench:
        path, settings = bench.file("history.parquet", history), bench.folder / "fraud.toml"
        settings.unlink()
        print(bench.fraud("init", path).output)
        text = settings.read_text()
        for name, value in (("delay_days", protocol.delay_days), ("review", REVIEW)):
            text = re.sub(rf"(?m)^{name} = \S+", f"{name} = {value}", text)
        settings.write_text(text)
        bench.fraud("ingest", "--history", path)
        yield bench


def ours(protocol: Protocol) -> dict[str, float]:
    with as_guessed(protocol, protocol.rows.filter(~protocol.is_scored)) as bench:
        training = bench.fraud("train")
        print(training.output, bench.fraud("models", "show").output, f"Training took {training}.")
        bench.file("inbox/scored.parquet", protocol.rows.filter(protocol.is_scored))
        bench.fraud("nightly")
        return protocol.stored_figures(bench, "scores") | {"CPU seconds": training.cpu_seconds}


def plain(protocol: Protocol) -> dict[str, float]:
    x = protocol.rows.drop(protocol.id, protocol.time, protocol.label).to_pandas()
    is_fraud, day = protocol.rows[protocol.label].to_numpy() == 1, protocol.day
    mature = day < day[protocol.is_scored].min() - protocol.delay_days
    start = time.process_time()
    probability = plain_xgboost.scores(x, is_fraud, mature, protocol.is_scored)
    return protocol.figures(probability) | {"CPU seconds": time.process_time() - start}


def side_by_side(protocol: Protocol) -> dict[str, dict[str, float]]:
    return {"ours": ours(protocol), "plain XGBoost": plain(protocol)}


def reviewed(protocol: Protocol, *options: object) -> dict[str, dict[str, float]]:
    """A first model serves until four weeks of its nights have matured, and a second for two more.

    The figures are the second's.
    """
    protocol, first_serves = replace(protocol, scored_days=14), protocol.delay_days + 28
    last = ORIGIN + timedelta(int(protocol.day.max()))
    first = last - timedelta(protocol.scored_days + first_serves - 1)
    with as_guessed(protocol, protocol.rows) as bench:
        span = ["--from", first, "--to", last, "--retrain-every", first_serves]
        print(bench.fraud("backtest", *span, "--model", "xgboost", *options).output)
        return {"ours": protocol.stored_figures(bench, "backtest_scores")}


BENCHMARKS = {
    "ieee": lambda: side_by_side(ieee(7)),
    "ieee-slow": lambda: side_by_side(ieee(30)),
    "transfers": lambda: side_by_side(mobile_money()),
    "no-verdicts": lambda: reviewed(ieee(30)),
    "verdicts": lambda: reviewed(ieee(30), "--verdict-errors", 0.05),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(name, pd.DataFrame(BENCHMARKS[name]()).T.round(3).to_string(), sep="\n", flush=True)
