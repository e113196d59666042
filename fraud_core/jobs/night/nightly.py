"""The night's steps, in the order that `fraud nightly`, the DAG and the demo all follow.

Under Airflow each step is a process of its own, so each imports only the job that it needs.
After changing the list, run `make dags`.
"""

import logging
import uuid
from collections.abc import Callable, Sequence

from fraud_core.errors import FraudError, Refused
from fraud_core.jobs.monitoring import failures, run_log
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

Step = Callable[[Workspace], None]


class RunFailed(FraudError):
    """The run has failed for a reason that no retry can change."""


def load_files(workspace: Workspace) -> None:
    from fraud_core.jobs.loading import inbox

    _load_each(workspace, inbox.pending_files(workspace))


def load_queries(workspace: Workspace) -> None:
    """Transactions first, so that their labels match. No query holds up the others."""
    queries, errors = workspace.settings.queries, []
    for name in sorted(queries, key=lambda name: queries[name].labels):
        from fraud_core.jobs.loading.from_queries import load_query

        try:
            load_query(workspace, name)
        except Exception as error:
            errors.append(error)
    if errors:
        # Unlike a file, a refused query fails every night: its later rows wait behind it.
        failure = RunFailed if all(isinstance(error, Refused) for error in errors) else FraudError
        raise failure("\n".join(map(run_log.cause_of, errors)))


def load_labels(workspace: Workspace) -> None:
    from fraud_core.jobs.loading import inbox

    _load_each(workspace, inbox.pending_label_files(workspace))


def find_incidents(workspace: Workspace) -> None:
    from fraud_core.jobs.night import incident_search

    incident_search.find_incidents(workspace)


def score(workspace: Workspace) -> None:
    from fraud_core.jobs.night.score import score_pending

    if not score_pending(workspace):
        log.info("Nothing awaits a score")


def update_ledger(workspace: Workspace) -> None:
    from fraud_core.jobs.night import bookkeeping

    bookkeeping.update_ledger(workspace)


def monitor(workspace: Workspace) -> None:
    from fraud_core.jobs.monitoring import monitor

    monitor.monitor(workspace)


def apply_retention(workspace: Workspace) -> None:
    from fraud_core.jobs.night import retention

    retention.apply_retention(workspace)


def write_report(workspace: Workspace) -> None:
    from fraud_core.jobs.monitoring import report

    report.write_report(workspace)


AFTER_SCORING: list[Step] = [update_ledger, monitor]
NIGHT: list[Step] = [
    load_files,
    load_queries,
    load_labels,
    find_incidents,
    score,
    *AFTER_SCORING,
    apply_retention,
    write_report,
]


def nightly(workspace: Workspace) -> None:
    """Each step runs whatever happened to those before it. The failures are raised at the end."""
    causes = []
    with run_log.running(workspace, "night"):
        for step in NIGHT:
            try:
                step(workspace)
            except Refused:
                continue  # announced at the end, and by one run only
            except Exception as error:
                causes.append(run_log.cause_of(error))
        finish_night(workspace, f"nightly-{uuid.uuid4().hex[:8]}", causes)


def finish_night(workspace: Workspace, run: str, causes: Sequence[str]) -> None:
    """Record and post how the night went, and raise if a step failed or a file was refused."""
    from fraud_core.jobs.loading import inbox
    from fraud_core.jobs.monitoring import notify

    problems = list(dict.fromkeys(causes))
    # A refused file is not recorded here: the check of files follows it until it is replaced.
    failures.record(workspace, "night", "\n".join(problems) or None)
    if not problems:  # then what they failed to do is done
        failures.record(workspace, "scoring", None)
        failures.record(workspace, "airflow", None)
    try:
        inbox.announce_refusals(workspace, run)
    except Exception as error:
        problems.append(run_log.cause_of(error))
    if message := "\n".join(dict.fromkeys(problems)):
        notify.post_failure(workspace, message)
    notify.post_summary(workspace)
    if message:
        raise RunFailed(message)


def score_now(workspace: Workspace) -> int:
    """The middle of a night, for `fraud score`. Returns how many transactions were scored."""
    from fraud_core.jobs.night.score import score_pending

    with failures.recorded(workspace, "scoring"):
        find_incidents(workspace)
        scored = score_pending(workspace)
        for step in AFTER_SCORING:
            step(workspace)
    return scored


def _load_each(workspace: Workspace, names: Sequence[str]) -> None:
    """No file holds up the others. Raises `Refused` if refusals are all that went wrong."""
    from fraud_core.jobs.loading import inbox

    refusals, causes = [], []
    for name in names:
        try:
            inbox.load_pending(workspace, name)
        except Refused as refusal:
            refusals.append(str(refusal))
        except Exception as error:
            causes.append(run_log.cause_of(error))
    if causes:
        raise FraudError("\n".join(dict.fromkeys(causes)))
    if refusals:
        raise Refused("\n".join(refusals))
