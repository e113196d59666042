"""The schema `fraud` as a script of SQL, written by pg_dump and run by psql.

A script, and not pg_dump's own archive, because no pg_restore reads the archive of a newer pg_dump.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO

from psycopg2.extensions import make_dsn

from fraud_core.errors import FraudError
from fraud_core.store import database, programs

_PORTABLE = ["--schema=fraud", "--no-owner", "--no-privileges"]
_LEFT_OUT = (
    b"SET transaction_timeout = 0;\n",  # pg_dump 17 writes it even for servers that don't know it
    b"CREATE SCHEMA fraud;\n",  # an administrator may have had to make it
)


def dump(url: str, target: IO[bytes]) -> None:
    """One consistent moment, while nights and reviews go on."""
    with _running(url, "pg_dump", [*_PORTABLE, "--encoding=UTF8"]) as (_, script):
        shutil.copyfileobj(script, target)


def restore(url: str, script: IO[bytes]) -> None:
    """All or nothing, into an empty schema."""
    with _transaction_in_psql(url) as psql:
        _copy_script(script, psql)


def restore_archive(url: str, archive: IO[bytes]) -> None:
    """The same from pg_dump's archive, which the backups of 0.1.0 hold."""

    def feed(unpacker: IO[bytes]) -> None:
        with suppress(BrokenPipeError), unpacker:
            shutil.copyfileobj(archive, unpacker)

    with (
        _transaction_in_psql(url) as psql,
        ThreadPoolExecutor(1) as thread,
        _running(url, "pg_restore", [*_PORTABLE, "--file=-"]) as (unpacker, script),
    ):
        thread.submit(feed, unpacker)
        with suppress(BrokenPipeError):
            _copy_script(script, psql)
        for _ in script:  # if psql has failed, let pg_restore end well, so that psql says why
            pass


def _copy_script(script: IO[bytes], target: IO[bytes]) -> None:
    for line in script:
        if line not in _LEFT_OUT:
            target.write(line)
        if line.startswith(b"CREATE "):  # the preamble is over, and a later line may be a row
            break
    shutil.copyfileobj(script, target)


@contextmanager
def _transaction_in_psql(url: str) -> Iterator[IO[bytes]]:
    """psql's own --single-transaction would commit a script that was cut short."""
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=on", f"--output={os.devnull}"]
    with _running(url, "psql", options) as (psql, _):
        psql.write(b"BEGIN;\n")
        yield psql
        psql.write(b"COMMIT;\n")


@contextmanager
def _running(url: str, name: str, options: list[str]) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The input and the output of one of PostgreSQL's programs."""
    with database.transaction(url) as tx:
        server_major = tx.one(int, "backup.server_major")
    # Anyone on the machine can read a process's arguments, but not its environment.
    connection = database.url_parts(url)
    password = {"PGPASSWORD": connection.pop("password")} if "password" in connection else {}
    if name == "pg_restore":  # it only unpacks, and the newest reads every archive
        found = programs.installed(name)
        command = [str(programs.client(name, max(found, default=server_major))), *options]
    else:
        program, dsn = programs.client(name, server_major), make_dsn(**connection)
        command = [str(program), *options, "--no-password", f"--dbname={dsn}"]
    pipe = subprocess.PIPE
    with (
        ThreadPoolExecutor(1) as thread,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | password
        ) as child,
    ):
        assert child.stdin and child.stdout and child.stderr
        complaints = thread.submit(child.stderr.readlines)
        with suppress(BrokenPipeError), child.stdin, child.stdout:
            yield child.stdin, child.stdout
        first = b"".join(complaints.result()[:1])  # later lines quote rows
    if child.returncode:
        raise FraudError(f"{name} failed: {first.decode(errors='replace').strip()}")
