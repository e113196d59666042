"""Probabilities add up when the only labels are chargebacks, far later than `delay_days` says."""

import numpy as np
import pytest

from fraud_core.jobs.night.score import score_pending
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
