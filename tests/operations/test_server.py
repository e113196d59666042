import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest

from fraud_core.errors import FraudError
from fraud_core.local import postgres
from fraud_core.store import programs
from tests.conftest import administer
from tests.operations.support import wait_for

# Far longer than a socket's path may be, and awkward for a shell.
ODD = Path("my work", 'it\'s "$HOME" 100% é', "deep" * 30)


def ask(url, text):
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(text)
        return cursor.fetchone()[0]


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private") / ODD
    folder.mkdir(parents=True, mode=0o700)
    with ThreadPoolExecutor(4) as threads:
        (url,) = set(threads.map(postgres.ensure_running, [folder] * 4))
    administer(url, "CREATE TABLE kept AS SELECT 'é' AS word")
    yield folder
    postgres.destroy(folder)


def test_it_runs_in_an_odd_private_folder_and_loosens_nothing(state):
    url = postgres.ensure_running(state)
    assert ask(url, "SELECT word FROM kept") == "é"
    assert ask(url, "SHOW server_encoding") == "UTF8"
    assert (ask(url, "SHOW fsync"), ask(url, "SHOW synchronous_commit")) == ("on", "on")
    for path in (state.parents[2], state, state / "postgres", state / "postgres" / "password"):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_only_the_password_gets_in_and_only_on_loopback(state):
    url = postgres.ensure_running(state)
    assert ask(url, "SHOW listen_addresses") == "127.0.0.1"
    assert ask(url, "SHOW unix_socket_directories") == ""
    with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
        psycopg2.connect(url, password="wrong")


def test_the_log_holds_no_value_and_no_password(state):
    url = postgres.ensure_running(state)
    with pytest.raises(psycopg2.DataError):
        ask(url, "SELECT '4111 1111 1111 1111'::int")
    postgres.stop(state)
    log = (state / "postgres.log").read_text()
    assert "shut down" in log
    assert "4111 1111" not in log
    assert urlsplit(url).password not in log


def test_it_keeps_its_port_unless_that_is_taken(state):
    url = postgres.ensure_running(state)
    postgres.stop(state)
    assert not postgres.is_running(state)
    assert postgres.ensure_running(state) == url
    postgres.stop(state)
    with socket.create_server(("127.0.0.1", urlsplit(url).port)):
        elsewhere = postgres.ensure_running(state)
    assert elsewhere != url
    assert ask(elsewhere, "SELECT word FROM kept") == "é"


def test_it_starts_again_after_a_crash(state):
    administer(postgres.ensure_running(state), "CREATE TABLE committed AS SELECT 7 AS number")
    pid = int((state / "postgres" / "postmaster.pid").read_text().split()[0])
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not postgres.is_running(state))
    assert ask(postgres.ensure_running(state), "SELECT number FROM committed") == 7


def test_a_copy_gets_its_own_server_and_a_move_keeps_its_own(state, tmp_path):
    original = postgres.ensure_running(state)
    administer(original, "CHECKPOINT")
    copy, moved = tmp_path / "copy", tmp_path / "moved"
    shutil.copytree(state, copy)  # with the pid file of a live server, as after a reboot
    try:
        url = postgres.ensure_running(copy)
        administer(url, "UPDATE kept SET word = 'copy'")
        copy.rename(moved)
        assert postgres.ensure_running(moved) == url
        postgres.stop(moved)
        assert ask(postgres.ensure_running(moved), "SELECT word FROM kept") == "copy"
    finally:
        postgres.destroy(moved if moved.exists() else copy)
    assert not (moved / "postgres").exists()
    assert ask(original, "SELECT word FROM kept") == "é"


AS_NOBODY = """
import os, pwd, sys, psycopg2, encodings.idna
from pathlib import Path
from fraud_core.local import postgres

nobody = pwd.getpwnam("nobody")
os.chown(sys.argv[1], nobody.pw_uid, nobody.pw_gid)
os.setgroups([]), os.setgid(nobody.pw_gid), os.setuid(nobody.pw_uid)
state = Path(sys.argv[1], sys.argv[2])
state.mkdir(parents=True, mode=0o700)
try:
    print(psycopg2.connect(postgres.ensure_running(state)).info.dbname)
finally:
    postgres.destroy(state)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already ran as an ordinary user")
def test_an_ordinary_user_can_run_it():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        said = subprocess.check_output([sys.executable, "-c", AS_NOBODY, folder, ODD], text=True)
    assert said == "fraud\n"


def test_missing_programs_are_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "installed", dict)
    with pytest.raises(FraudError, match="apt-get install postgresql"):
        postgres.ensure_running(tmp_path)
    with pytest.raises(FraudError, match="made by PostgreSQL 16"):
        programs.matching(16)


def test_every_server_on_the_path_is_found_but_no_client_package(tmp_path, monkeypatch):
    # Homebrew's libpq has initdb, and no server.
    for major, program in {97: "postgres", 98: "postgres", 99: "initdb"}.items():
        fake = tmp_path / str(major) / program
        fake.parent.mkdir()
        fake.write_text(f"#!/bin/sh\necho '{program} (PostgreSQL) {major}.1'\n")
        fake.chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, sorted(tmp_path.iterdir()))))
    assert (programs.matching(97).name, programs.newest().name) == ("97", "98")
