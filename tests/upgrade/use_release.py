"""A team's first weeks with 0.1.0. This script runs on that release's code, never on today's.

In the current folder it leaves a workspace, a backup, and the next night's files in `tomorrow`.
It then copies the database to KEPT, and runs that night in the original.

Usage: use_release.py KEPT REVIEWER PASSWORD
"""

import os
import shutil
import sys
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import psycopg2
from fraud_core.cli.main import fraud
from fraud_core.simulation.traffic import simulate

URL = os.environ["FRAUD_DATABASE_URL"]
START, HISTORY_DAYS, NIGHTS = date(2025, 1, 6), 16, 7
TRAFFIC = simulate(HISTORY_DAYS + NIGHTS + 1, 300, 3, START, lag_days=(1, 3), fraud_rate=0.03)
SETTINGS = """
[columns]
id = "id"
time = "time"
amount = "amount"
card = "card"
approved = "approved"
entities = ["merchant"]
categorical = ["category"]

[file]
settle_seconds = 0

[labels]
delay_days = 3
final_days = 5

[review]
daily_capacity = 6
expire_days = 4
"""


def run(*arguments):
    fraud.main([str(argument) for argument in arguments], standalone_mode=False)


def sql(text, *parameters, **login):
    with closing(psycopg2.connect(URL, **login)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(text, parameters or None)
        return cursor.fetchall() if cursor.description else None


def deliver(folder, first, last):
    traffic = TRAFFIC.between(START + timedelta(first), START + timedelta(last))
    rows, reports = Path(folder, f"{last}.csv"), Path(folder, "labels", f"chargebacks-{last}.csv")
    reports.parent.mkdir(parents=True, exist_ok=True)
    numbers = "41111111111" + pl.col("card").str.tail(5)
    traffic.transactions.drop("fraud").with_columns(card=numbers).write_csv(rows)
    if last == HISTORY_DAYS:
        rows.write_text(rows.read_text() + "one,bad,row\n")
    traffic.chargebacks.write_csv(reports)
    return rows, reports


def review(**login):
    """Two true verdicts, so that the rest of the queue waits or expires."""
    frauds = set(TRAFFIC.transactions.filter(pl.col("fraud") == 1)["id"])
    queue = sql("SELECT alert_id, transaction_id FROM fraud.review_queue", **login)
    for alert, transaction in queue[:1] + queue[1:][-1:]:
        verdict = "fraud" if transaction in frauds else "genuine"
        sql("SELECT fraud.resolve_alert(%s, %s, 'Called the holder')", alert, verdict, **login)


def main(kept, reviewer, password):
    Path("fraud.toml").write_text(SETTINGS)
    history, chargebacks = deliver("past", 0, HISTORY_DAYS - 1)
    run("ingest", "--history", history)
    run("labels", chargebacks)
    run("train", "--model", "xgboost")
    run("reviewer", "add", reviewer)
    sql(f"ALTER ROLE {reviewer} PASSWORD %s", password)
    for night in range(HISTORY_DAYS, HISTORY_DAYS + NIGHTS):
        overlap = night == HISTORY_DAYS + NIGHTS - 1
        deliver("inbox", night - overlap, night)
        run("nightly")
        review(user=reviewer, password=password)

    run("sql", "CREATE VIEW our_days AS SELECT business_day, modelled_savings FROM savings_reports")
    sql(f"""
        CREATE VIEW public.our_weeks AS SELECT * FROM fraud.savings_by_week;
        CREATE ROLE {reviewer}_finance LOGIN PASSWORD '{password}';
        GRANT USAGE ON SCHEMA fraud TO {reviewer}_finance;
        GRANT SELECT ON fraud.savings_by_month TO {reviewer}_finance
    """)
    run("db", "backup", "backup.zip")
    sql(f"CREATE DATABASE {kept} TEMPLATE {URL.rpartition('/')[2]}")

    deliver("tomorrow", HISTORY_DAYS + NIGHTS, HISTORY_DAYS + NIGHTS)
    shutil.copytree("tomorrow", "inbox", dirs_exist_ok=True)
    run("nightly")


if __name__ == "__main__":
    main(*sys.argv[1:])
