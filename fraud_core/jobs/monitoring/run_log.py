"""How each job's latest run ended.

That is kept in the database, but a failure may be the database's own. So a run also has a note,
`.fraud/JOB.run`, which is removed only once the database has recorded its end:

    The note is          It means
    locked and empty     The job is running
    unlocked and empty   It was killed, or the disk was too full to write why it failed
    not empty            It failed, for the reason written there
"""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from fraud_core.errors import FraudError
from fraud_core.monitoring.evidence import Job, LastRun
from fraud_core.store import health
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

NO_WORD = "It left no word of why, so it was stopped or killed, or the disk is full."


def cause_of(error: Exception) -> str:
    """Fit to be forwarded. An unforeseen error may quote a row, so its text is only logged."""
    from fraud_core.privacy import describe

    if isinstance(error, FraudError | OSError):
        return describe(error)
    log.error("%s", describe(error))
    return f"An unexpected {type(error).__name__}. The run's log has the details."


def read(workspace: Workspace, tx: Transaction) -> dict[Job, LastRun]:
    noted = (_noted(workspace, job) for job in get_args(Job))
    runs = [*health.last_runs(tx), *filter(None, noted)]
    return {run.job: run for run in sorted(runs, key=lambda run: run.ended_at)}


@contextmanager
def running(workspace: Workspace, job: Job) -> Iterator[None]:
    """The job counts as failed unless it calls `save` before it leaves this block."""
    with ExitStack() as held:
        with suppress(OSError):  # a workspace that can't be written to must not stop the job
            earlier = _noted(workspace, job)
            note = held.enter_context((workspace.state / f"{job}.run").open("a"))
            fcntl.flock(note, fcntl.LOCK_SH)
            _write_note(workspace, job, earlier.failure if earlier else None)
        yield


def save(workspace: Workspace, job: Job, failure: str | None) -> bool:
    """Never raises. Returns whether this run or the one before it failed."""
    try:
        with workspace.transaction() as tx:
            earlier = read(workspace, tx).get(job)
            health.save_last_run(tx, LastRun(job, datetime.now(UTC), failure))
    except Exception as error:
        _write_note(workspace, job, failure or cause_of(error))
        return True
    with suppress(OSError):
        _note(workspace, job).unlink()
    return bool(failure or (earlier and earlier.failure))


def _note(workspace: Workspace, job: Job) -> Path:
    return workspace.root / ".fraud" / f"{job}.run"  # `workspace.state` would make the folder


def _write_note(workspace: Workspace, job: Job, failure: str | None) -> None:
    with suppress(OSError):  # on a full disk the file is still made, but stays empty
        (workspace.state / f"{job}.run").write_text(failure or "", encoding="utf-8")


def _noted(workspace: Workspace, job: Job) -> LastRun | None:
    path = _note(workspace, job)
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as note:
        if not (failure := note.read()):
            fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises while the job runs
        return LastRun(job, datetime.fromtimestamp(path.stat().st_mtime, UTC), failure or NO_WORD)
    return None
