"""Airflow's own command line, run for a workspace."""

import logging
import os
import re
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from typing import NoReturn

from filelock import FileLock

from fraud_core.errors import FraudError
from fraud_core.jobs.loading.secrets import card_key
from fraud_core.local.environment import environment, home
from fraud_core.store import airflow_metadata
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
DAG_IDS = ["fraud_nightly", "fraud_retrain"]


def prepare(workspace: Workspace) -> None:
    """Make all that tasks may not make for themselves, and migrate Airflow's metadata."""
    # A lost key must not keep Airflow down. The night fails for it, and posts why.
    with suppress(FraudError):
        card_key(workspace)
    release = f"Airflow {version('apache-airflow-core')}"
    with FileLock(home(workspace) / "migration.lock"):
        with workspace.transaction() as tx:
            airflow_metadata.ensure_schema(tx)
            if airflow_metadata.migrated_by(tx) == release:
                return
        log.info("Setting up Airflow's tables")
        run_quietly(workspace, "migrate", ["db", "migrate"])
        with workspace.transaction() as tx:
            airflow_metadata.mark_migrated(tx, release)


def run_dag(workspace: Workspace, dag_id: str) -> None:
    """Have Airflow run one DAG to its end, task after task, with no scheduler to wait for."""
    prepare(workspace)
    run_quietly(
        workspace,
        dag_id,
        ["dags", "test", dag_id],
        AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY="1",  # 0 would mean five minutes
        OMP_NUM_THREADS=os.environ.get("OMP_NUM_THREADS", str(os.cpu_count())),
    )


def become_airflow(workspace: Workspace, arguments: list[str]) -> NoReturn:
    prepare(workspace)
    with workspace.transaction() as tx:
        is_parsed = airflow_metadata.has_parsed(tx, DAG_IDS)
    if not is_parsed:
        run_quietly(workspace, "parse", ["dags", "reserialize"])
    os.execve(sys.executable, [*AIRFLOW, *arguments], environment(workspace))


def run_quietly(workspace: Workspace, title: str, arguments: list[str], **variables: str) -> None:
    transcript = home(workspace) / f"{title}.log"
    with transcript.open("w") as output:
        done = subprocess.run(
            [*AIRFLOW, *arguments],
            env=environment(workspace) | variables,
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    if done.returncode:
        lines = transcript.read_text(errors="replace").splitlines()
        causes = [line for line in lines if re.search("(Error|Exception|Timeout): ", line)]
        cause = "\n".join(list(dict.fromkeys(causes))[:5] or lines[-5:])
        raise FraudError(f"Airflow failed in {title}:\n{cause}\nThe whole log is {transcript}")
