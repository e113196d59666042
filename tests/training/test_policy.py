from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fraud_core.decisions.policy import Policy, places, within_capacity
from fraud_core.settings.money import Costs
from fraud_core.training import selection
from fraud_core.training.trials import Trial
from tests.training.made_up import LOGISTIC, XGBOOST, training_set, true_log_odds, validation_of

ALERT = {"transaction_id": str, "expected_saving": float, "in_hindsight": bool, "kept_place": int}


def alerts(*rows):
    return pl.DataFrame(rows, ALERT, orient="row").with_columns(goes_first=False)


@pytest.mark.parametrize(
    ("rule", "threshold", "alerted"),
    [
        ("bayes_minimum_risk", None, [True, False, True, False]),
        ("fixed_threshold", 0.5, [False, True, False, False]),
        ("tuned_threshold", 0.2, [False, True, True, False]),
    ],
)
def test_each_rule_alerts_as_defined_and_never_where_nothing_can_be_lost(rule, threshold, alerted):
    policy = Policy(costs=Costs(review=5)).under(rule)
    probability, loss = np.array([0.01, 0.9, 0.25, 1.0]), np.array([900.0, 2, 20, 0])
    assert policy.threshold(0.2) == threshold
    assert policy.alerts(probability, loss, 0.2).tolist() == alerted


def test_places_go_by_hindsight_then_expected_saving_then_id():
    day = alerts(
        ("a", 99, True, None), ("b", 5, False, None), ("B", 5, False, None), ("c", 7, False, None)
    )
    assert places(day).to_list() == [4, 3, 2, 1]
    assert places(alerts()).is_empty()


def test_claimed_reviewed_and_erased_alerts_keep_their_places():
    day = alerts(
        ("a", 1, False, 1), ("b", 50, False, None), ("c", 60, False, None), ("d", 90, False, 9)
    )
    assert places(day).to_list() == [1, 3, 2, 9]
    assert places(day, erased=2).to_list() == [1, 5, 4, 9]
    assert places(day.filter(pl.col("kept_place").is_not_null())).to_list() == [1, 9]


@given(
    st.lists(st.tuples(st.integers(1, 2), st.integers(0, 3), st.integers(1, 4)), max_size=8),
    st.none() | st.integers(0, 12),
)
def test_a_weighted_row_is_reviewed_like_as_many_alerts(drawn, capacity):
    sample = alerts(*((f"t{n}", saving, False, None) for n, (_, saving, _) in enumerate(drawn)))
    sample = sample.with_columns(
        business_day=pl.Series([date(2025, 1, day) for day, _, _ in drawn], dtype=pl.Date),
        weight=pl.Series([weight for _, _, weight in drawn], dtype=pl.Int64),
    )
    whole = sample[np.repeat(np.arange(len(sample)), sample["weight"])]
    reached = [
        name
        for day in whole.partition_by("business_day")
        for name in day["transaction_id"].filter(within_capacity(places(day), capacity))
    ]
    shares = Policy(costs=Costs(), daily_capacity=capacity).share_reviewed(sample)
    expected = [reached.count(name) for name in sample["transaction_id"]]
    assert shares * sample["weight"].to_numpy() == pytest.approx(expected)


def test_validation_counts_no_saving_on_what_was_refunded_by_its_night():
    data = training_set()
    raw = true_log_odds(data.features)
    refunded = replace(data, rows=data.rows.with_columns(net_loss=0.0))
    plain, nothing_left = (v.metrics(v.forecast(raw)) for v in map(validation_of, (data, refunded)))
    assert plain["alerts"] > 0 == nothing_left["alerts"]
    assert plain["expected_frauds"] == nothing_left["expected_frauds"]


def test_selection_respects_capacity():
    """One model finds only the surest frauds, and ranks them well; the other finds them all."""
    data = training_set(24_000)
    truth = true_log_odds(data.features)
    scores = {LOGISTIC: np.where(truth > -1, truth, -5), XGBOOST: np.minimum(truth, -2)}

    def winner_under(**sections):
        validation = validation_of(data, **sections)
        trials = [
            Trial(recipe, "done", metrics=validation.metrics(validation.forecast(raw)), raw=raw)
            for recipe, raw in scores.items()
        ]
        return selection.choose(validation, trials)

    cheap = {"costs": {"review": 2}}
    assert winner_under(**cheap).recipe == XGBOOST
    winner = winner_under(**cheap, review={"daily_capacity": 1})
    assert winner.recipe == LOGISTIC
    days = data.rows[data.folds[0].validate[0] :]["business_day"].n_unique()
    assert 0 < winner.metrics["alerts"] <= days
