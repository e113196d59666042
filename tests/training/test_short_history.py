"""A history too short to mature is trained on, and leaves no wrong delay behind."""

import polars as pl
import pytest

from fraud_core.errors import CannotTrain
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining import champions
from fraud_core.jobs.retraining.replay import Replay, backtest
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.jobs.retraining.training_set import training_set
from fraud_core.models.recipe import Recipe
from tests.jobs.traffic import SETTINGS, chargebacks, day, ingest, label, rows_of, train_quickly

SLOW = SETTINGS.replace("delay_days = 2", "delay_days = 10")
LOGISTIC = TrainingOptions(model="logistic")


@pytest.fixture
def short(make_workspace):
    workspace = make_workspace(SLOW)
    ingest(workspace, rows_of(0, 7), history=True)
    return workspace


def test_a_provisional_model_scores_until_enough_rows_have_truly_matured(short):
    assert "provisional" in train_quickly(short).summary
    first = champions.show(short)[0]
    assert (first.provenance.assumed_delay_days, first.provenance.last_day) == (2, day(5))
    assert first.spec.delay_days == 10
    assert {check.name: check.state for check in read_status(short).checks}["champion"] == "notice"

    ingest(short, rows_of(8, 11))
    assert score_pending(short) == len(rows_of(8, 11))
    result = train_quickly(short)
    assert not result.promoted and "have matured so far" in result.summary

    ingest(short, rows_of(12, 19))
    score_pending(short)
    assert "provisional" not in train_quickly(short).summary
    later = champions.show(short)[0].provenance
    assert (later.assumed_delay_days, later.maturity_days, later.last_day) == (None, 10, day(9))


def test_a_provisional_model_never_learns_from_young_live_nights(short):
    train(short, LOGISTIC)
    ingest(short, rows_of(8, 9))
    score_pending(short)
    assert training_set(short).provenance.last_day == day(7)


def test_young_rows_whose_only_labels_are_chargebacks_are_not_trained_on(make_workspace):
    workspace, rows = make_workspace(SLOW), rows_of(0, 7)
    ingest(workspace, rows.drop("fraud"), history=True)
    frauds = rows.filter(pl.col("fraud"))
    label(workspace, chargebacks(frauds["id"], on=frauds["time"].dt.date()))
    with pytest.raises(CannotTrain, match="10 days to mature"):
        train(workspace, LOGISTIC)


def test_a_backtest_assumes_a_shorter_delay_only_where_the_whole_history_is_short(short):
    replay = Replay(day(5), day(7), recipes=[Recipe(model="logistic")])
    _, record, results = backtest(short, replay)
    assert (record.assumed_delay_days, record.judged) == (2, len(rows_of(5))) and len(results)

    ingest(short, rows_of(8, 19), history=True)
    with pytest.raises(CannotTrain, match="start later"):
        backtest(short, replay)
