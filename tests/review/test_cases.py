"""A review covers a card's day. A review costs 5 here, and all of a caught fraud is recovered."""

import random
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from psycopg2.errors import InvalidParameterValue, NoDataFound, ObjectInUse

from fraud_core.jobs import month_end
from fraud_core.jobs.admin.erase import erase_card
from fraud_core.store import report_figures
from fraud_core.ui.statement_layout import basis
from tests.conftest import sql
from tests.review.desk import (
    SETTINGS,
    Row,
    configure,
    connect,
    deliver,
    exact,
    report,
    run_night,
    savings,
    score,
    statuses,
)

BY_CARD = '[costs]\nper = "card"\n'


@pytest.fixture
def workspace(make_workspace):
    return make_workspace(SETTINGS + BY_CARD)


def case_of(workspace, transaction_id):
    found = (
        "SELECT * FROM cases WHERE case_id = (SELECT case_id FROM alerts WHERE transaction_id = %s)"
    )
    return sql(workspace, found, transaction_id)[0]


def test_a_cards_day_is_one_decision_one_cost_and_one_place(workspace):
    workspace = configure(workspace, BY_CARD + "[review]\ndaily_capacity = 3")
    burst = [Row(f"burst {n}", 100, card="A") for n in range(3)]
    small = [Row("small 1", 4, 0.9, "B"), Row("small 2", 4, 0.8, "B"), Row("coffee", 3, 0.01, "B")]
    not_quite = [Row("c1", 4, card="C"), Row("c2", 4, card="C")]
    no_card = [Row("x", 200, card=None), Row("y", 12, card=None)]
    score(workspace, 1, *burst, *small, *not_quite, *no_card)

    cases = "SELECT card_id, alerts, expected_saving::float, status FROM cases ORDER BY place"
    assert sql(workspace, cases) == [
        *(("A", 3, 145, "open"), (None, 1, 95, "open"), ("B", 2, 1.8, "open")),
        (None, 1, 1, "overflow"),
    ]
    queue = sql(workspace, "SELECT expected_saving::float FROM review_cases")
    assert queue == [(145,), (95,), (1.8,)]
    assert set(sql(workspace, "SELECT expected_saving::float FROM review_cards")) == set(queue)
    report(workspace, *(row.id for row in burst), "y")
    day = savings(workspace)
    assert (day.alerts, day.cases, day.review_cost) == (6, 3, 15)
    assert (day.expected_savings, day.modelled_savings) == (Decimal("241.80"), 285)
    assert day.cost_of_all_alerts == 5 * 5
    curve = "SELECT capacity, cases, alerts, modelled_savings FROM capacity_curve"
    assert sql(workspace, curve) == [(1, 1, 3, 295), (2, 2, 4, 290), (3, 3, 6, 285), (4, 4, 7, 292)]


def test_a_case_that_is_partly_charged_back_moves_down_the_queue(workspace):
    score(workspace, 1, Row("large", 900, card="A"), Row("small", 20, card="A"), Row("b"))
    queue = "SELECT card_id, expected_saving, place FROM review_cases"
    assert sql(workspace, queue) == [("A", 455, 1), ("card-b", 45, 2)]
    report(workspace, "large")
    assert sql(workspace, queue) == [("card-b", 45, 2), ("A", 5, 1)]
    assert savings(workspace).expected_savings == 500


def test_late_rows_make_a_case_of_earlier_ones_under_the_days_first_costs(workspace):
    score(workspace, 1, Row("first", 6, card="A"), Row("other"))
    score(workspace, 2, Row("next day", 6, card="A"))
    before = savings(workspace)
    workspace = configure(workspace, "[costs]\nreview = 50")
    deliver(workspace, 1, [Row("late", 6, card="A")])
    run_night(workspace)
    assert set(statuses(workspace)) == {"first", "late", "other"}
    assert case_of(workspace, "first").expected_saving == 1
    assert savings(workspace).cost_of_all_alerts == before.cost_of_all_alerts == 10


def test_a_case_is_claimed_resolved_and_corrected_for_one_review(workspace, new_login):
    rows = [Row("a1", card="A"), Row("a2", card="A"), Row("coffee", 3, 0.01, "A"), Row("b", 50)]
    score(workspace, 1, *rows)
    score(workspace, 2, Row("a3", 80, card="A"))
    with connect(new_login()) as one, connect(new_login()) as other:
        (case,) = one("SELECT * FROM claim_next_case()")
        assert (case.card_id, case.alerts) == ("A", 2) and case.claimed_by
        assert other("SELECT card_id FROM claim_next_case()") == [("card-b",)]
        for call in ("claim_case(%s)", "resolve_case(%s, 'fraud')", "not_reached(%s)"):
            with pytest.raises(ObjectInUse):
                other(f"SELECT {call}", case.case_id)

        assert one("SELECT resolve_case(%s, 'genuine')", case.case_id) == [(2,)]
        assert savings(workspace).confirmed_savings == -5
        assert one("SELECT resolve_case(%s, 'fraud', 'A slip')", case.case_id) == [(2,)]
        assert savings(workspace).confirmed_savings == 195

        one("SELECT resolve_transaction('coffee', 'fraud')")
        assert ("coffee", "fraud") in one("SELECT transaction_id, status FROM card_history('A')")
        with pytest.raises(NoDataFound):
            one("SELECT resolve_transaction('none', 'fraud')")
    day = savings(workspace)
    assert (day.reviews, day.confirmed_savings, day.frauds_missed, day.alerts) == (1, 198, 1, 3)


def test_not_reached_is_no_label_and_the_case_comes_back_in_its_place(workspace, new_login):
    workspace = configure(workspace, BY_CARD + "[review]\ndaily_capacity = 1\nexpire_days = 1")
    score(workspace, 1, Row("a1", card="A"), Row("a2", card="A"))
    with connect(new_login()) as run:
        ((case_id,),) = run("SELECT case_id FROM claim_next_case()")
        with pytest.raises(InvalidParameterValue):
            run("SELECT not_reached(%s, back_in => '1 year')", case_id)
        run("SELECT not_reached(%s, 'Rang 4111 1111 1111 1111')", case_id)
        for source in ("review_cases", "review_queue", "claim_next_case()", "claim_next_card()"):
            assert run(f"SELECT 1 FROM {source}") == []
        assert run("SELECT note FROM review_attempts") == [("Rang [card number]",)]

        score(workspace, 1, Row("larger", 900))
        score(workspace, 2, Row("quiet", 1))
        assert case_of(workspace, "a1").status == "not_reached"
        assert sql(workspace, "SELECT 1 FROM labels") == [] and savings(workspace).reviews == 0
        sql(workspace, "UPDATE alerts SET back_at = back_at - interval '4 hours'")
        assert run("SELECT case_id FROM claim_next_case()") == [(case_id,)]


def test_a_blocked_cards_approved_payments_alert_first_until_it_is_unblocked(workspace, new_login):
    workspace = configure(workspace, BY_CARD + "[review]\ndaily_capacity = 1")
    score(workspace, 1, Row("stolen", card="A", merchant="last shop"))
    with connect(new_login()) as run:
        assert run("SELECT block_card('A', 'Stolen'), block_card('A') AS again") == [(True, False)]
        with pytest.raises(NoDataFound):
            run("SELECT block_card('4111111111111111')")
        (blocked,) = run("SELECT * FROM blocked_cards")
        assert (blocked.card_id, blocked.context["merchant"]) == ("A", "last shop")

        declined = Row("declined", card="A", approved=False)
        score(workspace, 2, Row("tiny", 1, 0, "A"), declined, Row("large", 900))
        assert statuses(workspace) == {"stolen": "open", "tiny": "open", "large": "overflow"}
        first = run("SELECT source, reasons FROM review_queue")[0]
        assert first == ("block", "Blocked card: odd")
        assert run("SELECT source FROM review_cases") == [("block",), ("model",)]

        assert run("SELECT unblock_card('A')") == [(True,)]
        assert run("SELECT 1 FROM blocked_cards") == []
    score(workspace, 3, Row("free", 1, 0, "A"))
    assert "free" not in statuses(workspace)


def test_the_feed_misses_nothing_that_commits_out_of_order(workspace, new_login):
    score(workspace, 1, Row("a", card="A"), Row("b", card="B"))
    feed = "SELECT position, event, card_id FROM review_feed WHERE position > %s"
    with connect(new_login(), autocommit=False) as slow, connect(new_login()) as quick:
        slow("SELECT resolve_transaction('a', 'fraud'), block_card('A')")
        quick("SELECT resolve_transaction('b', 'genuine')")
        (seen,) = sql(workspace, feed, 0)
        slow("COMMIT")
    later = [row[1:] for row in sql(workspace, feed, seen.position)]
    assert (seen[1:], later) == (("genuine", "B"), [("fraud", "A"), ("block", "A")])


def test_erasure_leaves_nothing_of_a_card_and_changes_no_figure(workspace):
    card = "to-be-erased"
    score(workspace, 1, Row("a1", card=card), Row("a2", card=card), Row("a3", 1, 0, card), Row("b"))
    case_id = case_of(workspace, "a1").case_id
    sql(workspace, "SELECT not_reached(%s), block_card(%s)", case_id, card)
    sql(workspace, "SELECT resolve_case(%s, 'fraud'), resolve_transaction('a3', 'fraud')", case_id)
    before = savings(workspace)
    erase_card(workspace, card)
    assert savings(workspace) == before
    for table in ("blocks", "attempts", "review_feed"):
        assert sql(workspace, f"SELECT 1 FROM {table}") == []
    score(workspace, 1, Row("more", 1, 0))
    assert savings(workspace).cost_of_all_alerts == before.cost_of_all_alerts + 5
    assert case_of(workspace, "b").place == 2


def test_the_ledger_equals_a_count_made_card_by_card(workspace):
    review, rate, fee, capacity = 3, Decimal("0.8"), 2, 6
    prices = f"review = {review}\nrecovery_rate = {rate}\nfraud_fee = {fee}\n"
    workspace = configure(workspace, f"{BY_CARD}{prices}[review]\ndaily_capacity = {capacity}")
    draw, cards = random.Random(0), [None, *"ABCDEFGHIJKLMNOPQRST"]
    rows = [
        Row(f"t{n}", draw.randint(1, 4000) / 100, draw.random() ** 5, draw.choice(cards))
        for n in range(70)
    ]
    for row in rows[::9]:
        row.approved = False
    score(workspace, 1, Row("before", 0, 0, "A"))
    sql(workspace, "SELECT block_card('A')")
    score(workspace, 2, *rows)

    def loss(row):
        return exact(row.amount) + fee

    def recovery(row):
        return exact(row.probability) * loss(row) * rate

    def by_card(payments):
        names = {row.card or row.id for row in payments}
        return {name: [row for row in payments if name in (row.card, row.id)] for name in names}

    def alerts_among(payments):
        if payments[0].card == "A":
            return payments
        if sum(map(recovery, payments)) < review:
            return []
        riskiest = max(row.probability for row in payments)
        return [
            row
            for row in payments
            if recovery(row) >= review
            or row.probability >= riskiest / 2
            or sum(recovery(other) for other in payments if recovery(other) > recovery(row))
            < review
        ]

    approved = [row for row in rows if row.approved]
    cases = list(filter(None, map(alerts_among, by_card(approved).values())))
    cases.sort(key=lambda case: (case[0].card != "A", -sum(map(recovery, case))))
    alerts = [row for case in cases[:capacity] for row in case]
    assert len(cases) > capacity < len(alerts)

    reviewed, charged_back = draw.sample(approved, 25), draw.sample(approved, 15)
    for number, row in enumerate(reviewed):
        verdict = "fraud" if number < 12 else "genuine"
        sql(workspace, "SELECT resolve_transaction(%s, %s)", row.id, verdict)
    report(workspace, *(row.id for row in charged_back))
    # Payments that nobody looked at are reversed: a whole card's day, and one of several.
    untouched = [row for row in approved if row not in alerts + reviewed + charged_back]
    emptied = next(each for each in by_card(approved).values() if all(r in untouched for r in each))
    thinned = next(r for r in untouched if len(by_card(approved)[r.card or r.id]) > 2)
    deliver(workspace, 2, [replace(row, status="reversed") for row in (*emptied, thinned)])

    frauds = [row for row in approved if row in reviewed[:12] + charged_back]
    lost, caught = sum(map(loss, frauds)), sum(loss(row) for row in frauds if row in alerts)
    could_lose = by_card([row for row in approved if row not in (*emptied, thinned)])
    expected = {
        "alerts": len(alerts),
        "cases": capacity,
        "reviews": len(by_card(reviewed)),
        "expected_savings": sum(map(recovery, alerts)) - capacity * review,
        "modelled_savings": caught * rate - capacity * review,
        "confirmed_savings": sum(map(loss, reviewed[:12])) * rate - len(by_card(reviewed)) * review,
        "cost_of_no_alerts": lost,
        "cost_of_all_alerts": lost * (1 - rate) + len(could_lose) * review,
    }
    stated = savings(workspace, 2)._asdict()
    assert {name: stated[name] for name in expected} == {
        k: round(v, 2) for k, v in expected.items()
    }


def test_the_report_and_a_statement_price_a_review_by_the_card(workspace):
    score(workspace, 31, Row("a1", card="A"), Row("a2", card="A"), Row("a3", card="A"), Row("b"))
    with workspace.transaction() as tx:
        queue = report_figures.queue(tx)
    assert (queue.alerts, queue.expected_saving) == (4, 4 * 50 - 2 * 5)
    statement = month_end.close(workspace, date(2018, 1, 1))
    assert "a review cost of 5 for each card and day" in next(basis(statement))
