from types import SimpleNamespace as Row

import numpy as np
import pytest

from fraud_core.monitoring import model_checks, upkeep_checks
from fraud_core.monitoring.evidence import AsOf, StoredDay
from fraud_core.monitoring.model_checks import Sums
from tests.reports.traffic import day

USUAL = {"transactions": 10_000, "alerts": 100, "is_covered": True}
USUAL |= {"frauds_caught": 60, "expected_caught": 60, "frauds_missed": 20, "expected_missed": 20}
USUAL |= dict.fromkeys(["loss_caught", "expected_loss_caught"], 60 * 100)
USUAL |= dict.fromkeys(["loss_missed", "expected_loss_missed"], 20 * 30)
USUAL |= dict.fromkeys(["squares_caught", "expected_squares_caught"], 60 * 160**2)
USUAL |= dict.fromkeys(["squares_missed", "expected_squares_missed"], 20 * 50**2)


def ledger(days, unusual_from=None, **unusual):
    return [
        Row(business_day=day(n), **USUAL | (unusual if unusual and n >= unusual_from else {}))
        for n in range(days)
    ]


def calibration(days, night=29, learned_through=None, earlier_since=None):
    return model_checks.calibration(days, AsOf(day(night), 7, learned_through), 2, earlier_since)


@pytest.mark.parametrize(
    ("today", "state"),
    [
        ({"alerts": 130}, "ok"),
        ({"alerts": 20, "transactions": 2000}, "ok"),
        ({"alerts": 100, "transactions": 2000}, "ok"),
        ({"alerts": 400}, "attention"),
        ({"alerts": 0}, "attention"),
    ],
)
def test_alert_volume(today, state):
    assert model_checks.alert_volume(ledger(15, 14, **today), day(14), 3).state == state


def test_a_night_with_nothing_to_judge_is_not_given_an_earlier_nights_volume():
    assert model_checks.alert_volume(ledger(15, 14, alerts=400), day(15), 3).state == "pending"


def test_a_handful_of_alerts_is_never_unusual():
    days = ledger(15, 0, alerts=1)
    days[-1].alerts = 8
    assert model_checks.alert_volume(days, day(14), 3).state == "ok"


def test_decay_is_found_although_the_total_is_right():
    check = calibration(ledger(30, 20, frauds_caught=15, frauds_missed=65))
    assert (check.state, check.since, check.wants_retraining) == ("attention", day(22), True)


def test_a_wrong_loss_is_found_although_the_counts_are_right():
    dearer = {"loss_missed": 20 * 120, "squares_missed": 20 * 200**2}
    check = calibration(ledger(30, 5, **dearer))
    assert (check.state, check.wants_retraining) == ("attention", True)
    assert calibration(ledger(30, 5, loss_caught=2000, squares_caught=2e5)).state == "attention"


def test_a_few_huge_frauds_are_not_decay():
    huge = {"loss_missed": 600 + 90_000, "squares_missed": 20 * 50**2 + 90_000**2}
    assert calibration(ledger(30, 20, **huge)).state == "ok"


@pytest.mark.parametrize("tail", [1.1, 1.5, 3])
def test_a_calibrated_model_passes_however_heavy_the_tail_of_amounts(tail):
    random = np.random.default_rng(0)
    for _ in range(500):
        loss = 20 * (1 + random.pareto(tail, 2000))
        lost = 3 * loss[random.random(2000) < 0.01]  # three frauds to a card
        sums = Sums(lost.sum(), 0.03 * loss.sum(), lost @ lost / 3, 0.03 * loss @ loss)
        assert not sums.differ(2)


def test_days_that_are_young_or_have_no_labels_are_not_judged():
    silent = {"frauds_caught": 0, "frauds_missed": 0}
    assert calibration(ledger(30, 23, **silent)).state == "ok"
    assert calibration(ledger(30, 10, **silent, is_covered=False)).state == "ok"
    assert calibration(ledger(30, 0, is_covered=False)).state == "pending"


def test_labels_that_report_no_fraud_call_for_a_person_and_not_a_retraining():
    check = calibration(ledger(30, 15, frauds_caught=0, frauds_missed=0))
    assert (check.state, check.wants_retraining) == ("attention", False)


def test_decay_rests_after_a_retraining_and_returns_if_that_did_not_help():
    days = ledger(60, 20, frauds_missed=90)
    assert calibration(days, 35, day(22), earlier_since=day(22)).state == "notice"
    assert calibration(days, 55, day(22), earlier_since=day(22)).wants_retraining


def test_a_missing_day_is_named_for_a_week():
    stored = [day(n) for n in range(30) if n != 20]
    assert upkeep_checks.missing_days(stored, day(22)).subjects == (str(day(20)),)
    assert upkeep_checks.missing_days(stored, day(27)).state == "ok"


def test_a_business_that_closes_at_weekends_misses_nothing():
    stored = [day(n) for n in range(26) if n % 7 < 5]
    assert upkeep_checks.missing_days(stored, stored[-1]).state == "ok"
    assert upkeep_checks.feed(stored, 75, 48).state == "ok"
    assert upkeep_checks.feed(stored[:-1], 75, 48).state == "attention"


def test_labels_that_stop_are_noticed_after_the_gap():
    stored = [StoredDay(day(n), is_covered=n < 10) for n in range(40)]
    assert upkeep_checks.labels(stored, day(23), 14).state == "ok"
    assert upkeep_checks.labels(stored, day(24), 14).state == "attention"


@pytest.mark.parametrize(
    ("night", "retrained", "state"), [(60, 0, "ok"), (61, 0, "attention"), (61, 55, "notice")]
)
def test_model_age(night, retrained, state):
    champion = Row(model_id="m", name="logistic", trained_as_of=day(0))
    assert upkeep_checks.model_age(champion, day(retrained), day(night), 60).state == state
