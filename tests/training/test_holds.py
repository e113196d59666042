"""Wrong labels, through the jobs: the champion stays until a person decides."""

import polars as pl
import pytest

from fraud_core.jobs.loading.retraction import retract
from fraud_core.jobs.monitoring.monitor import monitor
from fraud_core.jobs.monitoring.status import acknowledge, read_status
from fraud_core.jobs.night.bookkeeping import update_ledger
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining import champions
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from tests.conftest import sql
from tests.jobs.traffic import SETTINGS, chargebacks, day, ingest, label, rows_of

LOGISTIC = TrainingOptions(model="logistic")


@pytest.fixture(scope="module")
def running_once(make_workspace):
    workspace = make_workspace(SETTINGS)
    ingest(workspace, rows_of(0, 7), history=True)
    train(workspace, LOGISTIC)
    ingest(workspace, rows_of(8, 19))
    score_pending(workspace)
    return workspace


@pytest.fixture
def running(make_workspace, running_once):
    return make_workspace(SETTINGS, copy_of=running_once)


def checks(workspace):
    update_ledger(workspace)
    monitor(workspace)
    return {check.name: check for check in read_status(workspace).checks}


def held_id(workspace):
    return sql(workspace, "SELECT held_id FROM fraud.training_runs ORDER BY run_id DESC")[0][0]


def test_a_sound_refit_takes_over_by_itself(running):
    assert train(running, LOGISTIC).promoted
    assert checks(running)["champion"].state == "ok"


def test_a_refit_on_random_chargebacks_is_held_until_a_person_decides(running):
    old = champions.show(running)[0].model_id
    wrong = rows_of(8, 17).sample(fraction=0.08, seed=0)
    label(running, chargebacks(wrong["id"], on=wrong["time"].dt.date()), accept=True)
    assert checks(running)["calibration"].state == "attention"

    for _ in range(2):  # asking again changes nothing
        result = train(running, LOGISTIC)
        assert result.champion_id == old and "its ROC AUC is" in result.summary
    found = checks(running)
    assert found["calibration"].state == found["champion"].state == "attention"
    assert f"fraud models promote {held_id(running)}" in found["champion"].message

    champions.promote(running, held_id(running))
    found = checks(running)
    assert found["champion"].state == "ok"
    assert "A retraining has seen this" in found["calibration"].message


def test_after_a_wrong_file_is_retracted_a_sound_refit_replaces_its_model(running):
    wrong = rows_of(8, 17).sample(fraction=0.08, seed=0)
    label(running, chargebacks(wrong["id"], on=wrong["time"].dt.date()), accept=True)
    train(running, LOGISTIC)
    champions.promote(running, held_id(running))
    retract(running, sql(running, "SELECT max(batch_id) FROM fraud.batches")[0][0])
    assert checks(running)["champion"].state == "attention"
    assert train(running, LOGISTIC).promoted
    assert checks(running)["champion"].state == "ok"


def test_an_accepted_label_file_holds_refits_until_a_model_that_read_it_is_promoted(running):
    label(running, chargebacks(rows_of(8, 17).filter(pl.col("fraud"))["id"], on=day(19)))
    sql(running, "UPDATE fraud.batches SET status = 'accepted' WHERE kind = 'labels'")
    result = train(running, LOGISTIC)
    assert not result.promoted and "failed a check and was accepted" in result.summary

    acknowledge(running)
    assert checks(running)["champion"].state == "notice"
    champions.promote(running, held_id(running))
    ingest(running, rows_of(19).with_columns(pl.col("id") + "b", pl.col("time").dt.offset_by("1d")))
    assert train(running, LOGISTIC).promoted


def test_a_refit_is_held_while_labels_have_stopped_coming(make_workspace):
    workspace = make_workspace(SETTINGS + "[monitoring]\nmax_label_gap_days = 5")
    ingest(workspace, rows_of(0, 7), history=True)
    train(workspace, LOGISTIC)
    ingest(workspace, rows_of(8, 19).drop("fraud"))
    result = train(workspace, LOGISTIC)
    assert not result.promoted and "the labels check needs attention" in result.summary
    acknowledge(workspace)
    assert train(workspace, LOGISTIC).promoted
