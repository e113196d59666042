"""What each Airflow task does: call the same jobs as the command line, and answer with ids.

Every step is a process of its own, so each imports only the job that it needs.
"""

import hmac
import logging
import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import Any

from fraud_core.errors import CannotTrain, FraudError, NoModel, Refused
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

MAX_FILE_TASKS = 100  # Airflow refuses to map over much more than a thousand

STEPS: dict[str, Callable[..., Any]] = {}


class RunFailed(FraudError):
    """The run has failed for reasons that are already past, so a retry would not help."""


def run(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The step's `result`; or its `error`, and whether a `retry` could end otherwise."""
    try:
        return {"result": STEPS[name](Workspace.open(may_provision=False), **arguments)}
    except Exception as error:
        from fraud_core.intake.cards import scrub

        text = str(error) if isinstance(error, FraudError | OSError) else traceback.format_exc()
        is_final = isinstance(error, Refused | NoModel | CannotTrain | RunFailed)
        return {"error": scrub(text), "retry": not is_final}


def step(function: Callable[..., Any]) -> Callable[..., Any]:
    STEPS[function.__name__] = function
    return function


@step
def find_files(ws: Workspace) -> list[str]:
    from fraud_core.jobs.loading import inbox

    return [_file_id(ws, name) for name in inbox.pending_files(ws)[-MAX_FILE_TASKS:]]


@step
def load_file(ws: Workspace, file_id: str, is_retry: bool) -> None:
    from fraud_core.jobs.loading import inbox

    names = inbox.pending_files(ws)
    ids = [_file_id(ws, name) for name in names]
    if file_id not in ids:
        log.info("This file no longer waits in the inbox.")
        return
    *older, name = names[: ids.index(file_id) + 1]
    # Airflow promises no order among mapped tasks, so older files are loaded first. Not on a
    # retry, though: one of them may be what killed the first try.
    for earlier in [] if is_retry else older:
        with suppress(Exception):  # its own task, or the end of the run, reports it
            inbox.load_pending(ws, earlier)
    inbox.load_pending(ws, name)


@step
def load_labels(ws: Workspace) -> None:
    from fraud_core.jobs.loading import inbox

    failures = []
    for name in inbox.pending_label_files(ws):
        try:
            inbox.load_pending(ws, name)
        except (FraudError, OSError) as error:
            failures.append(error)
    if failures:
        kind = Refused if all(isinstance(error, Refused) for error in failures) else FraudError
        raise kind("\n".join(map(str, failures)))


@step
def plan_scoring(ws: Workspace) -> list[list[int]]:
    from fraud_core.jobs.night import score

    return score.plan_scoring(ws)


@step
def score_shard(ws: Workspace, part_ids: list[int]) -> int:
    from fraud_core.jobs.night import score

    return score.score_shard(ws, part_ids)


@step
def update_ledger(ws: Workspace) -> None:
    from fraud_core.jobs.night import ledger

    ledger.update_ledger(ws)


@step
def monitor(ws: Workspace, run: str) -> bool:
    from fraud_core.jobs.monitoring import monitor

    monitor.monitor(ws)
    return monitor.claim_retraining(ws, run)


@step
def apply_retention(ws: Workspace) -> None:
    from fraud_core.jobs.night import retention

    retention.apply_retention(ws)


@step
def write_report(ws: Workspace) -> None:
    from fraud_core.jobs.monitoring import report

    report.write_report(ws)


@step
def finish_night(ws: Workspace, run: str, failed: list[str]) -> None:
    from fraud_core.jobs.loading import inbox
    from fraud_core.jobs.monitoring import notify

    problems = [f"These tasks failed: {', '.join(failed)}. Their logs say why."] if failed else []
    try:
        inbox.announce_refusals(ws, run)
    except FraudError as error:
        problems.append(str(error))
    if problems:
        notify.post_failure(ws, "\n".join(problems))
    notify.post_summary(ws)
    if problems:
        raise RunFailed("\n".join(problems))


@step
def plan_training(ws: Workspace, as_of: str | None, **choices: Any) -> tuple[int, list[int]]:
    from fraud_core.jobs.retraining import train

    day = date.fromisoformat(as_of) if as_of else None
    chosen = {name: choices[name] for name in ("zoo", "model", "resampler", "selector")}
    return train.plan_training(ws, train.Request(as_of=day, **chosen))


@step
def run_trial(ws: Workspace, trial_id: int) -> None:
    os.nice(10)  # a night on the same machine goes first
    # Libraries read this as they are imported.
    threads = (os.cpu_count() or 1) // ws.settings.airflow.training_tasks
    os.environ.setdefault("OMP_NUM_THREADS", str(max(threads, 1)))
    from fraud_core.jobs.retraining import train

    train.run_trial(ws, trial_id)


@step
def finish_training(ws: Workspace, run_id: int | None) -> None:
    from fraud_core.jobs.monitoring import notify
    from fraud_core.jobs.retraining import train

    try:
        if run_id is None:
            raise RunFailed("Retraining could not start. The log of the task `plan` says why.")
        log.info("%s", train.finish_training(ws, run_id))
    except FraudError as error:
        notify.post_failure(ws, str(error))
        raise


def _file_id(ws: Workspace, name: str) -> str:
    """Stands for the file in XCom, since a name can hold anything, even a card number."""
    from fraud_core.jobs.loading.secrets import card_key

    return hmac.digest(card_key(ws), os.fsencode(name), "sha256").hex()[:11]
