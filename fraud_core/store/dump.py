"""The schema `fraud` as a stream, through pg_dump and pg_restore."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

from psycopg2.extensions import make_dsn, parse_dsn

from fraud_core.errors import FraudError
from fraud_core.store import database, programs


def dump(url: str, target: IO[bytes]) -> None:
    """One consistent moment, while nights and reviews go on."""
    _run(url, "pg_dump", ["--format=custom", "--compress=1"], target=target)


def restore(url: str, source: IO[bytes]) -> None:
    """All or nothing, into an empty schema."""
    _run(url, "pg_restore", ["--single-transaction"], source=source)


def _run(
    url: str,
    name: str,
    options: list[str],
    source: IO[bytes] | None = None,
    target: IO[bytes] | None = None,
) -> None:
    with database.transaction(url) as tx:
        program = programs.client(name, tx.value("backup.server_major"))
    # Anyone on the machine can read a process's arguments, but not its environment.
    connection = parse_dsn(url)
    password = {"PGPASSWORD": connection.pop("password")} if "password" in connection else {}
    common = ["--schema=fraud", "--no-owner", "--no-privileges", "--no-password"]
    command = [str(program), *options, *common, f"--dbname={make_dsn(**connection)}"]
    pipe = subprocess.PIPE
    with (
        ThreadPoolExecutor(1) as thread,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | password
        ) as child,
    ):
        assert child.stdin and child.stdout and child.stderr
        complaints = thread.submit(child.stderr.readlines)
        with suppress(BrokenPipeError), child.stdin:
            if source:
                shutil.copyfileobj(source, child.stdin)
        if target:
            shutil.copyfileobj(child.stdout, target)
        first = b"".join(complaints.result()[:1])  # later lines quote rows
    if child.returncode:
        raise FraudError(f"{name} failed: {first.decode(errors='replace').strip()}")
