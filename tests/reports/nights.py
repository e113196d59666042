"""Simulated days, put through the real jobs."""

from functools import cache

import polars as pl

from fraud_core.jobs.loading.ingest import ingest_file
from fraud_core.jobs.night.nightly import score_now
from fraud_core.local.simulation.traffic import simulate
from tests.conftest import sql
from tests.reports.traffic import START, day

HISTORY = 42
FIRST_WEEK = HISTORY + 7
SETTINGS = """
[columns]
id = "id"
time = "time"
amount = "amount"
label = "fraud"
card = "card"
approved = "approved"
entities = ["merchant"]
categorical = ["category"]

[labels]
delay_days = 3

[review]
daily_capacity = 10
"""


@cache
def _traffic():
    return simulate(HISTORY + 60, 800, start=START, fraud_rate=0.02)


def rows_of(first, last):
    return _traffic().between(day(first), day(last)).transactions


def dearer(first, last):
    return rows_of(first, last).with_columns((pl.col("amount") * 1.5).round(2))


def load(workspace, rows, name=None, history=False):
    path = workspace.root / (name or f"{rows['id'][0]}.parquet")
    rows.write_parquet(path)
    ingest_file(workspace, path, history)


def score(workspace, rows):
    load(workspace, rows)
    score_now(workspace)


def recorded(workspace, night, name):
    query = "SELECT * FROM fraud.checks WHERE night = %s AND name = %s"
    return sql(workspace, query, day(night), name)[0]
