"""Review work on alerts that a real model raised from real files."""

from datetime import timedelta

import polars as pl
import pytest

from fraud_core.features.families import of_memory
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.admin.erase import erase_card
from fraud_core.jobs.history import History
from fraud_core.jobs.night.bookkeeping import update_ledger
from fraud_core.jobs.night.retention import apply_retention
from fraud_core.jobs.night.score import score_pending
from fraud_core.store import parts
from tests.conftest import sql
from tests.jobs import traffic
from tests.jobs.traffic import HISTORY_DAYS, chargebacks, ingest, label, rows_of
from tests.review.desk import as_a_backtest, resolve

NUMBER = "4111111111111111"
SETTINGS = traffic.SETTINGS + "[costs]\nreview = 0.05\n[review]\ndaily_capacity = 12\n"


def night(workspace, rows):
    ingest(workspace, rows)
    score_pending(workspace)
    update_ledger(workspace)


def unlabelled(number):
    return rows_of(number).drop("fraud")


def ledger_of(workspace):
    return sql(workspace, "SELECT * FROM fraud.savings_reports")


@pytest.fixture(scope="module")
def trained_once(make_workspace):
    workspace = make_workspace(SETTINGS)
    ingest(workspace, rows_of(0, HISTORY_DAYS - 1), history=True)
    traffic.train_quickly(workspace)
    return workspace


@pytest.fixture
def make_trained(make_workspace, trained_once):
    return lambda more="": make_workspace(SETTINGS + more, copy_of=trained_once)


def test_a_verdict_reaches_its_merchants_features_the_next_night(make_trained):
    def risk_after(verdict):
        workspace = make_trained()
        night(workspace, unlabelled(HISTORY_DAYS))
        (alert,) = sql(workspace, "SELECT * FROM fraud.review_queue LIMIT 1")
        if verdict:
            resolve(workspace, alert.transaction_id, verdict)
        merchant = pl.lit(alert.context["merchant"])
        ingest(
            workspace, unlabelled(HISTORY_DAYS + 1)[:1].with_columns(merchant=merchant), accept=True
        )
        score_pending(workspace)
        history = History(FeatureSpec.of(workspace.settings).adding(of_memory(("merchant",))))
        today = traffic.day(HISTORY_DAYS + 1)
        with workspace.transaction() as tx:
            rows = history.read_rows(tx, parts.between(tx, today, today))
            features = history.features(tx, rows, history.read_labels(tx, today, today))
        return features["merchant.verdict_share"].item()

    assert (risk_after("fraud"), risk_after("genuine"), risk_after(None)) == (1, 0, None)


def test_an_erased_card_is_gone_and_no_total_changes_then_or_later(make_trained):
    rows = unlabelled(HISTORY_DAYS)
    kept, erased = make_trained(), make_trained()
    night(kept, rows)
    best, other = sql(kept, "SELECT DISTINCT ON (card_id) * FROM fraud.review_queue LIMIT 2")
    own = (
        rows.filter(pl.col("card").cast(pl.String) == best.card_id)["id"].cast(pl.String).to_list()
    )
    night(erased, rows)
    for workspace in (kept, erased):
        resolve(workspace, best.transaction_id, "fraud", "the holder's address")
        label(workspace, chargebacks(own))
    as_a_backtest(erased)

    done = erase_card(erased, best.card_id)
    assert done.transactions > len(own)
    assert done.verdicts == 1
    assert ledger_of(erased) == ledger_of(kept)
    assert ledger_of(erased)[0].confirmed_savings > 0
    for table in ("transactions", "scores", "alerts", "labels", "verdicts", "backtest_scores"):
        found = f"SELECT FROM fraud.{table} WHERE transaction_id = ANY (%s)"
        assert sql(erased, f"SELECT EXISTS ({found})", own) == [(False,)]
    trail = "SELECT verdict, note, card_id, alert_id FROM fraud.verdicts"
    assert sql(erased, trail) == [("fraud", None, None, None)]

    late = rows[:1].with_columns(id=pl.lit("late"), card=pl.lit(NUMBER), amount=pl.lit(5000.0))
    for workspace in (kept, erased):
        label(workspace, chargebacks([other.transaction_id]))
        night(workspace, pl.concat([rows.cast(pl.String), late.cast(pl.String)]))
    assert ledger_of(erased)[0].transactions == len(rows) + 1
    money = (
        "SELECT alerts, frauds_caught, loss_caught, confirmed_savings FROM fraud.savings_reports"
    )
    assert sql(erased, money) == sql(kept, money)

    before = ledger_of(erased)
    assert erase_card(erased, "4111 1111 1111 1111").transactions == 1
    assert ledger_of(erased) == before


def test_nights_go_on_after_retention_and_a_removed_day_is_not_counted_twice(make_trained):
    workspace = make_trained("[training]\ndays = 5\n[retention]\ndays = 30\n")

    def later(number):
        return rows_of(number).with_columns(pl.col("time") + timedelta(200))

    for rows in (rows_of(HISTORY_DAYS), *(later(HISTORY_DAYS + n) for n in range(1, 5))):
        night(workspace, rows)
    before = ledger_of(workspace)
    apply_retention(workspace)
    stored = sql(workspace, "SELECT DISTINCT business_day FROM fraud.transactions ORDER BY 1")
    assert stored == [(row.business_day,) for row in before[1:]]

    night(workspace, pl.concat([rows_of(HISTORY_DAYS)[:1], later(HISTORY_DAYS + 5)]))
    first, *_, last = ledger_of(workspace)
    assert first == before[0]
    assert last.transactions == len(later(HISTORY_DAYS + 5))
