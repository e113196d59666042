"""`fraud up` and `fraud down`: Airflow in the background, for one workspace.

A supervisor leads a session of its own, and restarts any component that dies. Tasks have their own
process groups and outlive the scheduler, but they never leave the session, so that is what is
stopped. All its processes inherit a lock on the file that names it: a name whose lock is free is
left over from a reboot, or was copied with the workspace, and is never acted on.
"""

import fcntl
import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from json import loads
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock

from fraud_core.errors import FraudError
from fraud_core.runtime.airflow import AIRFLOW, DAG_IDS, prepare
from fraud_core.runtime.environment import environment, home
from fraud_core.store import server
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

COMPONENTS = [["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"]]
START_SECONDS = 300


class Session(NamedTuple):
    leader: int
    port: int


def up(ws: Workspace) -> str:
    """Return the address of the web interface, once a triggered run would start."""
    prepare(ws)
    with FileLock(home(ws) / "service.lock"):
        session = _session(home(ws))
        if session and session.leader in (process.pid for process in _members(session)):
            _wait_until_ready(ws, session, "-infinity")
        else:
            _end(home(ws))
            log.info("Starting Airflow")
            with ws.transaction() as tx:
                since = tx.value("airflow.now").isoformat()
            session = _start(ws)
            try:
                _wait_until_ready(ws, session, since)
            except FraudError:
                _end(home(ws))
                raise
    return f"http://127.0.0.1:{session.port}"


def down(state: Path) -> None:
    """Needs no settings, so that a mistake in them never stands in the way of stopping."""
    if (state / "airflow").is_dir():
        with FileLock(state / "airflow" / "service.lock"):
            _end(state / "airflow")
    if state.is_dir():
        server.stop(state)


def _start(ws: Workspace) -> Session:
    port = ws.settings.airflow.port or server.free_port(home(ws))
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise FraudError(f"Port {port} is taken. Change or remove airflow.port.") from None
    variables = {"FRAUD_CONFIG": str(ws.config), "FRAUD_DATABASE_URL": ws.external_url or ""}
    with (home(ws) / "session").open("w") as record, (home(ws) / "airflow.log").open("w") as output:
        fcntl.flock(record, fcntl.LOCK_EX)
        supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(port), str(record.fileno())],
            env=os.environ | variables,
            cwd=ws.root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[record.fileno()],
            start_new_session=True,
        )
        record.write(f"{supervisor.pid} {port}")
    return Session(supervisor.pid, port)


def _supervise(port: int, lock: int) -> None:
    first = Workspace.open()
    folder = home(first)
    running: dict[str, subprocess.Popen[bytes]] = {}
    while folder.exists():
        for name, *options in COMPONENTS:
            if name not in running or running[name].poll() is not None:
                # Opened anew, which also starts a private database that has gone down.
                ws = Workspace(first.config, first.settings, first.external_url)
                try:
                    command, variables = [*AIRFLOW, name, *options], environment(ws, port)
                    running[name] = subprocess.Popen(command, env=variables, pass_fds=[lock])
                except (FraudError, OSError) as error:
                    log.error("Could not start the %s: %s", name, error)
        time.sleep(5)
    _terminate(Session(os.getpid(), port))  # the workspace was deleted or moved


def _wait_until_ready(ws: Workspace, session: Session, since: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline and _session(home(ws)):
        with ws.transaction() as tx:
            parsed = tx.value("airflow.parsed_dags", dag_ids=DAG_IDS, since=since)
            if error := tx.value("airflow.import_error", since=since):
                raise FraudError(f"Airflow cannot read the DAGs:\n{error}")
        if parsed == len(DAG_IDS) and _is_healthy(session.port):
            return
        time.sleep(0.5)
    raise FraudError(f"Airflow did not come up. {home(ws) / 'airflow.log'} says why.")


def _is_healthy(port: int) -> bool:
    with suppress(OSError, HTTPException, ValueError, KeyError):
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/api/v2/monitor/health")
            health = loads(connection.getresponse().read())
        return health["scheduler"]["status"] == "healthy"
    return False


def _session(folder: Path) -> Session | None:
    with (folder / "session").open("a+") as record:
        try:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            record.seek(0)
            return Session(*map(int, record.read().split()))
    return None


def _members(session: Session) -> list[psutil.Process]:
    members = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            is_ours = process.pid > 0 and os.getsid(process.pid) == session.leader
            if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return [process for process in members if process.pid != os.getpid()]


def _end(folder: Path) -> None:
    if session := _session(folder):
        _terminate(session)


def _terminate(session: Session) -> None:
    """Ask, then insist. A step that is cut short has stored nothing."""
    for process in _members(session):
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    deadline = time.monotonic() + 10
    while members := _members(session):
        for process in members if time.monotonic() > deadline else []:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.1)


if __name__ == "__main__":
    _supervise(*map(int, sys.argv[1:]))
