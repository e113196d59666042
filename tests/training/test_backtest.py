from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from fraud_core.decisions import costs
from fraud_core.decisions.policy import Policy
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining.replay import Replay, backtest
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.settings.money import Costs
from fraud_core.training import backtest_figures
from fraud_core.training.simulated_review import Reviewers
from tests.conftest import fraud, sql
from tests.jobs.traffic import SETTINGS, count, day, ingest, rows_of, scores


def scored_days(count, size=2000):
    rng = np.random.default_rng(0)
    for _ in range(count):
        probability = (rng.random(size) ** 12).round(2)  # with ties
        loss = rng.choice([0.0, 10, 30, 200], size)
        yield pl.DataFrame(
            {
                "card": rng.integers(3000, size=size).astype(str),
                "is_fraud": rng.random(size) < probability / 2 + 0.002,
                "loss": loss,
                "probability": probability,
                "is_alert": probability * loss > 20,
                "above_threshold": loss > 100,
            }
        )


def test_figures_are_exact_although_only_a_sample_is_held(monkeypatch):
    monkeypatch.setattr(backtest_figures, "DRAWS", 40)
    monkeypatch.setattr(backtest_figures, "GENUINE_ROWS_A_DRAW", 3000)
    results = backtest_figures.measure_backtest(lambda: scored_days(10), Costs(), top_k=20)
    found = {(strategy, measure): rest for strategy, measure, *rest in results.rows()}
    rows = pl.concat(scored_days(10))
    is_fraud, loss = rows["is_fraud"].to_numpy(), rows["loss"].to_numpy()
    for strategy, score, alerted in [
        ("model", "probability", "is_alert"),
        ("amount_threshold", "loss", "above_threshold"),
    ]:
        money = costs.savings(rows[alerted].to_numpy(), is_fraud, loss, Costs())
        expected = {
            "average_precision": average_precision_score(is_fraud, rows[score]),
            "roc_auc": roc_auc_score(is_fraud, rows[score]),
            "alerts": rows[alerted].sum(),
            "savings": money.saved,
            "savings_ratio": money.ratio,
        }
        for measure, value in expected.items():
            reported, low, high = found[strategy, measure]
            assert reported == pytest.approx(value) and low < value < high, (strategy, measure)
    assert found["nothing", "savings"] == [0, 0, 0] and found["nothing", "roc_auc"][0] is None


def test_card_precision_leaves_out_cards_caught_on_earlier_days():
    cards = pl.DataFrame(
        {"card": list("abc"), "probability": [0.9, 0.8, 0.1], "is_fraud": [True, False, False]}
    ).with_columns(loss=1.0, is_alert=False, above_threshold=False)
    results = backtest_figures.measure_backtest(lambda: [cards, cards], Costs(), top_k=2)
    assert results.filter(strategy="model", measure="card_precision")["value"].item() == 0.25


def alerts(savings, night, first_id=0):
    ids = pl.int_range(first_id, first_id + len(savings), eager=True)
    return pl.DataFrame({"row_id": ids, "expected_saving": savings}).with_columns(
        transaction_id=ids.cast(str),
        override=pl.lit(None, str),
        is_alert=True,
        is_fraud=True,
        first_night=date(2025, 1, night),
    )


def test_only_alerts_within_capacity_get_a_verdict_and_a_late_one_displaces_none_of_them():
    reviewers = Reviewers(Policy(costs=Costs(), daily_capacity=3), error_rate=0, seed=0)
    on_time = alerts([1.0, 2.0], night=1)
    reviewers.review(on_time)
    whole_day = pl.concat([on_time, alerts([8.0, 9.0], night=4, first_id=2)])
    reviewers.review(whole_day)
    assert reviewers.reached(whole_day).to_list() == [True, True, False, True]
    given = reviewers.verdicts.with_columns(pl.col("first_night").dt.day()).rows()
    assert given == [(0, True, 2), (1, True, 2), (3, True, 5)]


def test_verdicts_are_wrong_at_the_rate_asked_for():
    reviewers = Reviewers(Policy(costs=Costs()), error_rate=0.2, seed=0)
    reviewers.review(alerts([1.0] * 4000, night=1))
    assert reviewers.verdicts["is_fraud"].mean() == pytest.approx(0.8, abs=0.02)


def test_simulated_verdicts_give_the_scores_of_live_nights_with_real_reviewers(make_workspace):
    workspace = make_workspace(SETTINGS + "[review]\ndaily_capacity = 8")
    frauds = set(rows_of(0, 17).filter("fraud")["id"])

    def review(*days):
        for number in days:
            ingest(workspace, rows_of(number))
            score_pending(workspace)
            for alert in sql(workspace, "SELECT * FROM fraud.alerts WHERE status = 'open'"):
                verdict = "fraud" if alert.transaction_id in frauds else "genuine"
                sql(workspace, "SELECT fraud.resolve_alert(%s, %s)", alert.alert_id, verdict)

    # Only a model that has learned from nights with verdicts heeds them.
    ingest(workspace, rows_of(0, 8), history=True)
    train(workspace, TrainingOptions(model="logistic"))
    review(9, 10)
    ingest(workspace, rows_of(11, 13), history=True)
    assert train(workspace, TrainingOptions(model="logistic")).promoted
    stored = count(workspace, "verdicts")

    replay = {"first_day": day(14), "last_day": day(17), "stored_model": "champion"}
    unreviewed = make_workspace(workspace.config.read_text(), copy_of=workspace)
    ingest(unreviewed, rows_of(14, 17))
    backtest(unreviewed, Replay(**replay))
    without = scores(unreviewed, "backtest_scores")

    review(14, 15, 16, 17)
    days = ["--from", day(14), "--to", day(17)]
    printed = fraud(unreviewed, "backtest", *days, "--stored", "champion", "--verdicts").stdout
    assert "error rate of 0" in printed
    live = {name: score for name, score in scores(workspace).items() if name in without}
    assert scores(unreviewed, "backtest_scores") == live != without
    assert count(unreviewed, "verdicts") == stored
