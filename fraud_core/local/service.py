"""`fraud up` and `fraud down`: Airflow in the background, for one workspace."""

import logging
import sys
import time
from contextlib import suppress
from datetime import datetime
from json import loads
from pathlib import Path

from fraud_core.errors import FraudError
from fraud_core.local import background_console, postgres
from fraud_core.local.airflow import DAG_IDS, prepare
from fraud_core.local.environment import home, service_log
from fraud_core.local.session import Session, end_session, fetch, find_session, start_session, turn
from fraud_core.store import airflow_metadata
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

SUPERVISOR = [sys.executable, "-P", "-m", "fraud_core.local.supervisor"]
START_SECONDS = 300


def up(workspace: Workspace) -> str:
    """Return the address of the web interface, once a triggered run would start."""
    prepare(workspace)
    with turn(home(workspace)):
        session = find_session(home(workspace))
        if session and session.leader in (process.pid for process in session.members()):
            _wait_until_ready(workspace, session, None)
        else:
            end_session(home(workspace))
            log.info("Starting Airflow")
            with workspace.transaction() as tx:
                since = airflow_metadata.now(tx)
            session = _start(workspace)
            try:
                _wait_until_ready(workspace, session, since)
            except FraudError:
                end_session(home(workspace))
                raise
    return f"http://127.0.0.1:{session.port}"


def down(state: Path) -> None:
    """Needs no settings, so that a mistake in them never stands in the way of stopping."""
    end_session(state / "airflow")  # first, or its supervisor would restart the console
    background_console.stop(state)
    if state.is_dir():
        postgres.stop(state)


def _start(workspace: Workspace) -> Session:
    port = workspace.settings.airflow.port or postgres.free_port(home(workspace))
    return start_session(
        workspace,
        home(workspace),
        port,
        service_log(workspace),
        lambda lock: [*SUPERVISOR, str(port), str(lock)],
    )


def _wait_until_ready(workspace: Workspace, session: Session, since: datetime | None) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline and find_session(home(workspace)):
        with workspace.transaction() as tx:
            is_parsed = airflow_metadata.has_parsed(tx, DAG_IDS, since)
            if error := airflow_metadata.import_error(tx, since):
                raise FraudError(f"Airflow cannot read the DAGs:\n{error}")
        if is_parsed and _is_healthy(session.port):
            return
        time.sleep(0.5)
    raise FraudError(f"Airflow did not come up. {service_log(workspace)} says why.")


def _is_healthy(port: int) -> bool:
    with suppress(ValueError, KeyError):
        health = loads(fetch(port, "/api/v2/monitor/health") or "{}")
        return health["scheduler"]["status"] == "healthy"
    return False
