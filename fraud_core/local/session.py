"""The processes of a background service, known by the session that its first process leads.

Tasks have their own process groups and outlive the scheduler, but they never leave the session, so
that is what is stopped. All its processes inherit a lock on the file that names it: a name whose
lock is free is left over from a reboot, or was copied with the workspace, and is never acted on.
"""

import fcntl
import os
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock

from fraud_core.errors import FraudError
from fraud_core.workspace import Workspace

GRACE_SECONDS = 10


class Session(NamedTuple):
    leader: int
    port: int

    def members(self) -> list[psutil.Process]:
        """All but the caller."""
        members = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                is_ours = process.pid > 0 and os.getsid(process.pid) == self.leader
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    members.append(process)
        return [process for process in members if process.pid != os.getpid()]

    def end(self) -> None:
        """Ask, then insist. A step that is cut short has stored nothing."""
        for process in self.members():
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while members := self.members():
            for process in members if time.monotonic() > deadline else []:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.1)


def find_session(folder: Path) -> Session | None:
    with (folder / "session").open("a+") as record:
        try:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            record.seek(0)
            return Session(*map(int, record.read().split()))
    return None


def start_session(
    workspace: Workspace, folder: Path, port: int, log: Path, command: Callable[[int], list[str]]
) -> Session:
    """`command` is given the descriptor of the lock, to hand on to the processes that it starts."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise FraudError(f"Port {port} is taken. Change or remove {folder.name}.port.") from None
    variables = {
        "FRAUD_CONFIG": str(workspace.config),
        "FRAUD_DATABASE_URL": workspace.external_url or "",
    }
    with (folder / "session").open("w") as record, log.open("a") as output:
        fcntl.flock(record, fcntl.LOCK_EX)
        leader = subprocess.Popen(
            command(record.fileno()),
            env=os.environ | variables,
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[record.fileno()],
            start_new_session=True,
        )
        record.write(f"{leader.pid} {port}")
    return Session(leader.pid, port)


def end_session(folder: Path) -> None:
    if folder.is_dir():
        with turn(folder):
            if session := find_session(folder):
                session.end()


def turn(folder: Path) -> FileLock:
    """Starts and stops of one service take turns."""
    return FileLock(folder / "service.lock", is_singleton=True)


def fetch(port: int, path: str) -> bytes | None:
    """A page from a service on this machine, or None while it gives none."""
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    with suppress(OSError, HTTPException), closing(connection):
        connection.request("GET", path)
        answer = connection.getresponse()
        return answer.read() if answer.status == 200 else None
    return None
