"""The record of each backtest, and the scores of the latest."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from fraud_core.decisions.policy import Policy
from fraud_core.store import bulk
from fraud_core.store.database import Transaction


@dataclass(frozen=True)
class Backtest:
    first_day: date
    last_day: date
    models: dict[str, str]  # each model's name, by the night that it took over
    top_k: int
    transactions: int
    judged: int
    frauds: int
    verdict_error_rate: float | None
    assumed_delay_days: int | None


def add(tx: Transaction, backtest: Backtest, policy: Policy, results: pl.DataFrame) -> int:
    """Record it, and drop the scores of the one before. Returns its id."""
    terms = dict(policy.costs) | {"daily_capacity": policy.daily_capacity}
    backtest_id = tx.one(int, "backtests.add", **vars(backtest), **terms)
    if len(results):
        bulk.copy_in(tx, "fraud.backtest_results", _with_id(results, backtest_id))
    return backtest_id


def add_scores(tx: Transaction, backtest_id: int, rows: pl.DataFrame) -> None:
    scores = rows.select("transaction_id", "business_day", "probability", "is_alert")
    bulk.copy_in(tx, "fraud.backtest_scores", _with_id(scores, backtest_id))


def _with_id(frame: pl.DataFrame, backtest_id: int) -> pl.DataFrame:
    return frame.with_columns(backtest_id=pl.lit(backtest_id, pl.Int64))
