"""What the tests of real processes share."""

import sysconfig
import time
import uuid
import venv
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlsplit

import psycopg2

from tests.conftest import administer

CHECKOUT = Path(__file__).parents[2]
NOT_IN_STOCK = ("fraud", "tensorflow", "keras", "xgboost", "catboost", "polars", "great_exp")


def wait_for(condition, seconds=400):
    """The limit only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up on {condition}"
        time.sleep(0.5)
    return result


def rows(url, text, *parameters):
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(text, parameters or None)
        return cursor.fetchall()


def ordinary_owner(server_url):
    """A new database whose owner may create neither roles nor databases."""
    name, password = f"owner_{uuid.uuid4().hex}", "p@ss/w%rd $HOME"
    administer(
        server_url,
        f"CREATE ROLE {name} LOGIN PASSWORD '{password}'",
        f"CREATE DATABASE {name} OWNER {name}",
    )
    port = urlsplit(server_url).port
    return f"postgresql://{name}:{quote(password, safe='')}@127.0.0.1:{port}/{name}"


def stock_airflow(folder):
    """The `bin` of an environment that has Airflow, but neither the product nor its models."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for installed in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(word in installed.name for word in NOT_IN_STOCK):
            (packages / installed.name).symlink_to(installed)
    for name in ("airflow", "celery"):
        script = folder / "bin" / name
        script.write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -P -m {name} "$@"\n')
        script.chmod(0o755)
    return folder / "bin"


class Metadata:
    """Airflow's own record of its runs."""

    def __init__(self, url, schema, wait_for=wait_for):
        self.url, self.schema, self.wait_for = url, schema, wait_for

    def ended(self, run_id):
        """The run's final state, and that of the last try of each task."""
        query = (
            f"SELECT state FROM {self.schema}.dag_run WHERE run_id = %s AND end_date > '-infinity'"
        )
        [(state,)] = self.wait_for(lambda: rows(self.url, query, run_id))
        query = f"""
            SELECT task_id, array_agg(state::text ORDER BY state) FROM {self.schema}.task_instance
            WHERE run_id = %s AND working_set GROUP BY task_id
        """
        return state, dict(rows(self.url, query, run_id))
