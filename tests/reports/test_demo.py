"""The demo's own steps, on a small world. `make demo` runs them through Airflow."""

from datetime import timedelta

import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.night.nightly import nightly
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.local import demo_workspace
from tests.conftest import administer, sql, with_database


def same_jobs_as(workspace, dag_id):
    nightly(workspace) if dag_id == "fraud_nightly" else train(
        workspace, TrainingOptions(model="logistic")
    )


def test_it_takes_up_where_it_stopped_and_then_changes_nothing(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
    monkeypatch.setattr(demo_workspace, "CARDS", 400)
    monkeypatch.setattr(demo_workspace, "LAST_NIGHT", demo_workspace.FIRST_NIGHT + timedelta(2))

    def interrupted(workspace, dag_id):
        if dag_id == "fraud_nightly":
            raise KeyboardInterrupt
        same_jobs_as(workspace, dag_id)

    with pytest.raises(KeyboardInterrupt):
        demo_workspace.run_demo(demo_workspace.open_demo(tmp_path), interrupted)
    demo_workspace.run_demo(demo_workspace.open_demo(tmp_path), same_jobs_as)
    ledger = sql(workspace, "TABLE fraud.savings_reports")
    assert len(ledger) == 3 and sum(day.reviews for day in ledger) > 0
    assert (tmp_path / "report.html").exists()

    demo_workspace.run_demo(demo_workspace.open_demo(tmp_path), interrupted)
    assert sql(workspace, "TABLE fraud.savings_reports") == ledger


def test_someones_workspace_is_left_alone(workspace):
    before = workspace.config.read_bytes()
    with pytest.raises(FraudError, match="holds other files"):
        demo_workspace.open_demo(workspace.root)
    assert workspace.config.read_bytes() == before


def test_a_database_with_transactions_is_left_alone(running, tmp_path, monkeypatch):
    monkeypatch.setenv("FRAUD_DATABASE_URL", running.external_url)
    with pytest.raises(FraudError, match="Unset FRAUD_DATABASE_URL"):
        demo_workspace.open_demo(tmp_path)


def test_another_programs_database_is_not_even_migrated(server_url, tmp_path, monkeypatch):
    url = with_database(server_url, "shop")
    administer(server_url, "CREATE DATABASE shop")
    administer(url, "CREATE TABLE orders ()")
    monkeypatch.setenv("FRAUD_DATABASE_URL", url)
    with pytest.raises(FraudError, match="holds other data"):
        demo_workspace.open_demo(tmp_path)
    administer(url, "CREATE SCHEMA fraud")  # which fails if it is there
