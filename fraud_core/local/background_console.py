"""The review console in the background. It needs no Airflow, so it has a session of its own."""

import sys
import time
from pathlib import Path

from fraud_core.errors import FraudError
from fraud_core.local import postgres
from fraud_core.local.session import end_session, fetch, find_session, start_session, turn
from fraud_core.workspace import Workspace

CONSOLE = [sys.executable, "-P", "-m", "fraud_core", "console", "--port"]
START_SECONDS = 120


def usual_port(workspace: Workspace) -> int:
    return workspace.settings.console.port or postgres.free_port(workspace.state / "console")


def start(workspace: Workspace) -> str:
    """Unless it runs already. Returns its address, once it answers."""
    folder = workspace.state / "console"
    folder.mkdir(mode=0o700, exist_ok=True)
    log = folder / "console.log"
    with turn(folder):
        if not (session := find_session(folder)):
            port = usual_port(workspace)
            session = start_session(workspace, folder, port, log, lambda _: [*CONSOLE, str(port)])
        deadline = time.monotonic() + START_SECONDS
        while fetch(session.port, "/sign-in") is None:
            if time.monotonic() > deadline or not find_session(folder):
                raise FraudError(f"The console did not come up. {log} says why.")
            time.sleep(0.2)
    return workspace.settings.console.url or f"http://127.0.0.1:{session.port}"


def restart_if_dead(workspace: Workspace) -> None:
    folder = workspace.root / ".fraud" / "console"
    if folder.is_dir():
        with turn(folder):
            is_dead = find_session(folder) is None
        if is_dead:
            start(workspace)


def stop(state: Path) -> None:
    end_session(state / "console")
