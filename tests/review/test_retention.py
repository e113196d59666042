import logging

import pytest

from fraud_core.jobs.night.bookkeeping import update_ledger
from fraud_core.jobs.night.retention import apply_retention
from fraud_core.store import ledger
from tests.conftest import sql
from tests.review.desk import Row, as_a_backtest, configure, day, report, resolve, score

BRIEF = "final_days = 5\n[training]\ndays = 10\n"
NIGHTS = [1, 400, 800, 1190, 1200]
SCORED = "WHERE transaction_id NOT LIKE 'history%'"


def live(workspace, nights=NIGHTS, has_labels=True):
    for n in nights:
        rows = Row(f"caught {n}", fraud=has_labels), Row(f"missed {n}", 30, 0, fraud=has_labels)
        score(workspace, n, *rows, Row(f"f{n}"), has_labels=has_labels)


def days_in(workspace, table="transactions"):
    found = sql(workspace, f"SELECT DISTINCT business_day FROM fraud.{table} {SCORED} ORDER BY 1")
    return [(row[0] - day(0)).days for row in found]


def test_old_rows_go_and_the_ledger_and_the_verdicts_stay(workspace):
    workspace = configure(workspace, BRIEF + "[retention]\ndays = 401\n")
    live(workspace, NIGHTS[:1])
    resolve(workspace, "caught 1", "fraud", "blocked")
    live(workspace, NIGHTS[1:])
    before = sql(workspace, "SELECT * FROM fraud.savings_reports")
    assert before[0].confirmed_savings == 95
    as_a_backtest(workspace)

    apply_retention(workspace)
    for table in ("transactions", "scores", "alerts", "labels", "backtest_scores"):
        assert days_in(workspace, table) == [800, 1190, 1200]
    assert sql(workspace, "SELECT * FROM fraud.savings_reports") == before
    assert sql(workspace, "SELECT note FROM fraud.review_trail") == [("blocked",)]

    with workspace.transaction() as tx:
        ledger.mark_changed(tx, map(day, NIGHTS))
    update_ledger(workspace)
    apply_retention(workspace)
    assert sql(workspace, "SELECT * FROM fraud.savings_reports") == before


@pytest.mark.parametrize(
    ("settings", "kept", "reason"),
    [
        (BRIEF, [1190, 1200], "for training"),
        ("final_days = 5\n[training]\ndays = 250\n", [800, 1190, 1200], "for training"),
        ("final_days = 801\n[training]\ndays = 10\n", [400, 800, 1190, 1200], "not final"),
        (BRIEF + "[review]\nexpire_days = 401\n", [800, 1190, 1200], "in the queue"),
    ],
)
def test_retention_spares_what_is_still_needed(workspace, caplog, settings, kept, reason):
    workspace = configure(workspace, settings + "[retention]\ndays = 1\n")
    live(workspace)
    with caplog.at_level(logging.INFO):
        apply_retention(workspace)
    assert days_in(workspace) == kept
    assert reason in caplog.text


def test_nothing_goes_while_no_labels_cover_it_or_it_awaits_a_score(workspace):
    workspace = configure(workspace, BRIEF + "[retention]\ndays = 1\n")
    live(workspace, has_labels=False)
    apply_retention(workspace)
    assert days_in(workspace) == NIGHTS
    report(workspace)
    sql(workspace, "UPDATE fraud.parts SET state = 'waiting' WHERE business_day = %s", day(800))
    apply_retention(workspace)
    assert days_in(workspace) == [800, 1190, 1200]


def test_by_default_nothing_is_removed(workspace):
    workspace = configure(workspace, BRIEF)
    live(workspace, [1, 2000, 2500])
    apply_retention(workspace)
    assert days_in(workspace) == [1, 2000, 2500]
