"""`fraud up`, as a user meets it: a private database, a real scheduler, files in the inbox."""

import json
import re
import stat
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from fraud_core.errors import FraudError
from fraud_core.runtime import service
from fraud_core.runtime.airflow import prepare
from fraud_core.runtime.environment import password_file
from fraud_core.store import server
from fraud_core.workspace import Workspace
from tests.conftest import administer, fraud, sql
from tests.jobs.traffic import HISTORY_DAYS, SETTINGS, chargebacks, count, ingest, rows_of, save
from tests.jobs.traffic import train_quickly as train
from tests.operations.support import Metadata, ordinary_owner, rows, wait_for

CARD = "4111111111111111"
BY_HAND = SETTINGS + '[airflow]\nnightly = "never"\nretrain = "never"\n'


class Running:
    def __init__(self, workspace):
        self.workspace = workspace
        self.said = fraud(workspace, "up").stdout
        self.address = re.search(r"http://\S+", self.said)[0]
        self.password = json.loads(password_file(workspace).read_text())["admin"]
        self.metadata = Metadata(workspace.database_url, "airflow")

    def call(self, path, body=None, token=None):
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        request = Request(self.address + path, body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    def token(self):
        login = {"username": "admin", "password": self.password}
        return self.call("/auth/token", login)["access_token"]

    def processes(self):
        leader = int((self.workspace.state / "airflow" / "session").read_text().split()[0])
        return [psutil.Process(leader), *psutil.Process(leader).children(recursive=True)]


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    root = tmp_path_factory.mktemp("up") / "my work"
    (root / "inbox" / "labels").mkdir(parents=True)
    (root / "fraud.toml").write_text(BY_HAND)
    workspace = Workspace.open(root)
    try:
        ingest(workspace, rows_of(0, HISTORY_DAYS - 1), history=True)
        train(workspace)
        yield Running(workspace)
    finally:
        service.down(workspace.state)
        server.destroy(workspace.state)


def test_only_our_dags_are_there_unpaused_behind_a_password_on_loopback(airflow):
    dags = airflow.call("/api/v2/dags", token=airflow.token())["dags"]
    paused = {dag["dag_id"]: dag["is_paused"] for dag in dags}
    assert paused == {"fraud_nightly": False, "fraud_retrain": False}
    with pytest.raises(HTTPError, match="401"):
        airflow.call("/auth/token", {"username": "admin", "password": "admin"})
    assert stat.S_IMODE(password_file(airflow.workspace).stat().st_mode) == 0o600
    api_server = next(p for p in airflow.processes() if re.search("api.server", str(p.cmdline())))
    listening = {c.laddr.ip for c in api_server.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}


def test_up_again_starts_nothing_more(airflow):
    supervisor = airflow.processes()[0]
    assert fraud(airflow.workspace, "up").stdout == airflow.said
    assert airflow.processes()[0] == supervisor


def test_a_bad_file_fails_one_run_and_holds_up_no_good_one(airflow):
    workspace, days = airflow.workspace, rows_of(HISTORY_DAYS, HISTORY_DAYS + 1)
    save(workspace, rows_of(HISTORY_DAYS).drop("fraud"), "inbox/1.csv")
    save(workspace, f"not,the,columns\n1,2,{CARD}\n", f"inbox/2 {CARD} {{{{ ds }}}}.csv")
    save(workspace, rows_of(HISTORY_DAYS + 1).drop("fraud"), "inbox/3.csv")

    fraud(workspace, "airflow", "dags", "trigger", "fraud_nightly", "--run-id", "first")
    state, tasks = airflow.metadata.ended("first")
    assert (state, tasks.pop("finish")) == ("failed", ["failed"])
    assert tasks.pop("load_file") == ["failed", "success", "success"]
    assert tasks.pop("request_retraining") == ["skipped"]
    assert {state for states in tasks.values() for state in states} == {"success"}
    assert sql(workspace, "SELECT logical_date FROM airflow.dag_run") == [(None,)]
    assert count(workspace, "scores") == len(days)
    assert count(workspace, "savings_reports") == 2
    alerts = count(workspace, "alerts")
    assert alerts > 0

    labels = count(workspace, "labels")
    save(workspace, chargebacks(days.filter("fraud")["id"]), "inbox/labels/late.csv")
    run = {"dag_run_id": "second", "logical_date": None}
    airflow.call("/api/v2/dags/fraud_nightly/dagRuns", run, airflow.token())
    state, tasks = airflow.metadata.ended("second")
    assert (state, tasks["load_file"], tasks["score_shard"]) == (
        "success",
        ["skipped"],
        ["skipped"],
    )
    assert count(workspace, "labels") == labels + days["fraud"].sum()
    assert count(workspace, "alerts") == alerts

    secrets = [CARD, airflow.password, urlsplit(workspace.database_url).password]
    logs = [path.read_text() for path in workspace.state.rglob("*.log")]
    assert any("is refused" in log for log in logs)
    xcoms = sql(workspace, "SELECT value::text FROM airflow.xcom_v2")
    assert xcoms
    arguments = [process.cmdline() for process in airflow.processes()[:4]]
    seen = "".join([airflow.said, *logs, str(xcoms), str(arguments)])
    assert [secret for secret in secrets if secret in seen] == []


def test_a_dead_scheduler_is_replaced_and_down_ends_even_its_orphans(airflow):
    def scheduler():
        components = airflow.processes()[0].children()
        living = [p for p in components if p.status() != psutil.STATUS_ZOMBIE]
        return next((p for p in living if "scheduler" in " ".join(p.cmdline())), None)

    first = scheduler()
    orphans = first.children(recursive=True)
    assert orphans
    first.kill()
    wait_for(lambda: scheduler() not in (None, first))

    processes = airflow.processes() + orphans
    fraud(airflow.workspace, "down")
    assert not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert not server.is_running(airflow.workspace.state)


def test_down_in_a_copy_leaves_the_original_alone(tmp_path):
    (tmp_path / "airflow").mkdir()
    bystander = psutil.Popen(["sleep", "600"], start_new_session=True)
    (tmp_path / "airflow" / "session").write_text(f"{bystander.pid} 20000")
    try:
        service.down(tmp_path)
        assert bystander.poll() is None
    finally:
        bystander.kill()
        bystander.wait()


def test_an_owner_who_is_no_superuser_can_hold_the_metadata(server_url, workspace, monkeypatch):
    url = ordinary_owner(server_url)
    workspace = Workspace(workspace.config, workspace.settings, url)
    name = urlsplit(url).username
    workspace.migrated_url  # noqa: B018
    administer(server_url, f"REVOKE CREATE ON DATABASE {name} FROM {name}")
    with pytest.raises(FraudError, match="CREATE SCHEMA airflow"):
        prepare(workspace)

    administer(server_url, f"GRANT CREATE ON DATABASE {name} TO {name}")
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_SCHEMA", "of_another_airflow")
    assert "fraud_retrain" in fraud(workspace, "airflow", "dags", "list", "-o", "json").stdout
    schemas = rows(url, "SELECT DISTINCT schemaname FROM pg_tables WHERE tableowner = user")
    assert sorted(schemas) == [("airflow",), ("fraud",)]
    assert not (workspace.state / "postgres").exists()
