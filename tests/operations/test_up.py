"""`fraud up`, as a user meets it: a private database, a real scheduler, files in the inbox."""

import json
import os
import re
import stat
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from fraud_core.errors import FraudError
from fraud_core.local import postgres, pruning, service
from fraud_core.local.airflow import prepare
from fraud_core.local.environment import home, log_folder, password_file, service_log
from fraud_core.local.session import fetch, find_session
from fraud_core.workspace import Workspace
from tests.conftest import administer, fraud, sql, with_database
from tests.jobs.traffic import HISTORY_DAYS, SETTINGS, chargebacks, count, ingest, rows_of, save
from tests.jobs.traffic import train_quickly as train
from tests.operations.support import Metadata, ordinary_owner, rows, wait_for

CARD = "4111111111111111"
BY_HAND = f"""{SETTINGS}
[airflow]
nightly = "never"
retrain = "never"

[[training.candidates]]
model = "xgboost"
"""
POSTS = []


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        POSTS.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()


def failure_of(workspace, job):
    [(failure,)] = sql(workspace, "SELECT failure FROM fraud.last_runs WHERE job = %s", job)
    return failure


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

    def trigger(self, dag_id, run_id, **conf):
        run = {"dag_run_id": run_id, "logical_date": None, "conf": conf}
        self.call(f"/api/v2/dags/{dag_id}/dagRuns", run, self.token())
        return self.metadata.ended(run_id)

    def processes(self):
        leader = int((self.workspace.state / "airflow" / "session").read_text().split()[0])
        return [psutil.Process(leader), *psutil.Process(leader).children(recursive=True)]


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    root = tmp_path_factory.mktemp("up") / "my 100% work"
    (root / "inbox" / "labels").mkdir(parents=True)
    webhook = HTTPServer(("127.0.0.1", 0), Webhook)
    Thread(target=webhook.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{webhook.server_port}"
    (root / "fraud.toml").write_text(f'{BY_HAND}[monitoring]\nwebhook = "{address}"')
    workspace = Workspace.open(root)
    old_log = log_folder(workspace) / "long ago" / "attempt=1.log"
    old_log.parent.mkdir(parents=True)
    old_log.touch()
    os.utime(old_log, (0, 0))
    try:
        ingest(workspace, rows_of(0, HISTORY_DAYS - 1), history=True)
        train(workspace)
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("FRAUD_WEBHOOK_URL", raising=False)
            patch.setenv("SHOP_URL", with_database(workspace.database_url, "shop"))
            running = Running(workspace)
        yield running
    finally:
        webhook.shutdown()
        webhook.server_close()
        service.down(workspace.state)
        postgres.destroy(workspace.state)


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


def test_airflow_writes_down_no_path_that_a_move_would_leave_behind(airflow):
    assert str(airflow.workspace.root) not in (home(airflow.workspace) / "airflow.cfg").read_text()


def test_up_again_starts_nothing_more(airflow):
    supervisor = airflow.processes()[0]
    assert fraud(airflow.workspace, "up").stdout == airflow.said
    assert airflow.processes()[0] == supervisor


def test_the_console_is_up_too_and_is_restarted_if_it_dies(airflow):
    port = int(re.search(r"console is at http://127.0.0.1:(\d+)", airflow.said)[1])
    folder = airflow.workspace.state / "console"
    first = find_session(folder)
    assert b"Sign in" in fetch(port, "/sign-in")
    first.end()
    wait_for(lambda: fetch(port, "/sign-in"))
    assert find_session(folder).leader != first.leader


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
    assert failure_of(workspace, "night") is None  # the refusal is the check of files' to report
    alerts = count(workspace, "alerts")
    assert alerts > 0

    labels = count(workspace, "labels")
    save(workspace, chargebacks(days.filter("fraud")["id"]), "inbox/labels/late.csv")
    # For the next test. Real drift would take a week of nights.
    sql(workspace, "INSERT INTO fraud.retraining_claims VALUES ('2025-01-21', 'second', 'Drift')")
    state, tasks = airflow.trigger("fraud_nightly", "second")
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


def test_the_night_that_claimed_a_retraining_has_started_one(airflow):
    started = "SELECT run_id, run_type FROM airflow.dag_run WHERE dag_id = 'fraud_retrain'"
    [(run_id, run_type)] = wait_for(lambda: sql(airflow.workspace, started), seconds=120)
    state, tasks = airflow.metadata.ended(run_id)
    assert (run_type, state, tasks["select"]) == ("asset_triggered", "success", ["success"])
    assert failure_of(airflow.workspace, "training") is None


def test_a_night_that_fails_needs_attention_with_its_cause(airflow):
    workspace = airflow.workspace
    save(workspace, rows_of(HISTORY_DAYS + 2), "inbox/4.csv")
    settings = workspace.config.read_text()
    workspace.config.write_text(settings.replace('entities = ["merchant"]', ""))
    try:
        state, tasks = airflow.trigger("fraud_nightly", "third")
    finally:
        workspace.config.write_text(settings)
    assert (state, tasks["plan_scoring"]) == ("failed", ["failed"])
    assert "was trained with merchant" in failure_of(workspace, "night")
    assert "last night" in (workspace.root / "report.html").read_text()


def test_a_query_is_loaded_and_scored_by_the_night(airflow):
    workspace, payments = airflow.workspace, rows_of(HISTORY_DAYS + 3).drop("fraud")
    shop = with_database(workspace.database_url, "shop")
    administer(workspace.database_url, "CREATE DATABASE shop")
    payments.write_database("payments", shop)
    for refused in (workspace.root / "inbox").glob("2 *"):  # new settings would try it again
        refused.unlink()
    settings = workspace.config.read_text()
    query = 'url_env = "SHOP_URL"\nsql = "SELECT * FROM payments"\nwindow = "time"'
    workspace.config.write_text(f"{settings}\n[queries.payments]\n{query}")
    try:
        state, tasks = airflow.trigger("fraud_nightly", "with_a_query")
    finally:
        workspace.config.write_text(settings)
    assert (state, tasks["load_queries"]) == ("success", ["success"])
    scored = "SELECT count(*) FROM fraud.scores WHERE transaction_id = ANY (%s)"
    assert sql(workspace, scored, payments["id"].to_list()) == [(len(payments),)]


def test_a_mistyped_option_fails_the_retraining_and_is_posted_once(airflow):
    POSTS.clear()
    state, tasks = airflow.trigger("fraud_retrain", "mistyped", asof="2025-01-15")
    assert (state, tasks["plan"]) == ("failed", ["failed"])
    [post] = wait_for(lambda: POSTS, seconds=120)
    assert (post["event"], "no option asof" in post["text"]) == ("failure", True)
    assert "no option asof" in failure_of(airflow.workspace, "training")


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
    assert "scheduler stopped" in failure_of(airflow.workspace, "airflow")

    processes = airflow.processes() + orphans
    fraud(airflow.workspace, "down")
    assert not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert not postgres.is_running(airflow.workspace.state)


def test_logs_and_runs_are_removed_once_they_are_old(airflow, monkeypatch):
    workspace = Workspace.open(airflow.workspace.config)
    logs, now = log_folder(workspace), datetime.now(UTC)
    assert not (logs / "long ago").exists()  # by `fraud up` itself

    def kept():
        manual = sql(workspace, "SELECT 1 FROM airflow.dag_run WHERE run_type = 'manual'")
        return len(manual), len(list(logs.glob("dag_id=*")))

    monkeypatch.setattr(pruning, "SERVICE_LOG_BYTES", 0)
    said = service_log(workspace).read_bytes()
    pruning.prune(workspace, now + timedelta(89))
    assert kept() == (5, 2)
    assert [path.read_bytes() for path in logs.glob("airflow-*.log")] == [said]
    assert service_log(workspace).read_bytes() == b""

    pruning.prune(workspace, now + timedelta(91))
    assert kept() == (0, 0)
    assert sql(workspace, "SELECT 1 FROM pg_tables WHERE tablename LIKE '%deleted%'") == []
    assert len(sql(workspace, "SELECT DISTINCT dag_id FROM airflow.serialized_dag")) == 2
    assert count(workspace, "scores") > 0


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
