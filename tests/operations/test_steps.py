"""What a task does, short of Airflow itself."""

import json
import subprocess
import sys

import pytest

from fraud_core.jobs.loading import inbox
from fraud_core.jobs.loading.secrets import card_key
from fraud_core.jobs.monitoring import notify
from fraud_core.jobs.retraining import retrain
from fraud_core.ui import steps
from tests.conftest import sql
from tests.jobs.traffic import HISTORY_DAYS, SETTINGS, day, ingest, rows_of, save
from tests.operations.support import rows, wait_for

CARD = "4111111111111111"


@pytest.fixture
def workspace(make_workspace, monkeypatch):
    workspace = make_workspace(SETTINGS)
    card_key(workspace)
    monkeypatch.setenv("FRAUD_CONFIG", str(workspace.config))
    monkeypatch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
    return workspace


def run(name, **arguments):
    return steps.run(name, arguments)


def loaded(workspace):
    return [
        name for (name,) in sql(workspace, "SELECT file_name FROM fraud.batches ORDER BY batch_id")
    ]


def test_a_step_never_starts_a_database_or_makes_a_key(workspace, monkeypatch):
    save(workspace, rows_of(0), "inbox/0.csv")
    (workspace.state / "card.key").unlink()
    assert "FRAUD_CARD_KEY" in run("find_files")["error"]
    monkeypatch.delenv("FRAUD_DATABASE_URL")
    assert "FRAUD_DATABASE_URL" in run("find_files")["error"]
    assert not (workspace.state / "card.key").exists()
    assert not (workspace.state / "postgres").exists()


def test_files_load_oldest_first_in_whatever_order_and_number_their_tasks_run(
    workspace, monkeypatch
):
    monkeypatch.setattr(steps, "MAX_FILE_TASKS", 2)
    for number in range(3):
        save(workspace, rows_of(number), f"inbox/{number}.csv")
    file_ids = run("find_files")["result"]
    assert len(file_ids) == 2
    for file_id in reversed(file_ids):
        assert run("load_file", file_id=file_id, is_retry=False) == {"result": None}
    assert loaded(workspace) == ["0.csv", "1.csv", "2.csv"]


def test_a_retry_keeps_clear_of_the_older_file_that_may_have_killed_it(workspace):
    for number in range(2):
        save(workspace, rows_of(number), f"inbox/{number}.csv")
    run("load_file", file_id=run("find_files")["result"][1], is_retry=True)
    assert loaded(workspace) == ["1.csv"]


def test_a_refusal_is_final_but_a_crash_is_retried_and_quotes_no_card(workspace, monkeypatch):
    save(workspace, "a,b\n1,2\n", "inbox/labels/bad.csv")
    refused = run("load_labels")
    assert ("bad.csv" in refused["error"], refused["retry"]) == (True, False)
    assert refused["is_refusal"]

    monkeypatch.setattr(inbox, "pending_files", lambda _: {}[CARD])
    crashed = run("find_files")
    assert ("KeyError" in crashed["error"], crashed["retry"]) == (True, True)
    assert CARD not in crashed["error"]


def test_any_failed_task_fails_the_run_and_is_posted(workspace, monkeypatch):
    posted = []
    monkeypatch.setattr(notify, "post_failure", lambda _, message: posted.append(message))
    assert run("finish_night", run="a", failed=[]) == {"result": None}
    assert "plan_scoring" in run("finish_night", run="b", failed=["plan_scoring"])["error"]
    assert len(posted) == 1


def test_only_candidates_that_still_wait_get_a_task(workspace):
    ingest(workspace, rows_of(0, HISTORY_DAYS - 1), history=True)
    options = {"model": "naive_bayes", "as_of": str(day(HISTORY_DAYS - 1))}
    training_run, trial_ids = run("plan_training", options=options)["result"]
    retrain.run_trial(workspace, trial_ids[0])
    assert run("plan_training", options=options)["result"] == (training_run, trial_ids[1:])


def test_a_crash_on_the_command_line_quotes_no_card():
    crash = f"from fraud_core.ui.cli import main; main.fraud = lambda: int('x{CARD}'); main.main()"
    said = subprocess.run([sys.executable, "-c", crash], capture_output=True, text=True).stderr
    assert "ValueError" in said
    assert CARD not in said


def test_a_step_and_its_query_end_when_the_task_that_started_it_is_gone(workspace):
    command = [sys.executable, "-m", "fraud_core", "step", "plan_scoring", json.dumps({})]
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as step:
            waiting = """
                SELECT FROM pg_stat_activity
                WHERE datname = current_database() AND wait_event = 'advisory'
            """
            wait_for(lambda: rows(workspace.external_url, waiting))
            step.stdin.close()
            assert (step.wait(), step.stdout.read()) == (1, b"")
            wait_for(lambda: not rows(workspace.external_url, waiting), seconds=60)
