"""Deciding by card beside deciding by alert, with the same capacity for reviews.

    python -m benchmarks.cases [sparkov] [demo] [handbook]

Each backtest trains XGBoost once, under its own policy. Reviews and savings are worked out here
from the stored alerts, apart from the product's own measures.
"""

import sys
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from benchmarks.datasets import HANDBOOK, SPARKOV, data_file
from benchmarks.detection import SPARKOV_SETTINGS
from benchmarks.harness import HANDBOOK_SETTINGS, scratch_workspace
from fraud_core.local import demo_workspace
from fraud_core.local.simulation.traffic import simulate

FIGURES = """
SELECT
    count(*) AS alerts,
    count(DISTINCT (business_day, CASE per WHEN 'card' THEN card_id ELSE transaction_id END))
        AS reviews,
    count(*) FILTER (WHERE is_fraud) AS frauds_caught,
    sum((amount + fraud_fee) * recovery_rate) FILTER (WHERE is_fraud) AS recovered,
    max(review_cost) AS review_cost
FROM backtest_scores
JOIN backtests USING (backtest_id)
JOIN transactions USING (transaction_id, business_day)
LEFT JOIN (SELECT transaction_id, is_fraud FROM labels) AS frauds USING (transaction_id)
WHERE is_alert
"""


@dataclass(frozen=True)
class Trial:
    settings: str
    rows: pl.DataFrame
    first_day: date
    last_day: date
    capacity: int


def sparkov() -> Trial:
    rows = pl.read_csv(data_file(SPARKOV), infer_schema=False)
    last_day = date.fromisoformat(max(rows["trans_date_trans_time"])[:10])
    return Trial(SPARKOV_SETTINGS, rows, date(2020, 7, 4), last_day, capacity=8)


def demo() -> Trial:
    start, last_day = demo_workspace.START, demo_workspace.LAST_NIGHT
    traffic = simulate((last_day - start).days + 1, demo_workspace.CARDS, start=start)
    settings = demo_workspace.SETTINGS.replace("[columns]", '[columns]\nlabel = "fraud"')
    return Trial(settings, traffic.transactions, demo_workspace.FIRST_NIGHT, last_day, capacity=20)


def handbook() -> Trial:
    first_day, last_day = date(2018, 8, 8), date(2018, 8, 21)
    is_near = pl.col("TX_DATETIME").dt.date().is_between(first_day - timedelta(weeks=6), last_day)
    rows = pl.read_parquet(data_file(HANDBOOK)).filter(is_near)
    return Trial(HANDBOOK_SETTINGS, rows, first_day, last_day, capacity=50)


def compare(trial: Trial) -> pl.DataFrame:
    results = []
    with scratch_workspace(trial.settings) as bench:
        bench.fraud("ingest", "--history", bench.file("history.parquet", trial.rows))
        for per in ("alert", "card"):
            bench.fraud(
                *("backtest", "--from", trial.first_day, "--to", trial.last_day, "--per", per),
                *("--capacity", trial.capacity, "--model", "xgboost", "--retrain-every", 0),
            )
            results.append(bench.query(FIGURES).select(pl.lit(per).alias("per"), pl.all()))
    saved = pl.col("recovered") - pl.col("reviews") * pl.col("review_cost")
    return pl.concat(results).with_columns(saved=saved.round(2)).drop("review_cost")


if __name__ == "__main__":
    for make in (sparkov, demo, handbook):
        if make.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            trial = make()
            print(f"{make.__name__}, {trial.first_day} to {trial.last_day}, {trial.capacity} a day")
            print(compare(trial), flush=True)
