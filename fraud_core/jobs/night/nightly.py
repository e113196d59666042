"""All that the nightly DAG does, in one process."""

import logging
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fraud_core.errors import FraudError, Refused
from fraud_core.jobs.loading import inbox
from fraud_core.jobs.monitoring import monitor, notify, report
from fraud_core.jobs.night import bookkeeping, retention, score
from fraud_core.privacy import describe
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


def nightly(workspace: Workspace) -> None:
    """Each step runs whatever happened to those before it. The failures are raised at the end."""
    failures: list[str] = []

    def attempt(step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return step(workspace, *arguments)
        except Exception as error:
            failures.append(describe(error))
        return None

    workspace.migrated_url  # noqa: B018 - with no database, no step is worth trying
    for pending in (inbox.pending_files, inbox.pending_label_files):
        for name in attempt(pending) or []:
            attempt(_load, name)
    if attempt(score.score_pending) == 0:
        log.info("Nothing awaits a score")
    attempt(bookkeeping.update_ledger)
    attempt(monitor.monitor)
    attempt(retention.apply_retention)
    attempt(report.write_report)
    attempt(notify.post_summary)
    attempt(inbox.announce_refusals, f"nightly-{uuid.uuid4().hex[:8]}")
    if failures:
        message = "\n".join(dict.fromkeys(failures))
        notify.post_failure(workspace, message)
        raise FraudError(message)


def _load(workspace: Workspace, name: str) -> None:
    with suppress(Refused):  # announced at the end, and by one run only
        inbox.load_pending(workspace, name)
