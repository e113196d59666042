"""The DAG file, as an Airflow without the product reads it."""

import json
import os
import subprocess
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from fraud_core import assets
from fraud_core.settings.airflow import Airflow
from tests.operations.support import stock_airflow

INSPECT = """
import importlib.util, json, runpy, sys
import pendulum
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction

module = runpy.run_path(sys.argv[1])
nightly, retrain = module["fraud_nightly"](), module["fraud_retrain"]()
timetable = coerce_to_core_timetable(nightly.timetable)
year = TimeRestriction(pendulum.datetime(2025, 1, 1), pendulum.datetime(2026, 1, 1), catchup=True)
runs, last = [], None
while run := timetable.next_dagrun_info(last_automated_data_interval=last, restriction=year):
    runs.append(run.run_after.isoformat())
    last = run.data_interval
print(json.dumps({
    "has_product": bool(importlib.util.find_spec("fraud_core")),
    "heavy": sorted({"pandas", "sklearn", "scipy"} & set(sys.modules)),
    "defaults": module["DEFAULTS"],
    "runs": runs,
    "at_once": [nightly.max_active_runs, retrain.max_active_runs, retrain.max_active_tasks],
    "retrain_on": [retrain.timetable.asset_condition.name],
    "outlets": {t.task_id: [a.name for a in t.outlets] for t in nightly.tasks if t.outlets},
    "leaves": {task.task_id: task.retries for task in nightly.leaves},
}))
"""


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dags")
    (folder / "fraud.toml").write_text('timezone = "Europe/Berlin"\nairflow.training_tasks = 3')
    python = stock_airflow(folder / "stock") / "python"
    said = subprocess.check_output(
        [python, "-c", INSPECT, assets.DAGS / "fraud_dags.py"],
        cwd=folder,
        env=os.environ | {"AIRFLOW_HOME": str(folder), "FRAUD_CONFIG": str(folder)},
        text=True,
    )
    return json.loads(said.splitlines()[-1])


def test_parsing_needs_neither_the_product_nor_a_heavy_library(parsed):
    assert not parsed["has_product"]
    assert parsed["heavy"] == []


def test_the_dags_and_the_settings_have_the_same_defaults(parsed):
    assert parsed["defaults"] == Airflow().model_dump(exclude={"port"})


def test_daylight_saving_neither_loses_nor_doubles_a_night(parsed):
    runs = [
        datetime.fromisoformat(run).astimezone(ZoneInfo("Europe/Berlin")) for run in parsed["runs"]
    ]
    assert len(runs) == 365
    assert {later.date() - run.date() for run, later in pairwise(runs)} == {timedelta(days=1)}
    assert [str(run.date()) for run in runs if run.hour != 2] == ["2025-03-30"]


def test_one_run_at_a_time_and_training_is_held_to_its_slots(parsed):
    assert parsed["at_once"] == [1, 1, 3]


def test_drift_has_a_task_of_its_own_and_triggers_retraining(parsed):
    assert parsed["outlets"] == {"request_retraining": parsed["retrain_on"]}
    assert parsed["leaves"].keys() == {"request_retraining", "finish"}
    assert parsed["leaves"]["finish"] == 0


def test_a_schedule_that_is_no_cron_expression_is_refused():
    assert Airflow(nightly="never", retrain="30 5 * * 1").nightly == "never"
    with pytest.raises(ValidationError, match="cron expression"):
        Airflow(nightly="2am")
