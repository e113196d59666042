"""The workspace's private PostgreSQL cluster.

The server inherits an open, locked descriptor of its data folder, which does two jobs.

The lock lasts exactly as long as the server's processes, so it tells whether *this* folder is
being served. A pid file cannot: it outlives a reboot and travels with a copied workspace.

PostgreSQL refuses to run as root, so root runs it under another account, which may not be allowed
through the folders above the workspace. It reaches its data as `/proc/self/fd/N` instead, and
nobody's permissions are loosened.
"""

import fcntl
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fraud_core.errors import FraudError
from fraud_core.store import programs

OWNER = "fraud_owner"
DATABASE = "fraud"
PATIENCE_SECONDS = 600  # recovery after a crash may replay gigabytes

SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
timezone = 'UTC'

# Bulk loads, with every commit still flushed to disk.
shared_buffers = 512MB
work_mem = 64MB
maintenance_work_mem = 256MB
wal_level = minimal
max_wal_senders = 0
wal_buffers = 64MB
max_wal_size = 4GB
checkpoint_timeout = 15min
random_page_cost = 1.1
# Containers have too small a /dev/shm for parallel queries.
dynamic_shared_memory_type = mmap
# Or a killed step's query would run to its end, holding its locks against the retry.
client_connection_check_interval = 1s

# Errors and statements quote values, so only the server's own events are logged.
log_min_messages = log
log_min_error_statement = panic
log_error_verbosity = terse
log_checkpoints = off
"""


def ensure_running(state: Path) -> str:
    """The URL of the workspace's database, made and started first if need be."""
    data = state / "postgres"
    with _one_at_a_time(state):
        if not data.exists():
            _create(data)
        port = _wait_for_port(data) or _start(data)
        password = (data / "password").read_text()
    return f"postgresql://{OWNER}:{password}@127.0.0.1:{port}/{DATABASE}"


def is_running(state: Path) -> bool:
    with _one_at_a_time(state):
        return _is_served(state / "postgres")


def stop(state: Path) -> None:
    data = state / "postgres"
    with _one_at_a_time(state):
        if _wait_for_port(data):
            os.kill(int(_pid_file(data)[0]), signal.SIGINT)
            with _opened(data) as folder:
                fcntl.flock(folder, fcntl.LOCK_EX)


def destroy(state: Path) -> None:
    stop(state)
    with suppress(FileNotFoundError):
        shutil.rmtree(state / "postgres")


def free_port(folder: Path) -> int:
    """A folder gets the same port each time, unless something else has taken it."""
    first = 20_000 + zlib.crc32(os.fsencode(folder.resolve())) % 12_000
    for port in range(first, first + 500):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise FraudError(f"No port from {first} to {first + 499} can be opened on 127.0.0.1.")


def _create(data: Path) -> None:
    binaries = programs.newest()
    draft = data.with_name("postgres.new")  # so that an interrupted start leaves no half cluster
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    options = ["--encoding=UTF8", "--locale=C", "--auth-host=scram-sha-256", "--auth-local=reject"]
    _run(draft, binaries / "initdb", f"--username={OWNER}", *options)
    with (draft / "postgresql.conf").open("a") as file:
        file.write(SETTINGS)
    password = secrets.token_hex(24)
    (draft / "password").touch(mode=0o600)
    with (draft / "password").open("w") as file:
        print(password, end="", file=file, flush=True)
        os.fsync(file)
    script = f"ALTER ROLE {OWNER} PASSWORD '{password}'\nCREATE DATABASE {DATABASE}\n"
    _run(draft, binaries / "postgres", "--single", "--exit-on-error=on", "postgres", stdin=script)
    draft.rename(data)


def _start(data: Path) -> int:
    pg_ctl = programs.matching(int((data / "PG_VERSION").read_text())) / "pg_ctl"
    (data / "postmaster.pid").unlink(missing_ok=True)  # stale, for nothing holds the lock
    port = free_port(data)
    _run(data, pg_ctl, "start", "--silent", f"--timeout={PATIENCE_SECONDS}", "-o", f"-p {port}")
    return port


def _run(data: Path, *command: Path | str, stdin: str = "") -> None:
    log = data.with_name("postgres.log")
    log.touch(mode=0o600)
    logged_before = log.stat().st_size
    account = _hand_over(data)
    with _opened(data) as folder, log.open("ab") as output:
        fcntl.flock(folder, fcntl.LOCK_EX)
        way_in = f"/proc/self/fd/{folder}/." if account else str(data.absolute())
        try:
            subprocess.run(
                command,
                input=stdin.encode(),
                stdout=output,
                stderr=output,
                cwd="/",
                env={"PGDATA": way_in, "LC_ALL": "C", "PATH": os.defpath},
                pass_fds=[folder],
                start_new_session=True,
                check=True,
                **account,
            )
        except PermissionError:
            raise FraudError(
                f"PostgreSQL cannot run as root, and other accounts may not run {command[0]}. "
                f"Work as an ordinary user, or install it for everyone. {programs.HOW_TO_INSTALL}"
            ) from None
        except subprocess.CalledProcessError:
            said = log.read_bytes()[logged_before:].decode(errors="replace").strip()
            raise FraudError(
                f"PostgreSQL did not start in {data}:\n{said[-1500:]}\n"
                "Put that right, or set FRAUD_DATABASE_URL to use another server."
            ) from None


def _hand_over(data: Path) -> dict[str, Any]:
    """Give the folder to the account that will serve it; return how to become that account."""
    data.chmod(0o700)
    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    if data.stat().st_uid != account.pw_uid:
        for path in [*data.rglob("*"), data]:
            os.lchown(path, account.pw_uid, account.pw_gid)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _wait_for_port(data: Path) -> int | None:
    """None if no server runs. One that is starting or stopping is waited for."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while _is_served(data):
        with suppress(FileNotFoundError, ProcessLookupError, ValueError):
            pid, _, _, port, _, _, _, status = _pid_file(data)
            with suppress(PermissionError):
                os.kill(int(pid), 0)
            if status.strip() == "ready":
                return int(port)
        if time.monotonic() > deadline:
            raise FraudError(f"PostgreSQL is stuck. See {data.with_name('postgres.log')}.")
        time.sleep(0.05)
    return None


def _is_served(data: Path) -> bool:
    try:
        with _opened(data) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _pid_file(data: Path) -> list[str]:
    return (data / "postmaster.pid").read_text(errors="replace").splitlines()


@contextmanager
def _one_at_a_time(state: Path) -> Iterator[None]:
    with _opened(state) as folder:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
