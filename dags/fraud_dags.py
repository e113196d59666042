"""The two DAGs of the fraud monitor, in one file that any Airflow can take as it is.

Nothing here imports the product. Each task runs one step of it in a process of its own, with the
Python that FRAUD_PYTHON names (by default, Airflow's).
"""

import json
import logging
import os
import subprocess
import sys
import tomllib
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from threading import Thread
from typing import IO, Any
from zoneinfo import ZoneInfo

from airflow.sdk import (
    Asset,
    AssetOrTimeSchedule,
    CronTriggerTimetable,
    Param,
    dag,
    get_current_context,
    task,
)
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from croniter import croniter

# Written by `make dags`, from settings/schedule.py and jobs/night/nightly.py.
# fmt: off
DEFAULTS: dict[str, Any] = {
    "nightly": "0 2 * * *",
    "retrain": "0 4 * * 0",
    "training_tasks": 2,
    "task_hours": 6,
    "timezone": "UTC"
}
NIGHT = [
    "load_files",
    "load_queries",
    "load_labels",
    "find_incidents",
    "score",
    "update_ledger",
    "monitor",
    "apply_retention",
    "write_report"
]
# fmt: on

DRIFT = Asset("fraud_drift")

log = logging.getLogger("fraud")


def read_settings() -> dict[str, Any]:
    with suppress(AttributeError, KeyError, OSError, TypeError, ValueError):
        config = Path(os.environ["FRAUD_CONFIG"])
        config = config / "fraud.toml" if config.is_dir() else config
        written = tomllib.loads(config.read_text(encoding="utf-8-sig"))
        settings = DEFAULTS | written.get("airflow", {})
        settings["timezone"] = ZoneInfo(written.get("timezone", DEFAULTS["timezone"])).key
        for schedule in {settings["nightly"], settings["retrain"]} - {"never"}:
            croniter(schedule).get_next()
        tasks, hours = settings["training_tasks"], settings["task_hours"]
        if isinstance(tasks, int) and tasks >= 1 and 0 < hours <= 1000:
            return settings
    # A DAG that fails to import never runs. This way the night fails, and says what is wrong.
    return DEFAULTS


SETTINGS = read_settings()
# Only one run goes at a time, so a task that hung would hold up every later one, in silence.
TIME_LIMIT = timedelta(hours=SETTINGS["task_hours"])


class NeverStarted(AirflowFailException):
    """`plan` has failed, and has posted why."""


class FileRefused(AirflowFailException):
    """The product has recorded which file, and why."""


def timetable(name: str) -> CronTriggerTimetable | None:
    if SETTINGS[name] == "never":
        return None
    return CronTriggerTimetable(
        SETTINGS[name], timezone=SETTINGS["timezone"], run_immediately=timedelta(minutes=10)
    )


def step(name: str, **arguments: Any) -> Any:
    """Run one step of the product, relay its progress to the task's log, and return its result."""

    def relay(lines: IO[str]) -> None:
        for line in lines:
            log.info("%s", line.rstrip())

    python = os.environ.get("FRAUD_PYTHON") or sys.executable
    # -E and -P keep Airflow's own PYTHONPATH and folder out of the product's imports.
    command = [python, "-E", "-P", "-m", "fraud_core", "step", name, json.dumps(arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, errors="replace") as child:
        assert child.stdin and child.stdout
        progress = Thread(target=relay, args=[child.stderr], daemon=True)
        progress.start()
        try:
            answer = child.stdout.read()
            child.wait()
        finally:
            # The time limit may have cut the wait short. Closing reaches through a wrapper script.
            child.stdin.close()
            child.kill()
            progress.join()
    if not answer:
        raise RuntimeError(
            f"{name} ended with status {child.returncode} and no answer. Either it was killed, "
            "perhaps for memory, or FRAUD_PYTHON is not a Python with fraud-monitor installed."
        )
    outcome = json.loads(answer)
    if outcome.get("is_refusal"):
        raise FileRefused(outcome["error"])
    if "error" in outcome:
        raise (RuntimeError if outcome["retry"] else AirflowFailException)(outcome["error"])
    return outcome["result"]


def night_step(name: str, **arguments: Any) -> Any:
    """A step that leaves word for `finish` of why it failed."""
    try:
        return step(name, **arguments)
    except Exception as error:
        ti = get_current_context()["ti"]
        is_mapped = ti.map_index is not None and ti.map_index >= 0
        task_name = f"{ti.task_id}_{ti.map_index}" if is_mapped else ti.task_id
        ti.xcom_push("failure", [task_name, None if isinstance(error, FileRefused) else str(error)])
        raise


def causes_of_failure(ti: Any, task_ids: list[str]) -> list[str]:
    """One for each failed task, unless it only refused a file."""
    states = ti.get_task_states(dag_id=ti.dag_id, run_ids=[ti.run_id])[ti.run_id]
    failed = sorted(name for name, state in states.items() if state == "failed")
    said = dict(filter(None, ti.xcom_pull(task_ids=task_ids, key="failure"))) if failed else {}
    causes = {name: said.get(name, "It was killed, or ran out of time.") for name in failed}
    return [f"`{name}` failed. {cause}" for name, cause in causes.items() if cause]


def post_failure(context: Any) -> None:
    """Airflow calls this after a task's last try, even if its step was killed."""
    error = context.get("exception") or "The task was stopped."
    if not isinstance(error, NeverStarted):
        step("post_failure", message=f"Retraining ended in `{context['ti'].task_id}`. {error}")


@dag(
    schedule=timetable("nightly"),
    catchup=False,
    max_active_runs=1,
    default_args={
        "retries": 2,
        "execution_timeout": TIME_LIMIT,
        "trigger_rule": "all_done",
        "priority_weight": 100,
    },
    tags=["fraud"],
)
def fraud_nightly() -> None:
    """
    Loads, scores and accounts for whatever is waiting. A run's date plays no part, so one run
    catches up any number of missed nights, and any task can be cleared and run again.

    A failed task holds up nothing after it. `finish` then fails the run, and says why.

    | Failed | Do |
    |---|---|
    | `load_file`, `load_labels` | The log names the file and its fault. Deliver it again, corrected; if it is right as it is, run `fraud ingest --accept FILE` |
    | `load_queries` | The log names the query, and why it failed or was refused. Its rows wait for the next run |
    | `plan_scoring` | No model can score the waiting rows. Trigger `fraud_retrain`, then this DAG |
    | Anything else | Remove the cause that its log names, and trigger this DAG |
    """  # noqa: E501

    @task
    def find_files() -> list[str]:
        return night_step("find_files")

    @task(max_active_tis_per_dagrun=1, trigger_rule="all_success")
    def load_file(file_id: str, ti: Any = None) -> None:
        night_step("load_file", file_id=file_id, is_retry=ti.try_number > 1)

    @task
    def plan_scoring() -> list[list[int]]:
        return night_step("plan_scoring")

    @task(trigger_rule="all_success")
    def score_shard(part_ids: list[int]) -> int:
        return night_step("score_shard", part_ids=part_ids)

    @task
    def monitor(run_id: str | None = None) -> bool:
        return night_step("monitor", run=run_id)

    # An outlet fires on every success, so it has a task of its own.
    @task(outlets=[DRIFT], trigger_rule="all_success")
    def request_retraining(is_due: Any) -> None:
        if not is_due:
            raise AirflowSkipException("No drift or decay calls for retraining.")

    @task
    def whole_step(name: str) -> None:
        night_step(name)

    # Only leaves decide a run's state, and a retry would find the refusal already announced.
    @task(retries=0)
    def finish(task_ids: list[str], ti: Any = None) -> None:
        step("finish_night", run=ti.run_id, failed=causes_of_failure(ti, task_ids))

    def tasks_of(name: str) -> list[Any]:
        if name == "load_files":
            return [files := find_files(), load_file.expand(file_id=files)]
        if name == "score":
            return [shards := plan_scoring(), score_shard.expand(part_ids=shards)]
        if name == "monitor":
            is_due = monitor()
            request_retraining(is_due)
            return [is_due]
        return [whole_step.override(task_id=name)(name)]

    tasks = [each for name in NIGHT for each in tasks_of(name)]
    tasks.append(finish([each.operator.task_id for each in tasks]))
    for earlier, later in pairwise(tasks):
        earlier >> later


weekly = timetable("retrain")


@dag(
    schedule=AssetOrTimeSchedule(timetable=weekly, assets=DRIFT) if weekly else DRIFT,
    catchup=False,
    max_active_runs=1,
    max_active_tasks=SETTINGS["training_tasks"],
    default_args={"retries": 1, "execution_timeout": TIME_LIMIT},
    params={
        "as_of": Param(None, type=["null", "string"], format="date", title="As of day"),
        "zoo": Param("default", enum=["default", "full"], title="Candidates"),
        "model": Param(None, type=["null", "string"], title="Only this model"),
        "resampler": Param(None, type=["null", "string"], title="Only this resampler"),
        "selector": Param(None, type=["null", "string"], title="Feature selector"),
    },
    tags=["fraud"],
)
def fraud_retrain() -> None:
    """
    Tries each candidate in a task of its own, then promotes the winner if it has earned it.
    Runs weekly, when `fraud_nightly` finds drift, or by hand with the options of `fraud train`.
    The champion goes on scoring meanwhile, and stays if anything here fails.

    | Failed | Do |
    |---|---|
    | `plan` | The log says what is missing; usually mature frauds |
    | `try_candidate` | Nothing: selection goes on without it |
    | `select` | Remove the cause that its log names, and clear the task |

    `fraud models list` shows the result, and `fraud models rollback` undoes a promotion.
    """

    @task(on_failure_callback=post_failure)
    def plan(params: Any = None, ti: Any = None) -> list[int]:
        training_run, trial_ids = step("plan_training", options=dict(params))
        ti.xcom_push("training_run", training_run)
        return trial_ids

    @task
    def try_candidate(trial_id: int) -> None:
        step("run_trial", trial_id=trial_id)

    @task(trigger_rule="all_done", on_failure_callback=post_failure)
    def select(ti: Any = None) -> None:
        training_run = ti.xcom_pull(task_ids="plan", key="training_run")
        if training_run is None:
            raise NeverStarted("Retraining could not start. The log of `plan` says why.")
        step("finish_training", training_run=training_run)

    try_candidate.expand(trial_id=plan()) >> select()


fraud_nightly()
fraud_retrain()
