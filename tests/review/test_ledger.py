import random
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

from fraud_core.decisions import costs
from fraud_core.jobs.night.bookkeeping import update_ledger
from tests.conftest import sql
from tests.review.desk import (
    Row,
    configure,
    day,
    exact,
    report,
    resolve,
    savings,
    score,
    statuses,
    train,
)

COSTS = "[costs]\nreview = 3.35\nrecovery_rate = 0.615\nfraud_fee = 15.2\n"


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def test_ledger_equals_the_cost_rule_and_a_row_by_row_count(workspace):
    workspace = configure(workspace, COSTS)
    draw = random.Random(1)
    rows = [
        Row(
            f"t{n}",
            amount=round(draw.uniform(-20, 300), 2),
            probability=round(draw.random() ** 6, 4),
            approved=draw.random() < 0.9,
        )
        for n in range(400)
    ]
    frauds = {row.id for row in rows if draw.random() < 0.02 + row.probability / 2}
    score(workspace, 1, *rows[:150])
    score(workspace, 1, *rows[150:])
    report(workspace, *frauds)
    alerted = set(statuses(workspace))

    review, rate, fee = Decimal("3.35"), Decimal("0.615"), Decimal("15.2")
    nothing = everything = chosen = expected = 0
    for row in (row for row in rows if row.approved and row.amount >= 0):
        missed = exact(row.amount) + fee if row.id in frauds else 0
        caught = review + (1 - rate) * missed
        nothing += missed
        everything += caught
        chosen += caught if row.id in alerted else missed
        if row.id in alerted:
            expected += exact(row.probability) * (exact(row.amount) + fee) * rate - review
    stated = savings(workspace)
    assert stated.modelled_savings == cents(nothing - chosen)
    assert stated.expected_savings == cents(expected)
    assert stated.cost_of_all_alerts == cents(everything)
    assert stated.savings_ratio == pytest.approx(float(1 - chosen / min(nothing, everything)))
    assert stated.precision == pytest.approx(len(alerted & frauds) / len(alerted))
    assert stated.loss_caught + stated.loss_missed == nothing
    assert (stated.transactions, stated.recovery_rate) == (400, rate)

    amount, approved = (np.array([getattr(r, n) for r in rows]) for n in ("amount", "approved"))
    flags = (np.array([row.id in ids for row in rows]) for ids in (alerted, frauds))
    prices = workspace.settings.costs
    in_python = costs.savings(*flags, costs.loss(amount, approved, prices), prices)
    assert float(stated.modelled_savings) == pytest.approx(in_python.saved, abs=0.005)
    assert stated.savings_ratio == pytest.approx(in_python.ratio)

    update_ledger(workspace)
    assert savings(workspace) == stated


def test_a_chargeback_40_days_late_restates_its_day_under_that_days_costs(workspace):
    workspace = configure(workspace, COSTS)
    score(workspace, 1, Row("caught", 412.37), Row("missed", 80.01, 0.001), Row("false", 55))
    workspace = configure(workspace, "[costs]\nreview = 50\n")
    score(workspace, 41, Row("later"))
    before, later = savings(workspace), savings(workspace, 41)
    assert (before.modelled_savings, before.savings_ratio) == (Decimal("-6.70"), None)

    report(workspace, "caught", "missed", dated=41)
    after = savings(workspace)
    assert after.modelled_savings == Decimal("256.26")  # 427.57 x 0.615 - 2 x 3.35
    assert (after.loss_caught, after.loss_missed) == (Decimal("427.57"), Decimal("95.21"))
    assert (after.precision, after.recall) == (0.5, 0.5)
    assert (after.expected_savings, after.confirmed_savings) == (before.expected_savings, 0)
    assert savings(workspace, 41).modelled_savings == later.modelled_savings == -50

    report(workspace, "caught", is_fraud=False, dated=42)
    assert savings(workspace).modelled_savings == Decimal("-6.70")


def test_only_a_verdict_that_beats_the_chargeback_is_confirmed(workspace):
    score(workspace, 1, *(Row(name) for name in ("first", "second", "unopened", "wavering")))
    assert savings(workspace).confirmed_savings == 0

    resolve(workspace, "first", "fraud")
    resolve(workspace, "wavering", "fraud")
    assert savings(workspace).confirmed_savings == 2 * 95
    resolve(workspace, "wavering", "genuine")
    assert savings(workspace).confirmed_savings == 95 - 5

    report(workspace, "first", "second", "unopened", "wavering")
    for name in ("first", "second", "wavering"):
        resolve(workspace, name, "fraud")
    stated = savings(workspace)
    assert (stated.reviews, stated.frauds_confirmed, stated.confirmed_savings) == (3, 1, 100 - 15)
    assert stated.modelled_savings == 4 * 95

    report(workspace, "first", is_fraud=False)  # a dispute that is won cancels no verdict
    won = savings(workspace)
    assert (won.modelled_savings, won.confirmed_savings) == (4 * 95, 100 - 15)
    assert (stated.confirmed_on_verdict_alone, won.confirmed_on_verdict_alone) == (0, 100)


@pytest.mark.parametrize("timezone", ["America/New_York", "Asia/Tokyo"])
def test_a_chargeback_dated_before_the_verdicts_own_day_came_first(workspace, timezone):
    workspace = configure(workspace, "", timezone)
    score(workspace, 1, Row("eve", 100), Row("same day", 200))
    for name in ("eve", "same day"):
        resolve(workspace, name, "fraud")
    report(workspace, "eve", dated=1, at="23:00")
    report(workspace, "same day", dated=2, at="00:00")
    assert savings(workspace).loss_confirmed == 200


def test_rows_scored_in_hindsight_are_in_no_figure_and_displace_no_alert(workspace):
    workspace = configure(workspace, "[review]\ndaily_capacity = 2\n")
    score(workspace, 5, Row("on time", fraud=True), Row("quiet", probability=0))
    before = savings(workspace, 5)
    train(workspace, "later", as_of=7, last_day=5)
    late = Row("best", 900, fraud=True), Row("good", 800), Row("missed", 70, 0, fraud=True)
    score(workspace, 5, *late, model="later")
    resolve(workspace, "best", "fraud")
    assert statuses(workspace) == {"on time": "open", "best": "fraud", "good": "overflow"}
    assert savings(workspace, 5) == before._replace(transactions=5, hindsight=3)
    assert sql(workspace, "SELECT modelled_savings FROM fraud.capacity_curve") == [(95,)]

    score(workspace, 6, Row("late, but after all that it learned"), model="later")
    train(workspace, "same night", as_of=8, last_day=8)
    score(workspace, 8, Row("afternoon"), model="same night")
    assert [savings(workspace, number).expected_savings for number in (6, 8)] == [45, 45]


def test_labels_whose_time_has_not_come_count_in_the_ledger_and_not_in_the_queue(workspace):
    early = [Row("column", fraud=True), Row("dated")]
    left = [Row("column left", fraud=True), Row("dated left")]
    score(workspace, 1, *early, *left, has_labels=True)
    report(workspace, "dated", "dated left", dated=5)
    assert savings(workspace).frauds_caught == 4
    assert set(statuses(workspace).values()) == {"open"}
    shown = "SELECT charged_back FROM fraud.card_history(%s)"
    assert not any(sql(workspace, shown, f"card-{row.id}")[0][0] for row in left)

    for row in early:
        resolve(workspace, row.id, "fraud")
    closed = []
    for night in (2, 3, 4):
        score(workspace, night, Row(f"quiet {night}", probability=0))
        closed.append([statuses(workspace)[row.id] == "charged_back" for row in left])
    assert closed == [[False, False], [True, False], [True, True]]
    assert all(sql(workspace, shown, f"card-{row.id}")[0][0] for row in left)
    assert savings(workspace).frauds_confirmed == 2


def test_a_day_is_final_once_covered_and_old(workspace):
    workspace = configure(workspace, "final_days = 10\n")
    score(workspace, 1, Row("column"), has_labels=True)
    score(workspace, 2, Row("silent"))
    report(workspace)  # too soon to speak for day 2

    def finality():
        return [savings(workspace, number).is_final for number in (1, 2)]

    score(workspace, 10, Row("a"))
    assert finality() == [False, False]
    score(workspace, 11, Row("b"))
    assert finality() == [True, False]
    score(workspace, 30, Row("c"))
    assert finality() == [True, False]
    report(workspace)
    assert finality() == [True, True]


def test_periods_sum_their_days_and_take_the_ratio_of_the_sums(workspace):
    quiet = [Row(f"quiet {n}", probability=0) for n in range(100)]
    score(workspace, 1, Row("a", 100, fraud=True), *quiet)
    score(workspace, 7, Row("b", 300, 0.001, fraud=True))
    workspace = configure(workspace, "[costs]\nrecovery_rate = 0.5\n")
    score(workspace, 8, Row("c", 100, fraud=True), model="m2")
    score(workspace, 32, Row("d", 100.01, fraud=True), model="m2")

    def summed(view, key):
        columns = f"{key}, days, modelled_savings, recovery_rate, costs_changed"
        return [tuple(row) for row in sql(workspace, f"SELECT {columns} FROM fraud.{view}")]

    half, last = Decimal("0.5"), Decimal("45.01")
    assert summed("savings_by_week", "week") == [
        (day(1), 2, 95, 1, False),
        (day(8), 1, 45, half, False),
        (day(29), 1, last, half, False),
    ]
    assert summed("savings_by_month", "month") == [
        (day(1), 3, 140, Decimal("0.995146"), True),
        (day(32), 1, last, half, False),
    ]
    assert summed("savings_by_model", "model_id") == [
        ("m1", 2, 95, 1, False),
        ("m2", 2, 45 + last, half, False),
    ]
    assert summed("savings_total", "last_day")[0][:3] == (day(32), 4, 140 + last)
    ratio = sql(workspace, "SELECT savings_ratio FROM fraud.savings_by_week")[0][0]
    assert ratio == pytest.approx(1 - 305 / 400)


def test_an_empty_ledger_has_no_rows(workspace):
    update_ledger(workspace)
    for view in ("savings_reports", "savings_total", "capacity_curve", "review_queue"):
        assert sql(workspace, f"SELECT * FROM fraud.{view}") == []


def test_no_verdict_cancels_a_chargeback_and_a_corrected_slip_restores_every_figure(workspace):
    score(workspace, 1, Row("a"))
    resolve(workspace, "a", "fraud")
    report(workspace, "a")
    before = savings(workspace)
    resolve(workspace, "a", "genuine")
    assert (savings(workspace).loss_caught, savings(workspace).confirmed_savings) == (100, -5)
    resolve(workspace, "a", "fraud")
    assert savings(workspace) == before and before.confirmed_savings == 95
