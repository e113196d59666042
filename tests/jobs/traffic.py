"""One small simulated world, and ways to deliver it."""

import uuid
from datetime import date, timedelta

import polars as pl

from fraud_core.jobs.loading.chargebacks import load_labels
from fraud_core.jobs.loading.ingest import ingest_file
from fraud_core.jobs.night.nightly import score_now
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.local.simulation.traffic import simulate
from tests.conftest import sql

START = date(2025, 1, 6)
HISTORY_DAYS = 14
TRAFFIC = simulate(days=20, cards=300, seed=3, start=START, lag_days=(1, 3), fraud_rate=0.03)
SETTINGS = """
[columns]
id = "id"
time = "time"
amount = "amount"
label = "fraud"
card = "card"
approved = "approved"
entities = ["merchant"]

[file]
settle_seconds = 0

[labels]
delay_days = 2
"""


def day(number):
    return START + timedelta(number)


def rows_of(first, last=None):
    return TRAFFIC.between(day(first), day(first if last is None else last)).transactions


def save(workspace, rows, name=None):
    path = workspace.root / (name or f"{uuid.uuid4().hex}.csv")
    path.write_text(rows) if isinstance(rows, str) else rows.write_csv(path)
    return path


def ingest(workspace, rows, **options):
    return ingest_file(workspace, save(workspace, rows), **options)


def label(workspace, rows, **options):
    return load_labels(workspace, save(workspace, rows), **options)


def night(workspace, rows=None):
    batch = None if rows is None else ingest(workspace, rows)
    score_now(workspace)
    return batch


def train_quickly(workspace, **request):
    return train(workspace, TrainingOptions(model="xgboost", **request))


def count(workspace, table):
    return sql(workspace, f"SELECT count(*) FROM fraud.{table}")[0][0]


def scores(workspace, table="scores"):
    return dict(sql(workspace, f"SELECT transaction_id, probability FROM fraud.{table}"))


def chargebacks(ids, on=None, is_fraud=True):
    labels = pl.DataFrame({"transaction_id": ids}).with_columns(is_fraud=is_fraud)
    return labels if on is None else labels.with_columns(reported_at=on)
