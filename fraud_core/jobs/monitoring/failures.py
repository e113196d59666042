"""A job that fails needs attention at once, in the status and the report, until a run succeeds."""

from collections.abc import Iterator
from contextlib import contextmanager

from fraud_core.jobs.monitoring import run_log
from fraud_core.monitoring.evidence import Job
from fraud_core.workspace import Workspace


@contextmanager
def recorded(workspace: Workspace, job: Job) -> Iterator[None]:
    """Record how the block ends. Its error is raised as it was."""
    with run_log.running(workspace, job):
        try:
            yield
        except Exception as error:
            record(workspace, job, run_log.cause_of(error))
            raise
        record(workspace, job, None)


def record(workspace: Workspace, job: Job, failure: str | None) -> None:
    """Never raises, so that it can't hide the failure that it is told of."""
    if not run_log.save(workspace, job, failure):
        return
    from fraud_core.jobs.monitoring import report

    report.refresh(workspace)
