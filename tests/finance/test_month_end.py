import csv
import io
from datetime import date
from decimal import Decimal
from random import Random
from unittest.mock import patch

import psycopg2
import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs import month_end
from fraud_core.jobs.admin.erase import erase_card
from fraud_core.jobs.admin.reviewers import add_reviewer
from fraud_core.jobs.loading import retraction
from fraud_core.jobs.monitoring.report import write_report
from fraud_core.store import ledger, statements
from tests.conftest import fraud, sql
from tests.review import desk
from tests.review.desk import Row, deliver, report, resolve, run_night, score

JANUARY = date(2018, 1, 1)
# A rate and amounts that leave fractions of a cent, and a capacity that late rows compete for.
SETTINGS = f"""{desk.SETTINGS}
[costs]
recovery_rate = 0.333
review = 2.505
per = "card"

[review]
daily_capacity = 3
"""
SUMS = """
    days transactions alerts cases overflow reviews review_cost hindsight expected_savings
    modelled_savings modelled_borne_out modelled_on_verdict_alone
    confirmed_savings confirmed_borne_out confirmed_on_verdict_alone
    frauds_caught loss_caught frauds_missed loss_missed frauds_confirmed loss_confirmed
    cost cost_of_no_alerts cost_of_all_alerts
""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def open_month(make_workspace):
    workspace = make_workspace(SETTINGS)
    score(workspace, 30, Row("a", 100.01), Row("b", 77.77), Row("c", 55.55), Row("missed", 9.99, 0))
    score(workspace, 31, Row("d", 310.31), Row("e", 41.41))
    score(workspace, 32, Row("february"))
    resolve(workspace, "a", "fraud")
    return workspace, report(workspace, "b", dated=33).batch_id


@pytest.fixture(scope="module")
def make_closed(make_workspace, open_month):
    def make():
        workspace = make_workspace(SETTINGS, copy_of=open_month[0])
        for (url, id), probability in list(desk.PROBABILITIES.items()):
            if url == open_month[0].external_url:
                desk.PROBABILITIES[workspace.external_url, id] = probability
        month_end.close(workspace, JANUARY, "=for the board")
        return workspace

    return make


def sums(workspace, *views):
    rows = " UNION ALL ".join(f"SELECT month, {', '.join(SUMS)} FROM fraud.{v}" for v in views)
    totals = ", ".join(f"sum({name}) AS {name}" for name in SUMS)
    return sql(workspace, f"SELECT {totals} FROM ({rows}) AS rows WHERE month = %s", JANUARY)[0]


def assert_level(workspace):
    assert sums(workspace, "statements", "adjustments") == sums(workspace, "savings_by_month")


def by_cause(workspace):
    totals = ", ".join(f"sum({name}) AS {name}" for name in SUMS)
    found = sql(workspace, f"SELECT cause, {totals} FROM fraud.adjustments GROUP BY cause")
    return {cause: figures for cause, *figures in found}


def late(workspace, number, *rows):
    batch = deliver(workspace, number, rows)
    run_night(workspace)
    return batch


# Each event, and the cause that whatever it changes must be put down to.
EVENTS = {
    "chargeback": ("chargeback", lambda w, _: report(w, "a", "missed", "late", dated=33)),
    "dispute won": ("chargeback", lambda w, _: report(w, "b", is_fraud=False, dated=34)),
    "verdict": ("verdict", lambda w, _: resolve(w, "d", "fraud")),
    "correction": ("verdict", lambda w, _: resolve(w, "a", "genuine")),
    "reversal": ("amendment", lambda w, _: deliver(w, 30, [Row("c", 55.55, status="reversed")])),
    "raise": ("amendment", lambda w, _: late(w, 31, Row("e", 60.07, 0.6))),
    "late rows": ("late_file", lambda w, _: late(w, 30, Row("late", 900.09), Row("later", 800))),
    "late day": ("late_file", lambda w, _: late(w, 29, Row("f", 33.33))),
    "wrong labels": ("retraction", lambda w, ids: retract_with_the_desks_model(w, ids["labels"])),
    "wrong day": ("retraction", lambda w, ids: retract_with_the_desks_model(w, ids["day"])),
    "erasure": (None, lambda w, _: erase_card(w, "card-b")),
}


def retract_with_the_desks_model(workspace, batch_id):
    with (
        desk.given_model(workspace),
        patch.object(retraction.registry, "models", lambda tx: []),
        patch.object(retraction, "monitor"),
    ):
        retraction.retract(workspace, batch_id)


@pytest.mark.parametrize("seed", range(3))
def test_statement_and_adjustments_are_the_ledger_through_any_order_of_events(
    make_closed, open_month, seed
):
    workspace = make_closed()
    ids = {"labels": open_month[1], "day": None}
    closed = sql(workspace, "SELECT * FROM fraud.statements")
    before, expected = sums(workspace, "savings_by_month"), {}
    for name in Random(seed).sample(list(EVENTS), len(EVENTS)):
        cause, happen = EVENTS[name]
        if name == "wrong day":  # it comes and goes, leaving a day that the ledger no longer has
            ids["day"] = late(workspace, 28, Row("wrong", 123.45)).batch_id
            before = note_change(workspace, before, expected, "late_file")
        happen(workspace, ids)
        before = note_change(workspace, before, expected, cause)
    assert sql(workspace, "SELECT * FROM fraud.statements") == closed
    assert set(expected) == {"chargeback", "verdict", "amendment", "late_file", "retraction"}


def note_change(workspace, before, expected, cause):
    now = sums(workspace, "savings_by_month")
    if now != before:
        so_far = expected.get(cause, [0] * len(SUMS))
        expected[cause] = [s + n - b for s, n, b in zip(so_far, now, before, strict=True)]
    assert sums(workspace, "statements", "adjustments") == now
    assert by_cause(workspace) == expected
    return now


def test_savings_are_split_by_what_they_rest_on_and_erasure_keeps_the_split(make_closed):
    workspace = make_closed()
    recovered = (Decimal("100.01") * Decimal("0.333")).quantize(Decimal("0.01"))
    closed = sums(workspace, "statements")
    assert closed.confirmed_on_verdict_alone == closed.modelled_on_verdict_alone == recovered
    assert closed.confirmed_borne_out == closed.confirmed_savings - recovered < 0
    assert closed.modelled_borne_out == closed.modelled_savings - recovered

    report(workspace, "a", dated=40)
    now = sums(workspace, "savings_by_month")
    assert now.confirmed_borne_out == now.confirmed_savings == closed.confirmed_savings
    report(workspace, "a", is_fraud=False, dated=41)  # a dispute that was won leaves the verdict
    erase_card(workspace, "card-a")
    assert sums(workspace, "savings_by_month") == closed


def test_reviewers_wait_for_nobody_and_keep_their_cause(make_closed):
    workspace = make_closed()
    sql(
        workspace,
        f"ALTER DATABASE {workspace.external_url.rsplit('/', 1)[1]} SET lock_timeout = '5s'",
    )
    login = add_reviewer(workspace, desk.unique_name())
    with desk.connect(login, autocommit=False) as slow, desk.connect(login) as quick:
        slow("SELECT resolve_alert(%s, 'fraud')", desk.alert_of(workspace, "d"))
        with workspace.transaction() as tx:  # as a file's last moments
            ledger.lock(tx)
            statements.lock(tx)
            quick("SELECT resolve_alert(%s, 'fraud')", desk.alert_of(workspace, "e"))
            statements.book(tx, "loading", 0)
        report(workspace, "c", dated=33)
        assert_level(workspace)
        slow("COMMIT")
    assert_level(workspace)
    found = sql(workspace, "SELECT cause, adjustment_id IS NOT NULL FROM fraud.adjustments")
    assert found == [("verdict", True), ("chargeback", True), ("verdict", False)]


def test_only_a_month_that_has_ended_and_is_scored_closes_and_only_once(
    make_closed, make_workspace, open_month
):
    workspace = make_closed()
    for month, why in [
        (JANUARY, "closed already"),
        (date(2018, 2, 1), "has not ended"),
        (date(2017, 12, 1), "nothing to close"),
    ]:
        with pytest.raises(FraudError, match=why):
            month_end.close(workspace, month)
    for change in ("UPDATE fraud.booked_figures SET value = 0", "DELETE FROM fraud.closings"):
        with pytest.raises(psycopg2.Error, match="never change"):
            sql(workspace, change)
    waiting = make_workspace(SETTINGS, copy_of=open_month[0])
    deliver(waiting, 30, [Row("unscored")])
    with pytest.raises(FraudError, match="await a score"):
        month_end.close(waiting, JANUARY)


def test_the_command_the_export_and_the_report_show_it(make_workspace, open_month):
    workspace = make_workspace(SETTINGS, copy_of=open_month[0])
    printed = fraud(workspace, "close", "2018-01", "--note", "=for the board").stdout
    for words in ("database role", "recovery rate of 33.3%", "through 2018-02-02", "not final"):
        assert words in printed
    report(workspace, "c", dated=34)
    resolve(workspace, "d", "fraud")
    now = sums(workspace, "savings_by_month")

    rows = list(csv.DictReader(io.StringIO(fraud(workspace, "statement", "--csv").stdout)))
    assert [row["cause"] for row in rows] == ["", "chargeback", "verdict"]
    assert rows[0]["note"] == "'=for the board"
    assert tuple(sum(Decimal(row[name]) for row in rows) for name in SUMS) == now
    page = write_report(workspace).read_text()
    assert "33 rests on a verdict alone" in page
    for shown in (
        fraud(workspace, "statement", "2018-01").stdout,
        page,
    ):
        assert "Chargebacks" in shown and f"{now.confirmed_savings:,}" in shown
