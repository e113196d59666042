import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl
import pytest
from click.testing import CliRunner

from fraud_core.errors import CannotTrain, FraudError
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining import champions, records
from fraud_core.jobs.retraining.retrain import (
    TrainingOptions,
    finish_training,
    plan_training,
    run_trial,
    train,
)
from fraud_core.settings import read_settings
from fraud_core.store import registry as stored
from fraud_core.store import runs
from fraud_core.ui.cli import models as models_cli
from fraud_core.ui.cli import train as train_cli
from tests.conftest import sql
from tests.jobs.traffic import SETTINGS as BASE
from tests.jobs.traffic import count, day, ingest, rows_of

SETTINGS = (
    BASE
    + """
[[training.candidates]]
model = "logistic"
params = { C = [0.1, 0.11] }

[[training.candidates]]
model = "logistic"
selector = "chi2"
keep = 1
"""
)
LOGISTIC = TrainingOptions(model="logistic")


@pytest.fixture(scope="module")
def loaded_once(make_workspace):
    workspace = make_workspace(SETTINGS)
    ingest(workspace, rows_of(0, 13), history=True)
    return workspace


@pytest.fixture(scope="module")
def trained_once(make_workspace, loaded_once):
    workspace = make_workspace(SETTINGS, copy_of=loaded_once)
    train(workspace, TrainingOptions())
    return workspace


@pytest.fixture
def loaded(make_workspace, loaded_once):
    return make_workspace(SETTINGS, copy_of=loaded_once)


@pytest.fixture
def trained(make_workspace, trained_once):
    return make_workspace(SETTINGS, copy_of=trained_once)


def champion(workspace):
    with workspace.transaction() as tx:
        return stored.champion(tx)


def bundle(workspace):
    with workspace.transaction() as tx:
        return stored.bundle(tx, stored.champion_id(tx))


def board(workspace):
    return sql(workspace, "SELECT name, status, reason, savings_ratio FROM fraud.leaderboard")


def leftovers(workspace):
    return count(workspace, "training_data") + count(workspace, "trials WHERE raw_scores > ''")


def with_settings(workspace, text):
    workspace.config.write_text(text)
    return replace(workspace, settings=read_settings(workspace.config))


def retrain_a_day_later(workspace, number):
    ingest(workspace, rows_of(number), history=True)
    return train(workspace, LOGISTIC)


def test_the_first_model_becomes_champion_with_its_record(trained_once):
    model, (promotion,) = champions.show(trained_once)
    assert (model.status, model.trained_as_of) == ("champion", day(13))
    assert sql(trained_once, "SELECT first_day, last_day, last_batch_id FROM fraud.models") == [
        (day(0), day(11), 1)
    ]
    assert model.size_bytes == len(bundle(trained_once)) and model.microseconds_a_row > 0
    assert "scikit-learn" in model.libraries
    assert sum(model.importance.values()) == pytest.approx(1)
    extras = {"is_fraud", "weight", "probability", "loss", "business_day"}
    with trained_once.transaction() as tx:
        assert set(stored.sample(tx, model.model_id).columns) == {*model.features, *extras}
    assert promotion.action == "train" and "database role" in promotion.promoted_by
    assert [row.status for row in board(trained_once)] == ["done", "done", "dropped"]
    assert leftovers(trained_once) == 0


def test_mapped_tasks_in_any_order_and_retried_give_the_same_result(
    loaded, trained_once, monkeypatch
):
    monkeypatch.setattr(runs, "PIECE_BYTES", 50_000)
    run_id, trial_ids = plan_training(loaded, TrainingOptions())
    assert plan_training(loaded, TrainingOptions()) == (run_id, trial_ids)
    assert count(loaded, "training_data") > 1
    for trial_id in [*reversed(trial_ids), *trial_ids]:
        run_trial(loaded, trial_id)
    result = finish_training(loaded, run_id)
    run_trial(loaded, trial_ids[1])

    assert finish_training(loaded, run_id) == result and result.promoted
    assert board(loaded) == board(trained_once)
    assert champion(loaded).model_id == champion(trained_once).model_id
    assert bundle(loaded) == bundle(trained_once)
    assert leftovers(loaded) == 0


def test_a_killed_trial_is_recorded_as_failed_and_tried_again_next_time(loaded):
    run_id, _ = plan_training(loaded, TrainingOptions())
    assert finish_training(loaded, run_id).promoted
    assert [(row.status, row.reason) for row in board(loaded)][1:] == [
        ("failed", runs.UNFINISHED)
    ] * 2
    assert plan_training(loaded, TrainingOptions())[1]


def test_an_abandoned_run_is_closed_and_its_data_freed(loaded):
    run_id, _ = plan_training(loaded, TrainingOptions())
    sql(loaded, "UPDATE fraud.training_runs SET updated_at = now() - interval '2 days'")
    train(loaded, LOGISTIC)
    assert leftovers(loaded) == 0
    with pytest.raises(CannotTrain, match="interrupted"):
        finish_training(loaded, run_id)


def test_a_rerun_after_kill_9_during_promotion_gives_the_same_champion(loaded, trained_once):
    script = (
        "import os; from fraud_core.jobs.retraining import retrain as train\n"
        "from fraud_core.workspace import Workspace\n"
        "train.runs.end = lambda *_, **__: os.kill(os.getpid(), 9)\n"
        "train.train(Workspace.open(), train.TrainingOptions())"
    )
    where = {"FRAUD_CONFIG": str(loaded.config), "FRAUD_DATABASE_URL": loaded.external_url}
    killed = subprocess.run([sys.executable, "-c", script], env=os.environ | where)
    assert killed.returncode == -signal.SIGKILL and champion(loaded) is None

    assert train(loaded, TrainingOptions()).champion_id == champion(trained_once).model_id
    assert count(loaded, "training_runs") == 1 and leftovers(loaded) == 0


def test_two_trainings_at_once_leave_one_champion(loaded):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(train, [loaded] * 3, [LOGISTIC, LOGISTIC, TrainingOptions()]))
    assert count(loaded, "promotions") == 1
    assert {result.champion_id for result in results} == {champion(loaded).model_id}


def test_a_promotion_during_a_run_is_not_overturned(trained, monkeypatch):
    rival = train(trained, TrainingOptions(model="lda")).winner_id

    def record(*arguments, record=records.stored_model):
        champions.promote(trained, rival)
        return record(*arguments)

    monkeypatch.setattr(records, "stored_model", record)
    result = retrain_a_day_later(trained, 14)
    assert result.champion_id == rival and "champion changed" in result.summary


def test_scoring_does_not_wait_for_a_promotion(trained):
    old, new = champion(trained).model_id, train(trained, TrainingOptions(model="lda")).winner_id
    ingest(trained, rows_of(14))
    with ThreadPoolExecutor() as pool, trained.transaction() as tx:
        stored.promote(tx, new, "promote", None)
        assert pool.submit(score_pending, trained).result(timeout=60) == len(rows_of(14))
    assert sql(trained, "SELECT DISTINCT model_id FROM fraud.scores") == [(old,)]
    assert champion(trained).model_id == new


def test_with_no_new_mature_rows_nothing_is_trained(trained):
    result = train(trained, TrainingOptions())
    assert not result.promoted and "no new mature rows" in result.summary
    assert count(trained, "models") == 1 and len(board(trained)) == 3


def test_a_model_that_is_asked_for_is_stored_even_if_it_does_not_earn_promotion(trained):
    old = champion(trained)
    result = train(trained, TrainingOptions(model="naive_bayes"))
    assert result.champion_id == old.model_id != result.winner_id
    assert f"fraud models promote {result.winner_id}" in result.summary
    (run,) = sql(trained, "SELECT * FROM fraud.training_runs WHERE run_id = %s", result.run_id)
    assert run.savings_difference_low < run.savings_difference < run.savings_difference_high

    ingest(trained, rows_of(14), history=True)
    result = train(trained, TrainingOptions(model="naive_bayes"))
    assert result.promoted and champion(trained).recipe == old.recipe
    assert champion(trained).trained_as_of == day(14)


def test_training_as_of_the_past_does_not_displace_a_newer_champion(trained):
    result = train(trained, replace(LOGISTIC, as_of=day(11)))
    assert not result.promoted and "the champion is newer" in result.summary


@pytest.mark.parametrize(
    "changed", [SETTINGS.replace('["merchant"]', "[]"), SETTINGS + "[costs]\nreview = 9"]
)
def test_changed_columns_or_costs_bring_a_refit(trained, changed):
    old = champion(trained).model_id
    result = train(with_settings(trained, changed), LOGISTIC)
    assert result.promoted and result.champion_id != old


def test_a_champion_that_no_longer_loads_is_rebuilt(trained, trained_once):
    sql(trained, "UPDATE fraud.models SET bundle = 'spoilt'")
    train(trained, TrainingOptions())
    assert bundle(trained) == bundle(trained_once)


def test_manual_promotion_waits_for_a_person_but_not_for_the_first_model(loaded):
    workspace = with_settings(loaded, BASE + '[training]\npromotion = "manual"')
    assert train(workspace, LOGISTIC).promoted
    result = retrain_a_day_later(workspace, 14)
    assert not result.promoted and f"fraud models promote {result.winner_id}" in result.summary
    champions.promote(workspace, result.winner_id[:8])
    assert champion(workspace).model_id == result.winner_id


def test_rollbacks_go_back_step_by_step_and_hold_until_rows_mature(trained):
    served = [champion(trained).model_id]
    served += [retrain_a_day_later(trained, number).champion_id for number in (14, 15)]
    assert [champions.rollback(trained).model_id for _ in range(2)] == [served[1], served[0]]
    with pytest.raises(FraudError, match="No model served before"):
        champions.rollback(trained)

    result = train(trained, LOGISTIC)
    assert result.champion_id == served[0] and "a person chose" in result.summary
    assert retrain_a_day_later(trained, 16).promoted


def test_old_runs_and_bundles_are_dropped_but_not_the_record_of_what_served(loaded, monkeypatch):
    monkeypatch.setattr(runs, "RUNS_KEPT", 2)
    workspace = with_settings(loaded, BASE + "[training]\nkeep_models = 2")
    first = train(workspace, LOGISTIC).champion_id
    for number in (14, 15, 16):
        retrain_a_day_later(workspace, number)
    assert [model.is_kept for model in champions.list_models(workspace)] == [True] * 3 + [False]
    assert count(workspace, "training_runs") == 3
    with pytest.raises(FraudError, match="Only the record"):
        champions.promote(workspace, first)


def test_when_no_candidate_can_be_trained_the_champion_stays(trained):
    old = champion(trained).model_id
    impossible = BASE + '[[training.candidates]]\nmodel = "logistic"\nparams = { C = -1 }'
    with pytest.raises(CannotTrain, match=r"logistic\(C=-1\)"):
        train(with_settings(trained, impossible), TrainingOptions())
    assert champion(trained).model_id == old and leftovers(trained) == 0


def test_a_giveaway_column_is_refused_in_any_role_unless_allowed(make_workspace):
    roles = '["merchant", "Case", "Outcome"]\ncategorical = ["Status"]\nnumeric = ["Refund"]'
    text = BASE.replace('["merchant"]', roles)
    workspace, fraud = make_workspace(text), pl.when("fraud")
    rows = rows_of(0, 9).with_columns(
        Case=fraud.then("id"),
        Outcome=fraud.then(pl.lit("lost")).otherwise(pl.lit("none")),
        Status=fraud.then(pl.lit("disputed")).otherwise(pl.lit("settled")),
        Refund=fraud.then("amount").otherwise(0),
    )
    ingest(workspace, rows, history=True)
    with pytest.raises(CannotTrain, match="allow_giveaways") as refusal:
        train(workspace, LOGISTIC)
    named = [line.split()[2] for line in str(refusal.value).splitlines()[:-1]]
    assert sorted(named) == ["case", "outcome", "refund", "status"]

    allowed = text + '[training]\nallow_giveaways = ["Case", "Outcome", "Status", "Refund"]'
    assert train(with_settings(workspace, allowed), LOGISTIC).promoted


def test_the_commands_train_list_promote_show_and_roll_back(trained):
    where = {"FRAUD_CONFIG": str(trained.config), "FRAUD_DATABASE_URL": trained.external_url}

    def run(command, *arguments):
        return CliRunner(env=where).invoke(command, arguments, catch_exceptions=False).output

    old = champion(trained).model_id
    output = run(train_cli.train, "--model", "naive_bayes", "--resampler", "under")
    new = output.split("fraud models promote ")[1].partition("`")[0]
    assert "naive_bayes+under" in run(models_cli.models, "list")
    assert new in run(models_cli.models, "promote", new, "--note", "100% sure; it's fine")
    assert "100% sure; it's fine" in run(models_cli.models, "show")
    assert old in run(models_cli.models, "rollback")
    with pytest.raises(FraudError, match="No model id starts with"):
        run(models_cli.models, "promote", "%")
