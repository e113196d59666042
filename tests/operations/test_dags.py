"""The DAG file, as an Airflow without the product reads it."""

import json
import os
import subprocess
from itertools import pairwise

import pytest
from pydantic import ValidationError

from fraud_core import assets
from fraud_core.jobs.night.nightly import NIGHT
from fraud_core.local import dag_file
from fraud_core.settings.schedule import Airflow
from fraud_core.ui.steps import STEPS
from tests.operations.support import stock_airflow

INSPECT = """
import importlib.util, json, os, pathlib, runpy, sys, time
import pendulum
from airflow.sdk.exceptions import AirflowTaskTimeout
from airflow.sdk.execution_time.timeout import timeout
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables import trigger
from airflow.timetables.base import TimeRestriction

module = runpy.run_path(sys.argv[1])
nightly, retrain = module["fraud_nightly"](), module["fraud_retrain"]()

def runs_from(start):
    "What a scheduler starts in three days, if it looks every half hour."
    timetable = coerce_to_core_timetable(nightly.timetable)
    restriction = TimeRestriction(None, None, nightly.catchup)
    runs, last = [], None
    for now in (start.add(minutes=30 * step + 1) for step in range(3 * 48)):
        trigger.utcnow = lambda: now
        run = timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
        if run.run_after <= now:
            runs.append(run.run_after.in_timezone("Europe/Berlin").strftime("%d %H:%M"))
            last = run.data_interval
    return runs

def seconds_to_stop_a_hung_step():
    started = time.monotonic()
    try:
        with timeout(0.2):
            module["step"]("hangs")
    except AirflowTaskTimeout:
        return time.monotonic() - started

def schedule_with(mistake):
    pathlib.Path("fraud.toml").write_text(mistake)
    dags = runpy.run_path(sys.argv[1])
    for name in ("fraud_nightly", "fraud_retrain"):
        coerce_to_core_timetable(dags[name]().timetable).validate()
    return dags["SETTINGS"]

print(json.dumps({
    "has_product": bool(importlib.util.find_spec("fraud_core")),
    "heavy": sorted({"pandas", "sklearn", "scipy"} & set(sys.modules)),
    "defaults": module["DEFAULTS"],
    "runs": [runs_from(pendulum.datetime(2025, *day)) for day in [(3, 29), (10, 25)]],
    "hours": sorted({t.execution_timeout.seconds / 3600 for t in nightly.tasks + retrain.tasks}),
    "stopped_in": seconds_to_stop_a_hung_step(),
    "after_mistakes": [schedule_with(mistake) for mistake in sys.argv[2:]],
    "at_once": [nightly.max_active_runs, retrain.max_active_runs, retrain.max_active_tasks],
    "retrain_on": [retrain.timetable.asset_condition.name],
    "outlets": {t.task_id: [a.name for a in t.outlets] for t in nightly.tasks if t.outlets},
    "after": {task.task_id: list(task.upstream_task_ids) for task in nightly.tasks},
    "leaves": {task.task_id: task.retries for task in nightly.leaves},
}))
"""
SETTINGS = 'timezone = "Europe/Berlin"\n[airflow]\ntraining_tasks = 3\ntask_hours = 1.5'
MISTAKES = [
    "[airflow",
    "airflow = 3",
    'timezone = "Berlin"',
    'airflow.nightly = "2am"',
    'airflow.retrain = "0 4 30 2 *"',
    'airflow.training_tasks = "2"',
    "airflow.task_hours = 0",
]


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dags")
    (folder / "fraud.toml").write_text(SETTINGS)
    hangs = folder / "hangs"
    hangs.write_text("#!/bin/sh\nexec sleep 60\n")
    hangs.chmod(0o755)
    variables = {"AIRFLOW_HOME": folder, "FRAUD_CONFIG": folder, "FRAUD_PYTHON": hangs}
    python = stock_airflow(folder / "stock") / "python"
    said = subprocess.check_output(
        [python, "-c", INSPECT, assets.DAGS / "fraud_dags.py", *MISTAKES],
        cwd=folder,
        env=os.environ | variables,
        text=True,
    )
    return json.loads(said.splitlines()[-1])


def test_parsing_needs_neither_the_product_nor_a_heavy_library(parsed):
    assert not parsed["has_product"]
    assert parsed["heavy"] == []


def test_the_file_has_the_products_defaults_and_steps():
    assert dag_file.PATH.read_text() == dag_file.up_to_date_text(), "Run `make dags`."


def test_the_nights_tasks_run_in_the_order_of_its_steps(parsed):
    spread = {"load_files": ["find_files", "load_file"], "score": ["plan_scoring", "score_shard"]}
    order = [task for step in NIGHT for task in spread.get(step.__name__, [step.__name__])]
    assert parsed["after"] == {"request_retraining": ["monitor"], "find_files": []} | {
        later: [earlier] for earlier, later in pairwise([*order, "finish"])
    }
    assert set(order) <= STEPS.keys()


def test_daylight_saving_neither_loses_nor_doubles_a_night(parsed):
    spring, autumn = parsed["runs"]
    assert spring == ["29 02:00", "30 03:00", "31 02:00"]
    assert autumn == ["25 02:00", "26 02:00", "27 02:00"]


def test_a_mistake_in_the_settings_leaves_the_dags_on_their_default_schedules(parsed):
    assert parsed["after_mistakes"] == [parsed["defaults"]] * len(MISTAKES)


def test_every_task_has_a_time_limit_which_ends_its_step(parsed):
    assert parsed["hours"] == [1.5]
    assert parsed["stopped_in"] < 30


def test_one_run_at_a_time_and_training_is_held_to_its_slots(parsed):
    assert parsed["at_once"] == [1, 1, 3]


def test_drift_has_a_task_of_its_own_and_triggers_retraining(parsed):
    assert parsed["outlets"] == {"request_retraining": parsed["retrain_on"]}
    assert parsed["leaves"].keys() == {"request_retraining", "finish"}
    assert parsed["leaves"]["finish"] == 0


def test_a_schedule_that_is_no_cron_expression_is_refused():
    assert Airflow(nightly="never", retrain="30 5 * * 1").nightly == "never"
    for schedule in ("2am", "0 2 30 2 *"):
        with pytest.raises(ValidationError, match="cron expression"):
            Airflow(nightly=schedule)
