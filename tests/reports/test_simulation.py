from datetime import date, timedelta

import polars as pl
import pytest

from fraud_core.local.simulation.traffic import simulate

START = date(2025, 3, 5)


@pytest.fixture(scope="module")
def traffic():
    return simulate(56, 2000, seed=1, start=START, lag_days=(2, 9))


def test_the_seed_decides_everything():
    first, again, other = (simulate(5, 100, seed) for seed in (1, 1, 2))
    assert first.transactions.equals(again.transactions)
    assert first.chargebacks.equals(again.chargebacks)
    assert not first.transactions.equals(other.transactions)


def test_it_fills_exactly_the_days_asked_for(traffic):
    rows = traffic.transactions
    assert rows["time"].dt.date().unique(maintain_order=True).to_list() == [
        START + timedelta(day) for day in range(56)
    ]
    assert rows["id"].is_unique().all()
    assert (rows["amount"] < 0).any() and not rows["approved"].all()


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_fraud_rate_is_as_asked(rate):
    rows = simulate(40, 1000, fraud_rate=rate).transactions
    assert rows["fraud"].mean() == pytest.approx(rate, rel=0.2)


def test_each_fraud_is_charged_back_within_the_lag(traffic):
    joined = traffic.transactions.join(traffic.chargebacks, left_on="id", right_on="transaction_id")
    assert joined["fraud"].all() and len(joined) == traffic.transactions["fraud"].sum()
    assert (joined["reported_at"] - joined["time"]).is_between(timedelta(2), timedelta(9)).all()


def test_the_first_weeks_are_like_the_last(traffic):
    early = traffic.between(START, START + timedelta(13)).transactions
    late = traffic.between(START + timedelta(42), START + timedelta(55)).transactions
    assert len(early) == pytest.approx(len(late), rel=0.03)
    assert early["amount"].median() == pytest.approx(late["amount"].median(), rel=0.03)
    assert early["fraud"].mean() == pytest.approx(late["fraud"].mean(), rel=0.3)


def test_saturdays_are_busier_than_sundays(traffic):
    weekday = traffic.transactions["time"].dt.weekday()
    assert (weekday == 6).sum() > 1.3 * (weekday == 7).sum()


def test_the_amount_alone_does_not_give_fraud_away(traffic):
    largest = traffic.transactions.top_k(500, by="amount")
    assert 0.02 < largest.select(pl.col("fraud").mean()).item() < 0.6
