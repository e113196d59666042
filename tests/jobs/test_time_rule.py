"""Night D knows what had arrived by then, and nothing later."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraud_core.errors import CannotTrain, FraudError
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining.replay import Replay, backtest
from fraud_core.jobs.retraining.training_set import training_set
from tests.conftest import fraud, sql
from tests.jobs.traffic import (
    SETTINGS,
    TRAFFIC,
    chargebacks,
    count,
    day,
    ingest,
    label,
    night,
    rows_of,
    scores,
    train_quickly,
)


def champion(workspace):
    query = "SELECT model_id, md5(bundle) FROM fraud.models WHERE status = 'champion'"
    return sql(workspace, query)[0]


@pytest.fixture(scope="module")
def first_night(make_workspace, trained_once):
    workspace = make_workspace(SETTINGS, copy_of=trained_once)
    ingest(workspace, rows_of(14))
    score_pending(workspace)
    return scores(workspace)


@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_later_rows_and_unknown_labels_change_no_model_and_no_score(
    make_workspace, trained_once, first_night, seed
):
    def scrambled(rows):
        return rows.with_columns(fraud=np.random.default_rng(seed).random(len(rows)) < 0.3)

    workspace = make_workspace(SETTINGS)
    # Night 13 knows the label column up to day 11, and night 14 up to day 12.
    ingest(workspace, pl.concat([rows_of(0, 12), scrambled(rows_of(13))]), history=True)
    ingest(workspace, scrambled(rows_of(14, 19)))
    label(workspace, chargebacks(rows_of(0, 13)["id"].sample(200, seed=seed), on=day(15)))
    train_quickly(workspace, as_of=day(13))
    score_pending(workspace)

    assert champion(workspace) == champion(trained_once)
    assert first_night.items() <= scores(workspace).items()


def test_a_replayed_night_equals_the_live_one_with_late_rows_and_late_labels(trained):
    late = rows_of(14)[::7]
    ingest(trained, rows_of(14).join(late, on="id", how="anti"))
    score_pending(trained)
    night(trained, rows_of(15))
    before = scores(trained)
    label(trained, chargebacks(rows_of(13)["id"][:40], on=day(13)))
    ingest(trained, pl.concat([rows_of(16), late]))
    assert score_pending(trained) == len(rows_of(16)) + len(late)
    assert before.items() <= scores(trained).items()
    label(trained, TRAFFIC.chargebacks)
    alerts = count(trained, "alerts")

    backtest(trained, Replay(day(14), day(16), stored_model="champion"))
    assert scores(trained, "backtest_scores") == scores(trained)
    assert count(trained, "backtest_scores WHERE is_alert") == count(trained, "alerts") == alerts


def test_missed_nights_caught_up_at_once_equal_nights_run_one_by_one(make_trained):
    patient, hurried = make_trained(), make_trained()
    for number in (14, 15, 16, 17):
        for workspace in (patient, hurried):
            ingest(workspace, rows_of(number).drop("fraud"))
            label(workspace, TRAFFIC.between(day(number), day(number)).chargebacks)
        score_pending(patient)
        if number in (14, 17):
            score_pending(hurried)
    assert scores(hurried) == scores(patient)


def test_a_backtest_refuses_a_model_that_has_seen_its_nights(trained):
    with pytest.raises(FraudError, match="has seen those nights"):
        backtest(trained, Replay(day(12), day(13), stored_model="champion"))


def test_a_backtest_retrains_and_prints_what_if_beside_the_plain_strategies(trained):
    ingest(trained, rows_of(14, 19), history=True)
    what_if = ["--capacity", 3, "--review-cost", 2, "--retrain-every", 3, "--model", "xgboost"]
    printed = fraud(trained, "backtest", "--from", day(12), "--to", day(17), *what_if).stdout
    assert "Amount threshold" in printed and "Doing nothing" in printed
    assert count(trained, "backtests, jsonb_object_keys(models)") == 2
    assert count(trained, "scores") == count(trained, "alerts") == 0

    alerted = rows_of(12, 17).filter(
        pl.col("id").is_in(list(scores(trained, "backtest_scores WHERE is_alert")))
    )
    saved = alerted.filter("fraud")["amount"].sum() - 2 * len(alerted)
    query = (
        "SELECT low, value, high FROM fraud.backtest_results WHERE (strategy, measure) = (%s, %s)"
    )
    ((low, value, high),) = sql(trained, query, "model", "savings")
    assert 0 < len(alerted) <= 18 and low < value < high and value == pytest.approx(saved)


def test_each_fold_learns_only_from_labels_known_at_its_start(trained):
    old = rows_of(0).filter(~pl.col("fraud"))[0]
    label(trained, chargebacks(old["id"], on=day(13)))
    data = training_set(trained)
    position = data.rows["occurred_at"].index_of(old["time"][0])
    assert data.rows["is_fraud"][position] and data.provenance.gap_days == 2 and len(data.folds) > 1
    for fold in data.folds:
        days = data.rows["business_day"]
        assert (days[fold.validate].min() - days[fold.train].max()).days >= 2
        assert not fold.train_is_fraud[list(fold.train).index(position)]


def test_short_history_gets_a_shorter_gap_and_too_short_says_what_to_do(make_workspace, trained):
    def with_delay(days):
        return make_workspace(SETTINGS.replace("days = 2", f"days = {days}"), copy_of=trained)

    assert training_set(with_delay(9)).provenance.gap_days < 9
    with pytest.raises(CannotTrain, match=r"30 days to mature.*labels.delay_days"):
        training_set(with_delay(30), as_of=day(0))


def test_sampled_rows_are_weighted_back(make_trained):
    data = training_set(make_trained(SETTINGS + "[training]\nmax_rows = 1000"))
    assert len(data.rows) < 1100 < data.provenance.mature_rows / 2
    assert data.rows["weight"].sum() == pytest.approx(data.provenance.mature_rows, rel=0.1)


def test_a_late_morning_is_hindsight_to_a_model_that_learned_from_its_evening(make_workspace):
    workspace = make_workspace(SETTINGS.replace("delay_days = 2", "delay_days = 0"))
    last = rows_of(13).sort("time")
    ingest(workspace, pl.concat([rows_of(0, 12), last[10:-10]]), history=True)
    train_quickly(workspace)
    for late in (last[:10], last[-10:]):
        ingest(workspace, late)
    score_pending(workspace)
    marks = sql(workspace, "SELECT in_hindsight FROM fraud.scorings ORDER BY part_id")
    assert marks == [(True,), (False,)]


def test_a_replay_of_nights_with_amendments_equals_the_live_nights(trained):
    first = rows_of(14).filter(pl.col("amount") > 0)
    night(trained, first)
    alerted = first.filter(pl.col("id").is_in(list(scores(trained, "alerts"))))
    before = scores(trained)
    raised = pl.concat([alerted[:1], first[:20]]).unique("id").with_columns(pl.col("amount") * 30)
    refunded = alerted[1:3].with_columns(amount=-pl.col("amount") / 2, time=rows_of(15)["time"][0])
    reversed_at_once = rows_of(15).sort("amount")[-5:].with_columns(-pl.col("amount"))
    night(trained, pl.concat([rows_of(15), raised, refunded, reversed_at_once]))
    night(trained, rows_of(16))
    changed = {id for id, probability in before.items() if scores(trained)[id] != probability}
    assert set() < changed <= set(raised["id"])

    backtest(trained, Replay(day(14), day(16), stored_model="champion"))
    assert scores(trained, "backtest_scores") == scores(trained)
    assert scores(trained, "backtest_scores WHERE is_alert") == scores(trained, "alerts")
