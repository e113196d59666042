"""`fraud models compare` and `fraud models report`, against what the live nights did."""

import polars as pl
import pytest
from click.testing import CliRunner

from fraud_core.errors import FraudError
from fraud_core.jobs.night.nightly import score_now
from fraud_core.jobs.retraining import champions
from fraud_core.jobs.retraining.comparison import compare
from fraud_core.jobs.retraining.model_report import read_contents, write_model_report
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.ui.cli.models import models
from tests.conftest import sql
from tests.jobs.traffic import SETTINGS as PLAIN
from tests.jobs.traffic import day, ingest, rows_of

SETTINGS = PLAIN.replace("entities", 'context = ["country", "holder"]\nentities') + (
    '[costs]\nper = "card"\n[review]\ndaily_capacity = 5\n[training]\npromotion = "manual"\n'
)


def with_context(rows):
    return rows.with_columns(holder="Person " + pl.col("card"), country="<b>" + pl.col("country"))


@pytest.fixture(scope="module")
def running(make_workspace):
    """A champion that has served days 10 to 15, and a candidate of the same age."""
    workspace = make_workspace(SETTINGS)
    ingest(workspace, with_context(rows_of(0, 9)), history=True)
    first = train(workspace, TrainingOptions(model="logistic")).champion_id
    train(workspace, TrainingOptions(model="xgboost"))
    assert champions.show(workspace)[0].model_id == first
    ingest(workspace, with_context(rows_of(10, 15)))
    score_now(workspace)
    return workspace


def test_the_champions_side_is_what_the_ledger_shows(running):
    found = compare(running, first_day=day(10))
    result, champion = found.result, found.result.other
    assert (found.one.status, found.other.status) == ("candidate", "champion")
    (live,) = sql(running, "SELECT alerts, overflow, cases FROM savings_total")
    assert (champion.alerts, champion.raised - champion.alerts, champion.cases) == tuple(live)
    assert 0 < result.shared_alerts < min(champion.alerts, result.one.alerts)

    mature = "SELECT sum(modelled_savings) FROM savings_reports WHERE business_day <= %s"
    assert result.judged_days == 4
    assert champion.savings == pytest.approx(float(sql(running, mature, day(13))[0][0]))
    assert result.gain.value == pytest.approx(result.one.savings - champion.savings)
    assert result.gain.low < result.gain.value < result.gain.high


def test_only_days_that_neither_learned_from_are_compared(running, monkeypatch):
    assert compare(running, last_day=day(8)).first_day == day(8)
    with pytest.raises(FraudError, match=f"learned from the days through {day(7)}"):
        compare(running, first_day=day(7))
    with pytest.raises(FraudError, match="Both are"):
        compare(running, "champion")

    monkeypatch.setenv("FRAUD_CONFIG", str(running.config))
    monkeypatch.setenv("FRAUD_DATABASE_URL", running.external_url)
    young, older = (
        CliRunner()
        .invoke(models, ["compare", "--from", str(day(n))], catch_exceptions=False)
        .output
        for n in (15, 13)
    )
    assert "Alerts that both raise" in young and "interval" not in young
    assert "95% interval" in older


def test_the_page_has_every_part_and_names_no_cardholder(running):
    page = write_model_report(running).read_text(encoding="utf-8")
    assert page.count("<h2>") == 9 and "It alone scored 6 days" in page
    assert "&lt;b&gt;GB" in page and "By holder" in page and "Person C" not in page


def test_a_candidates_groups_add_up(running):
    found = compare(running)
    contents = read_contents(running, found.one.model_id, by=["Country"])
    assert not contents.served.days
    alerts = sum(group.rates["alerts"].events for group in contents.by_group.groups)
    assert alerts == found.result.one.alerts
    with pytest.raises(FraudError, match="country, holder"):
        read_contents(running, by=["merchant"])
