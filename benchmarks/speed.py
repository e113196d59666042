"""Whole processes, timed beside the plain pandas stack. Run it with nothing else running.

    python -m benchmarks.speed [small] [usual] [year] [tenfold] [long] [wide]

small    10,000 transactions a night, on the command line and through Airflow
usual    100,000 transactions a night and 67 days stored: the Handbook data, tiled ten times
year     the same night with 365 days stored
tenfold  a million transactions a night
long     retraining on 200,000 transactions a day for 180 days
wide     a file with 400 columns
"""

import statistics
import sys
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets import HANDBOOK, data_file
from benchmarks.harness import HANDBOOK_SETTINGS, Bench, Run, scratch_workspace, timed

ROOT = Path(__file__).parent.parent
START, HANDBOOK_DAYS = date(2018, 4, 1), 183
FIRST, NIGHT = 30, 97  # days after START; the data's first month has little fraud
REPEATS = 3


@cache
def handbook() -> pl.DataFrame:
    time = pl.col("TX_DATETIME").dt.cast_time_unit("ms")
    return pl.read_parquet(data_file(HANDBOOK)).with_columns(time)


def traffic(days: range, tiles: range) -> pl.DataFrame:
    """The Handbook's days, once for each tile with ids of its own. Before its start, it repeats."""
    number = (pl.col("TX_DATETIME").dt.date() - START).dt.total_days()
    pieces = []
    for lap in sorted({day // HANDBOOK_DAYS for day in days}):
        moved = handbook().with_columns(pl.col("TX_DATETIME") + timedelta(lap * HANDBOOK_DAYS))
        moved = moved.filter(number.is_between(days[0], days[-1]))
        pieces += [
            moved.with_columns(
                (pl.col("TRANSACTION_ID") + (lap + 5) * 2_000_000) * 100 + tile,
                pl.col("CUSTOMER_ID") + tile * 5_000,
                pl.col("TERMINAL_ID") + tile * 10_000,
            )
            for tile in tiles
        ]
    return pl.concat(pieces).sort("TX_DATETIME")


def show(what: str, result: object, note: str = "") -> None:
    print(f"{what:<52}{result!s:<22}{note}", flush=True)


def plain(bench: Bench, step: str, path: Path) -> Run:
    url = bench.fraud("db", "url").output.strip()
    command = [sys.executable, "-m", "benchmarks.plain_stack", step, path]
    environment = {"PYTHONPATH": str(ROOT), "GX_ANALYTICS_ENABLED": "false"}
    return timed(command, bench.folder, DATABASE_URL=url, **environment)


def load_history(bench: Bench, days: range, tiles: range, days_a_file: int) -> None:
    for start in range(0, len(days), days_a_file):
        rows = traffic(days[start : start + days_a_file], tiles)
        bench.fraud("ingest", "--history", bench.file("history.parquet", rows))
    settle(bench)


def settle(bench: Bench) -> None:
    """Do now what PostgreSQL would otherwise do in the background of a timed run."""
    bench.fraud("sql", "VACUUM ANALYZE")
    bench.fraud("sql", "CHECKPOINT")


def nights(bench: Bench, days: range, tiles: range) -> Run:
    """The median of these nights."""
    runs = []
    for day in days:
        bench.file(f"inbox/{day}.csv", traffic(range(day, day + 1), tiles))
        bench.fraud("sql", "CHECKPOINT")
        runs.append(bench.fraud("nightly"))
    return statistics.median_low((run.seconds, run) for run in runs)[1]


def usual(bench: Bench) -> Run:
    tiles = range(10)
    show("fraud --help", bench.fraud("--help"))
    rows = traffic(range(FIRST, NIGHT), tiles)
    bench.fraud("sql", "SELECT 1")
    loaded = bench.fraud("ingest", "--history", bench.file("history.csv", rows))
    settle(bench)
    # A tenth is enough to give its rate, and flatters it: its indexes stay small.
    sample = bench.file("sample.csv", rows[: len(rows) // 10])
    to_sql = (
        plain(bench, "load", sample).seconds
        - plain(bench, "load", bench.file("none.csv", rows[:0])).seconds
    )
    show(
        f"History load, {len(rows):,} rows", loaded, f"{10 * to_sql / loaded.seconds:.1f} x to_sql"
    )

    show("Default retraining", bench.fraud("train"))
    show("  its champion", bench.query("SELECT name FROM fraud.models").item())
    plain(bench, "train", bench.file("small.csv", traffic(range(FIRST, NIGHT), range(1))))
    bench.fraud(
        "sql",
        "INSERT INTO public.transactions SELECT transaction_id::bigint, occurred_at, "
        "card_id::bigint, terminal_id::bigint, amount, (label_id IS NOT NULL)::int "
        "FROM fraud.transactions LEFT JOIN fraud.labels USING (transaction_id) "
        "ORDER BY occurred_at ON CONFLICT DO NOTHING",
    )
    settle(bench)
    night = nights(bench, range(NIGHT, NIGHT + REPEATS), tiles)
    baseline = plain(bench, "night", bench.folder / f"inbox/{NIGHT}.csv")
    show("The plain stack's night", baseline)
    show("fraud nightly", night, f"{baseline.seconds / night.seconds:.1f} x the plain stack")

    through_airflow(bench, tiles)
    parse_dags(bench)

    frauds = rows.filter(pl.col("TX_FRAUD") == 1).select(
        transaction_id="TRANSACTION_ID", reported_at=pl.col("TX_DATETIME") + timedelta(5)
    )
    show(f"fraud labels, {len(frauds):,} rows", bench.fraud("labels", bench.file("l.csv", frauds)))
    show("fraud report", bench.fraud("report"))
    show("fraud status", bench.fraud("status", check=False))
    first, last = (START + timedelta(day) for day in (NIGHT - 14, NIGHT - 8))
    replay = bench.fraud("backtest", "--from", first, "--to", last, "--model", "xgboost")
    show("fraud backtest --model xgboost, a week", replay)
    return night


def through_airflow(bench: Bench, tiles: range) -> None:
    day = NIGHT + REPEATS
    bench.file(f"inbox/{day}.csv", traffic(range(day, day + 1), tiles))
    bench.fraud("airflow", "version")  # sets up Airflow's tables
    show("The night through Airflow", bench.fraud("airflow", "dags", "test", "fraud_nightly"))
    # The night has matured rows to learn from. The champion stays, for the timings that follow.
    with (bench.folder / "fraud.toml").open("a") as settings:
        settings.write('[training]\npromotion = "manual"\n')
    show("Retraining through Airflow", bench.fraud("airflow", "dags", "test", "fraud_retrain"))


def parse_dags(bench: Bench) -> None:
    parse = (
        "import runpy, time; from airflow.sdk import dag, task; start = time.perf_counter(); "
        f"runpy.run_path({str(ROOT / 'dags' / 'fraud_dags.py')!r}); "
        "print(f'{time.perf_counter() - start:.2f} s')"
    )
    parsed = timed([sys.executable, "-c", parse], bench.folder, AIRFLOW_HOME=str(bench.folder))
    show("Parsing the DAGs, beyond Airflow's import", parsed.output.splitlines()[-1])


def year(bench: Bench, usual_night: Run) -> None:
    day = NIGHT + REPEATS + 1
    load_history(bench, range(day - 365, FIRST), range(10), days_a_file=100)
    night = nights(bench, range(day, day + REPEATS), range(10))
    show("fraud nightly, a year stored", night, f"{night.seconds / usual_night.seconds:.2f} x")


def small() -> None:
    tiles = range(1)
    with scratch_workspace(HANDBOOK_SETTINGS) as bench:
        history = bench.file("history.csv", traffic(range(FIRST, NIGHT), tiles))
        bench.fraud("sql", "SELECT 1")
        show("Small: history load, 67 days", bench.fraud("ingest", "--history", history))
        show("Small: default retraining", bench.fraud("train"))
        show("Small: fraud nightly", nights(bench, range(NIGHT, NIGHT + REPEATS), tiles))
        through_airflow(bench, tiles)


def tenfold() -> None:
    with scratch_workspace(HANDBOOK_SETTINGS) as bench:
        history = bench.file("history.parquet", traffic(range(NIGHT - 37, NIGHT), range(100)))
        show("Tenfold: history load, 37 days", bench.fraud("ingest", "--history", history))
        show("Tenfold: default retraining", bench.fraud("train"))
        show("  its champion", bench.query("SELECT name FROM fraud.models").item())
        show("Tenfold: fraud nightly", nights(bench, range(NIGHT, NIGHT + 1), range(100)))


def long() -> None:
    with scratch_workspace(HANDBOOK_SETTINGS) as bench:
        load_history(bench, range(180), range(21), days_a_file=90)
        stored = bench.query("SELECT sum(transactions) FROM fraud.parts").item()
        show(f"Default retraining, {stored:,} rows", bench.fraud("train"))


def wide() -> None:
    rows = traffic(range(FIRST, FIRST + 31), range(1))
    noise = np.random.default_rng(0).normal(size=(len(rows), 394)).round(3)
    extra = pl.DataFrame(noise, [f"V{number}" for number in range(394)])
    rows = rows.hstack(extra.with_columns(pl.when(pl.all() > -0.5).then(pl.all()).name.keep()))
    is_tonight = pl.col("TX_DATETIME").dt.date() == START + timedelta(FIRST + 30)
    settings = HANDBOOK_SETTINGS.replace("entities", f"numeric = {extra.columns}\nentities")
    with scratch_workspace(settings) as bench:
        history = bench.file("history.csv", rows.filter(~is_tonight))
        show("400 columns: 290,000 rows of history", bench.fraud("ingest", "--history", history))
        show("400 columns: default retraining", bench.fraud("train"))
        bench.file("inbox/day.csv", rows.filter(is_tonight))
        show("400 columns: a night of 10,000 rows", bench.fraud("nightly"))


def main(parts: list[str]) -> None:
    if {"usual", "year"} & set(parts):
        with scratch_workspace(HANDBOOK_SETTINGS) as bench:
            night = usual(bench)
            if "year" in parts:
                year(bench, night)
    for benchmark in (small, tenfold, long, wide):
        if benchmark.__name__ in parts:
            benchmark()


if __name__ == "__main__":
    main(sys.argv[1:] or ["small", "usual", "year", "tenfold", "long", "wide"])
