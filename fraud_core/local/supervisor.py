"""The process that `fraud up` leaves behind. It restarts what dies, and prunes once a day.

A general supervisor would replace only the restarting: it could not follow the private database to
a new port, or end the tasks that outlive a scheduler (see `session.py`).
"""

import logging
import os
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime
from threading import Thread

from fraud_core.errors import FraudError
from fraud_core.jobs.monitoring import failures
from fraud_core.local import background_console
from fraud_core.local.airflow import AIRFLOW
from fraud_core.local.environment import environment, home
from fraud_core.local.pruning import prune
from fraud_core.local.session import Session
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

COMPONENTS = [["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"]]
POLL_SECONDS = 5
STEADY_SECONDS = 120  # a component that can't work has given up by then


def supervise(port: int, lock: int) -> None:
    workspace = Workspace.open()
    folder = home(workspace)
    running: dict[str, subprocess.Popen[bytes]] = {}
    pruned_on = None
    steady_at: float | None = None
    has_failed = False
    while folder.exists():
        # A copy forgets the database's URL, and so starts a private one that has gone down.
        workspace = replace(workspace)
        for name, *options in COMPONENTS:
            if name in running and running[name].poll() is None:
                continue
            # When its database can't be written to, Airflow starts no task that could say so.
            if name in running and not has_failed:
                has_failed = True
                cause = f"Its {name} stopped. .fraud/airflow/airflow.log says why."
                failures.record(workspace, "airflow", cause)
            steady_at = time.monotonic() + STEADY_SECONDS
            try:
                command, variables = [*AIRFLOW, name, *options], environment(workspace, port)
                running[name] = subprocess.Popen(command, env=variables, pass_fds=[lock])
            except (FraudError, OSError) as error:
                log.error("Could not start the %s: %s", name, error)
        try:
            background_console.restart_if_dead(workspace)
        except (FraudError, OSError) as error:
            log.error("Could not start the console: %s", error)
        if steady_at and time.monotonic() > steady_at:
            steady_at, has_failed = None, False
            failures.record(workspace, "airflow", None)
        if (now := datetime.now(UTC)).date() != pruned_on:
            pruned_on = now.date()
            # Apart, so that a failure or a wait there leaves the components watched.
            Thread(target=prune, args=[workspace, now], daemon=True).start()
        time.sleep(POLL_SECONDS)
    Session(os.getpid(), port).end()  # the workspace was deleted or moved


if __name__ == "__main__":
    supervise(*map(int, sys.argv[1:]))
