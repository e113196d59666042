import numpy as np
import pytest

from fraud_core.timeline.maturity import Lag, maturity_days


def reports_seen(history_days, low, high, frauds=4000):
    random = np.random.default_rng(0)
    age, lag = random.integers(0, history_days, frauds), random.integers(low, high + 1, frauds)
    return [Lag(days, old, 1) for days, old in zip(lag, age, strict=True) if days <= old]


def test_quick_reports_leave_the_delay_as_it_is():
    assert maturity_days(30, reports_seen(100, 1, 20)) == 30
    assert maturity_days(30, []) == 30


def test_slow_reports_are_not_hidden_by_young_transactions():
    seen = reports_seen(110, 5, 90)
    assert np.quantile([lag.days for lag in seen], 0.9) < 75
    assert maturity_days(30, seen) == pytest.approx(82, abs=3)


def test_one_very_late_report_decides_nothing():
    assert maturity_days(7, [Lag(40, 40, 1)]) == 7
    assert maturity_days(7, [*reports_seen(60, 1, 6), Lag(200, 200, 1)]) == 7
