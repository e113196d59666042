"""Airflow's logs and its record of runs, which it never removes by itself."""

import os
import shutil
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from fraud_core.local.airflow import run_quietly
from fraud_core.local.environment import log_folder, service_log
from fraud_core.store import airflow_metadata
from fraud_core.workspace import Workspace

# With what depends on them. Not `dag`, which after a long stop would forget what was paused.
TABLES = ["dag_run", "asset_event", "job", "log"]
SERVICE_LOG_BYTES = 10_000_000


def prune(workspace: Workspace, now: datetime) -> None:
    before = now - timedelta(workspace.settings.airflow.keep_days)
    logs = log_folder(workspace)
    _remove_files(logs, before)
    _set_aside(service_log(workspace), logs / f"airflow-{now:%Y-%m-%dT%H%M%S}.log")
    with workspace.transaction() as tx:
        is_due = airflow_metadata.has_records_before(tx, before)
    if is_due:
        # By default the rows would only move to other tables, and a failure would pass unsaid.
        options = ["--yes", "--skip-archive", "--error-on-cleanup-failure"]
        which = ["--tables", ",".join(TABLES), "--clean-before-timestamp", before.isoformat()]
        run_quietly(workspace, "prune", ["db", "clean", *options, *which])


def _remove_files(logs: Path, before: datetime) -> None:
    for folder, _, names in os.walk(logs, topdown=False):
        old = [path for name in names if _is_older(path := Path(folder, name), before)]
        for path in old:
            path.unlink()
        # A new and empty folder is left, since a task may be about to write there.
        if old:
            with suppress(OSError):
                os.removedirs(folder)


def _is_older(path: Path, before: datetime) -> bool:
    return path.lstat().st_mtime < before.timestamp()


def _set_aside(log: Path, copy: Path) -> None:
    """Copied and emptied, not moved, because the components hold it open."""
    if log.exists() and log.stat().st_size > SERVICE_LOG_BYTES:
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(log, copy)
        os.truncate(log, 0)
