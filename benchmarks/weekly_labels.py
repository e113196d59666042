"""A first model's probabilities on four weeks of the Handbook data, by how often labels come.

    python -m benchmarks.weekly_labels

Each fraud is reported one to seven days after it. The reports arrive in daily or in weekly files.
"""

from datetime import date, timedelta

import polars as pl

from benchmarks.datasets import HANDBOOK, data_file
from benchmarks.harness import HANDBOOK_SETTINGS, Bench, scratch_workspace

FIRST_NIGHT, NIGHTS = date(2018, 6, 20), 28
DAY, REPORTED = pl.col("TX_DATETIME").dt.date(), pl.col("reported_at")


def summed_probability(
    bench: Bench, rows: pl.DataFrame, reports: pl.DataFrame, every: int
) -> float:
    # A catch-up gives each night the reports of its own date, so one file can stand for daily ones.
    for start in range(0, NIGHTS, NIGHTS if every == 1 else every):
        first = FIRST_NIGHT + timedelta(start)
        last = first + timedelta(NIGHTS - 1 if every == 1 else every - 1)
        arrived = REPORTED.is_between(FIRST_NIGHT, last if every == 1 else first - timedelta(1))
        if len(file := reports.filter(arrived)):
            bench.file(f"inbox/labels/{every}-{start}.csv", file)
        bench.file(f"inbox/{every}-{start}.parquet", rows.filter(DAY.is_between(first, last)))
        bench.fraud("nightly", check=False)
        for delivered in (bench.folder / "inbox").rglob("*.*"):
            delivered.unlink()
    scored = bench.query("SELECT count(*), sum(probability) FROM fraud.scores").row(0)
    assert scored[0] == len(rows.filter(DAY >= FIRST_NIGHT))
    return scored[1]


def main() -> None:
    rows = pl.read_parquet(data_file(HANDBOOK)).filter(DAY.lt(FIRST_NIGHT + timedelta(NIGHTS)))
    frauds = rows.filter(TX_FRAUD=1)
    lag = pl.duration(days=pl.col("TRANSACTION_ID") % 7 + 1)
    reports = frauds.select(transaction_id="TRANSACTION_ID", reported_at=DAY + lag)
    rows = rows.drop("TX_FRAUD")
    with scratch_workspace(HANDBOOK_SETTINGS.replace('label = "TX_FRAUD"', "")) as bench:
        bench.fraud(
            "ingest", "--history", bench.file("old.parquet", rows.filter(DAY < FIRST_NIGHT))
        )
        bench.fraud("labels", bench.file("old.csv", reports.filter(REPORTED < FIRST_NIGHT)))
        print(bench.fraud("train").output)
        for name, every in (("daily", 1), ("weekly", 7)):
            expected = summed_probability(bench.copy(), rows, reports, every)
            share = expected / len(frauds.filter(DAY >= FIRST_NIGHT))
            print(f"{name} files: summed probability / frauds {share:.2f}", flush=True)


if __name__ == "__main__":
    main()
