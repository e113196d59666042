"""Each test gets a real database of its own, cloned from one migrated template."""

import os
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest
from hypothesis import settings as hypothesis_settings

from fraud_core.local import postgres
from fraud_core.store import migrate
from fraud_core.workspace import Workspace

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

SETTINGS = """
[columns]
id = "id"
time = "time"
amount = "amount"
label = "fraud"
card = "card"
entities = ["merchant"]

[labels]
delay_days = 2
"""


def administer(url, *statements):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        for statement in statements:
            connection.cursor().execute(statement)


def with_database(url, name):
    return urlsplit(url)._replace(path=f"/{name}").geturl()


def sql(workspace, text, *parameters):
    """Run any SQL in the workspace's database, and return its rows."""
    with workspace.transaction() as tx:
        tx.cursor.execute(text, parameters or None)
        return tx.cursor.fetchall() if tx.cursor.description else None


def fraud(workspace, *arguments, check=True):
    """Run the real command line in a new process."""
    environment = os.environ | {"FRAUD_CONFIG": str(workspace.config)}
    if workspace.external_url:
        environment["FRAUD_DATABASE_URL"] = workspace.external_url
    command = [sys.executable, "-m", "fraud_core", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=workspace.root, env=environment, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def skip_unless_in_ci(reason):
    """A developer may lack a data set or a program. CI must not pass without it."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def outside_data(name):
    path = Path(os.environ.get("FRAUD_DATA_DIR", "data")) / name
    if not path.exists():
        skip_unless_in_ci(f"{name} is not in FRAUD_DATA_DIR")
    return path.resolve()


@pytest.fixture(scope="session", autouse=True)
def no_real_workspace():
    """A developer's own settings must never point a test at real data."""
    for name in ("FRAUD_CONFIG", "FRAUD_DATABASE_URL", "FRAUD_CARD_KEY"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    state = tmp_path_factory.mktemp("postgres")
    url = postgres.ensure_running(state)
    administer(
        url, "ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()", "CREATE DATABASE migrated"
    )
    migrate.upgrade(with_database(url, "migrated"))
    yield url
    postgres.destroy(state)


@pytest.fixture(scope="session")
def make_workspace(server_url, tmp_path_factory):
    """A new workspace with these settings: empty, or holding a copy of another's database."""

    def make(settings=SETTINGS, copy_of=None):
        name = f"test_{uuid.uuid4().hex}"
        template = urlsplit(copy_of.external_url).path[1:] if copy_of else "migrated"
        administer(server_url, f"CREATE DATABASE {name} TEMPLATE {template}")
        config = tmp_path_factory.mktemp("workspace") / "fraud.toml"
        config.write_text(settings, encoding="utf-8")
        (config.parent / "inbox" / "labels").mkdir(parents=True)
        opened = Workspace.open(config)
        return Workspace(config, opened.settings, with_database(server_url, name))

    return make


@pytest.fixture
def workspace(make_workspace):
    return make_workspace()
