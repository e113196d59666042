"""The compose file's deployment, on a stock Airflow that runs the product from elsewhere.

Two Celery workers share PostgreSQL, whose owner is no superuser, and an S3 inbox; no disk.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from types import SimpleNamespace

import fsspec
import psutil
import psycopg2
import pytest
from moto.server import ThreadedMotoServer

from fraud_core.jobs.night.nightly import nightly
from fraud_core.workspace import Workspace
from tests.conftest import administer, skip_unless_in_ci, sql, with_database
from tests.jobs.traffic import HISTORY_DAYS, SETTINGS, ingest, rows_of, scores
from tests.operations.compose import COMPOSE_FILE, PATH, Stack, write_secrets
from tests.operations.support import Metadata, rows

WORKERS = ["worker-1", "worker-2"]
DEPLOYED = f"""inbox = "s3://bank/inbox"
{SETTINGS}
[airflow]
nightly = "never"
retrain = "never"

[[training.candidates]]
model = ["xgboost", "logistic", "naive_bayes"]
"""
# The product's own Python, except that the second candidate dies as if it ran out of memory.
FRAUD_PYTHON = f"""#!/bin/sh
case "$*" in *'"trial_id": 2'*) kill -9 $$ ;; esac
exec "{sys.executable}" "$@"
"""


def needs(program):
    if path := shutil.which(program, path=PATH):
        return path
    skip_unless_in_ci(f"{program} is not installed; see scripts/install-program")


@pytest.fixture(scope="module")
def s3():
    store = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    store.start()
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{store.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        files = fsspec.filesystem("s3")
        files.mkdir("bank")
        yield SimpleNamespace(files=files, variables=variables)
        files.clear_instance_cache()
    store.stop()


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, s3):
    needs("redis-server")
    config = tmp_path_factory.mktemp("workspace") / "fraud.toml"
    config.write_text(DEPLOYED)
    python = config.with_name("python")
    python.write_text(FRAUD_PYTHON)
    python.chmod(0o755)
    impatient = {
        "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1",
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "15",
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
        "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "2",
    }
    overrides = impatient | s3.variables | {"FRAUD_PYTHON": str(python), "OMP_NUM_THREADS": "1"}
    stack = Stack(tmp_path_factory.mktemp("stack"), config, overrides)
    with closing(stack), pytest.MonkeyPatch.context() as patch:
        stack.create_databases()
        stack.start("redis")
        migration = stack.start("migrate")
        patch.setenv("FRAUD_CARD_KEY", stack.secrets["FRAUD_CARD_KEY"])
        url = stack.services["worker"]["environment"]["FRAUD_DATABASE_URL"]
        workspace = Workspace(config, Workspace.open(config).settings, url)
        ingest(workspace, rows_of(0, HISTORY_DAYS - 1), history=True)
        assert migration.wait() == 0
        stack.wait_for(lambda: stack.is_healthy("redis"))

        for service in ("api-server", "scheduler", "dag-processor"):
            stack.start(service)
        for name in WORKERS:
            stack.start("worker", name, "--celery-hostname", name)
        metadata = Metadata(with_database(stack.superuser_url, "airflow"), "public", stack.wait_for)
        stack.wait_for(lambda: len(rows(metadata.url, "SELECT FROM serialized_dag")) == 2)
        stack.wait_for(lambda: stack.is_healthy("api-server"))

        assert stack.run("scheduler", "airflow dags trigger fraud_retrain --run-id retraining")
        retraining = metadata.ended("retraining")
        yield SimpleNamespace(
            stack=stack, workspace=workspace, metadata=metadata, retraining=retraining
        )


def test_selection_survives_a_killed_candidate(deployed):
    state, tasks = deployed.retraining
    assert (state, tasks["try_candidate"]) == ("success", ["failed", "success"])
    [(champion,)] = sql(
        deployed.workspace, "SELECT name FROM fraud.models WHERE status = 'champion'"
    )
    assert champion.startswith("xgboost")
    assert sql(deployed.workspace, "SELECT rolsuper FROM pg_roles WHERE rolname = user") == [
        (False,)
    ]


def test_a_worker_killed_while_scoring_changes_no_score_and_no_alert(deployed, s3):
    stack, workspace = deployed.stack, deployed.workspace
    administer(stack.superuser_url, "CREATE DATABASE alone TEMPLATE fraud")
    alone = Workspace(
        workspace.config, workspace.settings, with_database(stack.superuser_url, "alone")
    )
    for number in (HISTORY_DAYS, HISTORY_DAYS + 1):
        s3.files.pipe(
            f"bank/inbox/{number}.csv", rows_of(number).drop("fraud").write_csv().encode()
        )

    def is_scoring(name):
        for process in stack.processes(name):
            with suppress(psutil.Error):
                if "score_shard" in process.cmdline():
                    return True
        return False

    # The lock holds a worker in the middle of its transaction, with its scores already written.
    with closing(psycopg2.connect(workspace.database_url)) as connection:
        connection.cursor().execute("LOCK fraud.alerts IN SHARE MODE")
        assert stack.run("scheduler", "airflow dags trigger fraud_nightly --run-id night")
        nightly(alone)
        waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'fraud.alerts'::regclass"
        stack.wait_for(lambda: rows(workspace.database_url, waiting))
        stack.kill(stack.wait_for(lambda: next(filter(is_scoring, WORKERS), None)))

    state, tasks = deployed.metadata.ended("night")
    assert (state, tasks["load_file"]) == ("success", ["success", "success"])
    tries = "SELECT max(try_number) FROM task_instance WHERE task_id = 'score_shard'"
    assert rows(deployed.metadata.url, tries)[0][0] > 1
    assert len(scores(workspace)) == len(rows_of(HISTORY_DAYS, HISTORY_DAYS + 1))
    assert scores(workspace) == scores(alone)
    alerts = """
        SELECT transaction_id, probability, expected_saving, reasons, status
        FROM fraud.alerts ORDER BY transaction_id
    """
    assert sql(workspace, alerts) == sql(alone, alerts) != []

    logs = "".join(path.read_text() for path in stack.folder.glob("*/**/*.log"))
    secrets = {name: text for name, text in stack.secrets.items() if name != "FRAUD_WORKSPACE"}
    assert [name for name, text in secrets.items() if text in logs] == []


def test_docker_compose_accepts_the_file_but_not_without_secrets(tmp_path):
    def config(env_file):
        command = [needs("docker-compose"), "--file", COMPOSE_FILE, "--env-file", env_file]
        return subprocess.run(
            [*command, "config", "--format", "json"],
            env={"HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )

    assert "run scripts/compose-env" in config(os.devnull).stderr
    (tmp_path / "fraud.toml").touch()
    write_secrets(tmp_path, tmp_path)
    checked = config(tmp_path / ".env")
    assert (checked.returncode, checked.stderr) == (0, "")
    services = json.loads(checked.stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert {name for name, service in services.items() if "healthcheck" not in service} == {
        "migrate"
    }
    assert all(service["image"].split(":")[1][0].isdigit() for service in services.values())
