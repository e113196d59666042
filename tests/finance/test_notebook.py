import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import fraud_core
from fraud_core.errors import FraudError
from fraud_core.jobs.retraining import champions
from tests.conftest import sql
from tests.jobs.traffic import (
    SETTINGS,
    TRAFFIC,
    count,
    day,
    ingest,
    label,
    night,
    rows_of,
    train_quickly,
)


@pytest.fixture
def open_(monkeypatch):
    def open_(workspace):
        monkeypatch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
        monkeypatch.chdir(workspace.root)
        return fraud_core.open_workspace(str(workspace.root))

    return open_


def test_the_features_give_every_stored_probability_whatever_came_later(eventful, open_):
    workspace, _ = eventful
    opened = open_(workspace)
    scores = opened.scores().set_index("transaction_id")
    features = opened.features(day(14), "2025-12-31")
    with workspace.transaction() as tx:
        model = champions.load(tx, workspace.settings, champions.find(tx, "champion"))
    stored = scores.loc[features["transaction_id"]]
    again = model.bundle.probability(pl.from_pandas(features), stored["loss"].to_numpy())
    assert len(features) == len(scores) == len(rows_of(14, 17))
    np.testing.assert_allclose(again, stored["probability"], rtol=1e-9)


def test_the_manuals_example_runs(eventful, make_workspace, open_):
    workspace = make_workspace(SETTINGS, copy_of=eventful[0])
    open_(workspace)
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    (example,), names = re.findall(r"(?s)```python\n(.*?)```", page), {}
    exec(example, names)
    assert names["by_day"]["is_fraud"].sum() >= rows_of(14, 17)["fraud"].sum() > 0
    assert list(names["medians"].columns) == [False, True]
    assert names["savings"].loc["model", "value"] > names["savings"].loc["nothing", "value"]
    assert sql(workspace, "SELECT daily_capacity FROM fraud.backtests") == [(5,)]


def test_frames_hold_what_sql_does(eventful, open_):
    workspace, ids = eventful
    opened = open_(workspace)
    assert len(opened.transactions()) == count(workspace, "transactions")
    labels = opened.labels(day(14), day(14))
    its = labels[labels["transaction_id"] == ids["alerted early"]]
    assert {"verdict", "file"} <= set(its["source"]) and its["stands"].sum() == 1
    ((saved,),) = sql(workspace, "SELECT modelled_savings FROM fraud.savings_total")
    assert opened.ledger()["modelled_savings"].sum() == pytest.approx(float(saved))


def test_history_needs_no_model_and_keeps_its_text_and_times(make_workspace, open_):
    workspace = make_workspace(f'timezone = "Asia/Kolkata"{SETTINGS}')
    opened = open_(workspace)
    assert opened.ledger().empty and opened.features(day(0), day(1)).empty
    rows = rows_of(0).with_columns(
        id=pl.int_range(pl.len()).cast(str).str.zfill(6), merchant=pl.lit("NA")
    )
    ingest(workspace, rows, history=True, accept=True)
    found = opened.transactions()
    ((earliest,),) = sql(workspace, "SELECT min(occurred_at) FROM fraud.transactions")
    assert set(found["transaction_id"]) == set(rows["id"]) and set(found["merchant"]) == {"NA"}
    assert found["occurred_at"].min() == earliest
    assert set(opened.features(day(0), day(1))["transaction_id"]) == set(rows["id"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda opened: opened.scores("March"), "no day"),
        (lambda opened: opened.features(day(2), day(1)), "before the first"),
        (lambda opened: opened.features(day(1), day(2), model="zz"), "No model id"),
        (lambda opened: opened.backtest(day(15), day(16), recovery_rate=80), "recovery_rate"),
        (lambda opened: opened.backtest(day(15), day(16), model="xgb"), "xgboost"),
    ],
)
def test_a_mistake_is_named(eventful, open_, call, message):
    with pytest.raises(FraudError, match=message):
        call(open_(eventful[0]))


def test_importing_the_package_loads_no_library():
    check = "import sys, fraud_core; print({'pandas', 'polars', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_features_stay_when_history_comes_later_and_brings_labels(make_workspace, open_):
    workspace = make_workspace(SETTINGS)
    ingest(workspace, rows_of(4, 15).drop("fraud"), history=True)
    label(workspace, TRAFFIC.between(day(0), day(15)).chargebacks, accept=True)
    train_quickly(workspace)
    night(workspace, rows_of(16).drop("fraud"))
    night(workspace, rows_of(17).drop("fraud"))
    before = open_(workspace).features(day(16), day(17))
    ingest(workspace, rows_of(0, 3).drop("fraud"), history=True)
    ingest(workspace, rows_of(4, 17), history=True)  # again, now with a label column
    assert_frame_equal(open_(workspace).features(day(16), day(17)), before)
