"""A job that fails needs attention at once, in the status and the report, until a run succeeds."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import polars as pl
import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.loading.secrets import card_key, key_path
from fraud_core.jobs.monitoring import monitor, run_log
from fraud_core.jobs.monitoring.report import usual_path, write_report
from fraud_core.jobs.monitoring.status import acknowledge, read_status
from fraud_core.jobs.night.nightly import nightly, score_now
from fraud_core.jobs.night.score import score_pending
from fraud_core.monitoring.checks import needing_attention
from fraud_core.settings import read_settings
from fraud_core.ui import steps
from tests.conftest import administer, fraud, sql
from tests.reports.nights import FIRST_WEEK, SETTINGS, load, rows_of

NEXT = FIRST_WEEK


def urgent(workspace):
    return {c.name: c.message for c in needing_attention(read_status(workspace).checks)}


def page(workspace):
    """As the jobs left it."""
    return usual_path(workspace).read_text(encoding="utf-8")


def assert_well(workspace):
    assert urgent(workspace) == {}
    assert "Nothing needs attention" in page(workspace)


def assert_failed(workspace, cause, name="last_night"):
    assert cause in urgent(workspace)[name]
    assert f"Needs attention: {name.replace('_', ' ')}" in page(workspace)
    assert cause in page(workspace)


@contextmanager
def unwritable(workspace, server_url):
    database = f"ALTER DATABASE {urlsplit(workspace.external_url).path[1:]}"
    administer(server_url, f"{database} SET default_transaction_read_only = on")
    yield
    administer(server_url, f"{database} RESET default_transaction_read_only")


def night_in_a_process(workspace, before="", **options):
    code = f"{before}\nfrom fraud_core.ui.cli.main import main; main()"
    environment = os.environ | {"FRAUD_DATABASE_URL": workspace.external_url}
    command = [sys.executable, "-c", code, "nightly"]
    return subprocess.run(
        command, cwd=workspace.root, env=environment, capture_output=True, **options
    ).returncode


def test_a_night_with_no_inbox(running):
    (running.root / "inbox").rename(running.root / "elsewhere")
    with pytest.raises(FraudError, match="not a folder"):
        nightly(running)
    acknowledge(running)
    score_now(running)
    assert_failed(running, "is not a folder")
    assert fraud(running, "status", check=False).returncode == 1

    (running.root / "elsewhere").rename(running.root / "inbox")
    nightly(running)
    assert_well(running)


@pytest.mark.parametrize("job", [nightly, score_now])
def test_a_champion_that_cannot_score(running, job):
    load(running, rows_of(NEXT, NEXT))
    write_report(running)
    running.config.write_text(SETTINGS.replace('entities = ["merchant"]', ""))
    with pytest.raises(FraudError, match="champion"):
        job(replace(running, settings=read_settings(running.config)))
    assert_failed(running, "was trained with merchant")
    nightly(running)
    assert_well(running)


def test_a_database_that_cannot_be_written_to(running, server_url):
    load(running, rows_of(NEXT, NEXT))
    with unwritable(running, server_url):
        with pytest.raises(FraudError, match="read-only"):
            nightly(running)
        assert_failed(running, "read-only transaction")
    assert_failed(running, "read-only transaction")
    nightly(running)
    assert_well(running)


def test_a_disk_too_full_for_the_database_and_for_a_note(running, server_url):
    def no_file_may_grow():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    with unwritable(running, server_url):
        assert night_in_a_process(running, preexec_fn=no_file_may_grow) == 1
    assert "the disk is full" in urgent(running)["last_night"]
    nightly(running)
    assert_well(running)


def test_a_night_that_is_killed_but_not_one_that_still_runs(running):
    with run_log.running(running, "night"):
        assert urgent(running) == {}
        run_log.save(running, "night", None)
    kill = (
        "import os; from fraud_core.jobs.night import nightly;"
        "nightly.NIGHT.insert(0, lambda _: os.kill(os.getpid(), 9))"
    )
    assert night_in_a_process(running, kill) == -signal.SIGKILL
    assert "killed" in urgent(running)["last_night"]
    with run_log.running(running, "night"):
        assert "killed" in urgent(running)["last_night"]


def test_an_unforeseen_error_is_named_but_not_quoted(running, monkeypatch):
    monkeypatch.setattr(monitor, "monitor", lambda _: {}["customer-17"])
    with pytest.raises(FraudError):
        nightly(running)
    assert_failed(running, "KeyError")
    assert "customer-17" not in page(running)


def test_a_refused_file_stops_needing_attention_as_soon_as_it_is_replaced(running):
    rows_of(NEXT, NEXT).drop("amount").write_parquet(running.root / "inbox/day.parquet")
    os.utime(running.root / "inbox/day.parquet", (0, 0))
    with pytest.raises(FraudError, match="refused"):
        nightly(running)
    assert urgent(running).keys() == {"files"}
    load(running, rows_of(NEXT, NEXT), "day.parquet")
    assert urgent(running) == {}


def test_a_training_that_fails_before_it_has_begun(running):
    write_report(running)
    refusal = fraud(running, "train", "--as-of", "2020-01-01", check=False)
    assert refusal.returncode == 1
    nightly(running)
    assert_failed(running, "Training failed", "last_training")
    assert refusal.stderr.split("Error: ")[1][:20] in urgent(running)["last_training"]
    fraud(running, "train", "--model", "logistic")
    assert_well(running)


def test_under_airflow_a_success_on_another_worker_ends_a_failure(
    running, make_workspace, server_url, monkeypatch
):
    monkeypatch.setenv("FRAUD_DATABASE_URL", running.external_url)
    monkeypatch.setenv("FRAUD_CONFIG", str(running.config))
    write_report(running)
    with unwritable(running, server_url):
        steps.run("finish_night", {"run": "a", "failed": ["`monitor` failed. No room."]})
    assert_failed(running, "No room.")
    steps.run("post_failure", {"message": "Retraining ended in `plan`."})

    monkeypatch.setenv("FRAUD_CONFIG", str(make_workspace(SETTINGS).config))
    assert steps.run("finish_night", {"run": "b", "failed": []}) == {"result": None}
    assert urgent(running).keys() == {"last_training"}
    acknowledge(running)
    assert urgent(running) == {}
    steps.run("post_failure", {"message": "Retraining ended in `plan`."})
    assert urgent(running).keys() == {"last_training"}


def with_card_numbers(number):
    return rows_of(number, number).with_columns(card="41111111111" + pl.col("card").str.tail(5))


def test_a_lost_card_key_is_never_replaced(running):
    load(running, with_card_numbers(NEXT))
    key = card_key(running)
    key_path(running).unlink()
    assert urgent(running).keys() == {"card_key"}
    write_report(running)
    assert_failed(running, "The card key is missing", "card_key")
    with pytest.raises(FraudError, match="card key is missing"):
        load(running, with_card_numbers(NEXT + 1))
    assert not key_path(running).exists()

    key_path(running).write_bytes(key[::-1])
    assert "not the one" in urgent(running)["card_key"]
    key_path(running).write_bytes(key)
    assert urgent(running) == {}


def test_a_key_that_only_the_workers_are_given_is_not_called_lost(running, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FRAUD_CARD_KEY", "k" * 32)
        load(running, with_card_numbers(NEXT))
    assert urgent(running) == {}


def test_status_only_reads(running, server_url):
    load(running, rows_of(NEXT, NEXT))
    score_pending(running)  # which leaves a day for monitoring to record
    files = {path: path.stat().st_mtime_ns for path in running.root.rglob("*")}
    with unwritable(running, server_url):
        assert "Nothing needs attention" in fraud(running, "status").stdout
    assert {path: path.stat().st_mtime_ns for path in running.root.rglob("*")} == files

    monitored = "SELECT count(*) FROM fraud.monitored_days"
    assert sql(running, monitored) == [(7,)]
    score_now(running)
    assert sql(running, monitored) == [(8,)]
