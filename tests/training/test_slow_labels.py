"""Probabilities add up when the only labels are chargebacks, far later than `delay_days` says."""

import numpy as np
import pytest

from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining.training_set import training_set
from fraud_core.local.simulation.traffic import simulate
from tests.jobs.traffic import SETTINGS, START, day, ingest, label, scores, train_quickly


def forecast_and_frauds(workspace, seed):
    traffic = simulate(75, cards=1000, seed=seed, start=START, lag_days=(2, 30), fraud_rate=0.02)
    history, live = traffic.between(day(0), day(64)), traffic.between(day(65), day(74))
    ingest(workspace, history.transactions.drop("fraud"), history=True)
    label(workspace, history.chargebacks)
    train_quickly(workspace)
    ingest(workspace, live.transactions.drop("fraud"))
    label(workspace, live.chargebacks)
    score_pending(workspace)
    return sum(scores(workspace).values()), live.transactions["fraud"].sum()


def test_probabilities_add_up_over_several_worlds(make_workspace):
    """Frauds come in runs, so one world alone can be a quarter off by chance."""
    settings = SETTINGS.replace("delay_days = 2", "delay_days = 7")
    worlds = [forecast_and_frauds(make_workspace(settings), seed) for seed in range(3)]
    forecast, frauds = np.sum(worlds, axis=0)
    assert forecast == pytest.approx(frauds, rel=0.15)


def test_history_waits_for_its_labels_as_live_nights_do(make_workspace):
    traffic = simulate(44, cards=200, seed=0, start=START, lag_days=(1, 2), fraud_rate=0.04)
    workspace, history = make_workspace(SETTINGS), traffic.between(day(0), day(29))
    ingest(workspace, history.transactions.drop("fraud"), history=True)
    label(workspace, history.chargebacks)

    def waits(first, last):
        data = training_set(workspace)
        on_those_days = data.rows["business_day"].is_between(day(first), day(last))
        return set(data.features["labels.days_behind"].filter(on_those_days))

    assert waits(8, 29) == set(range(8))  # nothing shows yet how often files will come
    train_quickly(workspace)
    for first in range(30, 42, 3):
        days = traffic.between(day(first), day(first + 2))
        ingest(workspace, days.transactions.drop("fraud"))
        score_pending(workspace)
        label(workspace, days.chargebacks)
    assert waits(8, 29) == waits(30, 41) and max(waits(30, 41)) == 3
