"""`fraud up` and `fraud down`: Airflow in the background, for one workspace."""

import fcntl
import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import datetime
from http.client import HTTPConnection, HTTPException
from json import loads
from pathlib import Path

from filelock import FileLock

from fraud_core.errors import FraudError
from fraud_core.local import postgres
from fraud_core.local.airflow import DAG_IDS, prepare
from fraud_core.local.environment import home, service_log
from fraud_core.local.session import Session, find_session
from fraud_core.store import airflow_metadata
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

SUPERVISOR = [sys.executable, "-P", "-m", "fraud_core.local.supervisor"]
START_SECONDS = 300


def up(workspace: Workspace) -> str:
    """Return the address of the web interface, once a triggered run would start."""
    prepare(workspace)
    with FileLock(home(workspace) / "service.lock"):
        session = find_session(home(workspace))
        if session and session.leader in (process.pid for process in session.members()):
            _wait_until_ready(workspace, session, None)
        else:
            _end(home(workspace))
            log.info("Starting Airflow")
            with workspace.transaction() as tx:
                since = airflow_metadata.now(tx)
            session = _start(workspace)
            try:
                _wait_until_ready(workspace, session, since)
            except FraudError:
                _end(home(workspace))
                raise
    return f"http://127.0.0.1:{session.port}"


def down(state: Path) -> None:
    """Needs no settings, so that a mistake in them never stands in the way of stopping."""
    if (state / "airflow").is_dir():
        with FileLock(state / "airflow" / "service.lock"):
            _end(state / "airflow")
    if state.is_dir():
        postgres.stop(state)


def _start(workspace: Workspace) -> Session:
    port = workspace.settings.airflow.port or postgres.free_port(home(workspace))
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise FraudError(f"Port {port} is taken. Change or remove airflow.port.") from None
    variables = {
        "FRAUD_CONFIG": str(workspace.config),
        "FRAUD_DATABASE_URL": workspace.external_url or "",
    }
    with (
        (home(workspace) / "session").open("w") as record,
        service_log(workspace).open("a") as output,
    ):
        fcntl.flock(record, fcntl.LOCK_EX)
        supervisor = subprocess.Popen(
            [*SUPERVISOR, str(port), str(record.fileno())],
            env=os.environ | variables,
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[record.fileno()],
            start_new_session=True,
        )
        record.write(f"{supervisor.pid} {port}")
    return Session(supervisor.pid, port)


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
    with suppress(OSError, HTTPException, ValueError, KeyError):
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/api/v2/monitor/health")
            health = loads(connection.getresponse().read())
        return health["scheduler"]["status"] == "healthy"
    return False


def _end(folder: Path) -> None:
    if session := find_session(folder):
        session.end()
