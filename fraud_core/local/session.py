"""The processes of one `fraud up`, known by the session that the supervisor leads.

Tasks have their own process groups and outlive the scheduler, but they never leave the session, so
that is what is stopped. All its processes inherit a lock on the file that names it: a name whose
lock is free is left over from a reboot, or was copied with the workspace, and is never acted on.
"""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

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
