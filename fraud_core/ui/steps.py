"""What each Airflow task does: call the same jobs as the command line, and answer with ids.

Most of the night's steps are run as `jobs/night/nightly.py` has them. Here are those that Airflow
spreads over several tasks, and retraining. Each imports only the job that it needs.
"""

import hmac
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from datetime import date
from typing import Any

from fraud_core.errors import CannotTrain, NoModel, Refused
from fraud_core.jobs.monitoring import failures, run_log
from fraud_core.jobs.night import nightly
from fraud_core.jobs.night.nightly import RunFailed
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

MAX_FILE_TASKS = 100  # well under Airflow's max_map_length; the first loads any older files
ID_LENGTH = 11  # too short for a card number, should it come out as all digits

STEPS: dict[str, Callable[..., Any]] = {step.__name__: step for step in nightly.NIGHT}


def run(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The step's `result`; or its `error`, and whether a `retry` could end otherwise."""
    try:
        return {"result": STEPS[name](Workspace.open(may_provision=False), **arguments)}
    except Exception as error:
        return {
            "error": run_log.cause_of(error),
            "retry": not isinstance(error, Refused | NoModel | CannotTrain | RunFailed),
            "is_refusal": isinstance(error, Refused),
        }


def step(function: Callable[..., Any]) -> Callable[..., Any]:
    STEPS[function.__name__] = function
    return function


@step
def find_files(workspace: Workspace) -> list[str]:
    from fraud_core.jobs.loading import inbox

    return _file_ids(workspace, inbox.pending_files(workspace)[-MAX_FILE_TASKS:])


@step
def load_file(workspace: Workspace, file_id: str, is_retry: bool) -> None:
    from fraud_core.jobs.loading import inbox

    names = inbox.pending_files(workspace)
    ids = _file_ids(workspace, names)
    if file_id not in ids:
        log.info("This file no longer waits in the inbox.")
        return
    *older, name = names[: ids.index(file_id) + 1]
    # Airflow promises no order among mapped tasks, so older files are loaded first. Not on a
    # retry, though: one of them may be what killed the first try.
    for earlier in [] if is_retry else older:
        with suppress(Exception):  # its own task, or the end of the run, reports it
            inbox.load_pending(workspace, earlier)
    inbox.load_pending(workspace, name)


@step
def plan_scoring(workspace: Workspace) -> list[list[int]]:
    from fraud_core.jobs.night import score

    return score.plan_scoring(workspace)


@step
def score_shard(workspace: Workspace, part_ids: list[int]) -> int:
    from fraud_core.jobs.night import score

    return score.score_shard(workspace, part_ids)


@step
def monitor(workspace: Workspace, run: str) -> bool:
    from fraud_core.jobs.monitoring.monitor import claim_retraining

    nightly.monitor(workspace)
    return claim_retraining(workspace, run)


@step
def finish_night(workspace: Workspace, run: str, failed: list[str]) -> None:
    """`failed` says why each task failed, but for those that only refused a file."""
    nightly.finish_night(workspace, run, failed)


@step
def plan_training(workspace: Workspace, options: dict[str, Any]) -> tuple[int, list[int]]:
    from fraud_core.jobs.retraining import retrain

    # Airflow passes on any key of a run's conf, and a mistyped one must not go unheeded.
    known = [field.name for field in fields(retrain.TrainingOptions)]
    if unknown := sorted(options.keys() - known):
        raise RunFailed(f"There is no option {', '.join(unknown)}. Use {', '.join(known)}.")
    if as_of := options.get("as_of"):
        options = options | {"as_of": date.fromisoformat(as_of)}
    return retrain.plan_training(workspace, retrain.TrainingOptions(**options))


@step
def run_trial(workspace: Workspace, trial_id: int) -> None:
    os.nice(10)  # a night on the same machine goes first
    # Libraries read this as they are imported.
    threads = (os.cpu_count() or 1) // workspace.settings.airflow.training_tasks
    os.environ.setdefault("OMP_NUM_THREADS", str(max(threads, 1)))
    from fraud_core.jobs.retraining import retrain

    retrain.run_trial(workspace, trial_id)


@step
def finish_training(workspace: Workspace, training_run: int) -> None:
    from fraud_core.jobs.retraining import retrain

    log.info("%s", retrain.finish_training(workspace, training_run))
    failures.record(workspace, "training", None)


@step
def post_failure(workspace: Workspace, message: str) -> None:
    """A retraining's last try has failed."""
    from fraud_core.jobs.monitoring import notify

    failures.record(workspace, "training", message)
    notify.post_failure(workspace, message)


def _file_ids(workspace: Workspace, names: list[str]) -> list[str]:
    """They stand for the files in XCom, since a name can hold anything, even a card number."""
    from fraud_core.jobs.loading.secrets import card_key

    if not names:
        return []
    key = card_key(workspace)
    return [hmac.digest(key, os.fsencode(name), "sha256").hex()[:ID_LENGTH] for name in names]
