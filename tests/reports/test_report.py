import os
import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from html.parser import HTMLParser

import polars as pl
import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.monitoring.report import write_report
from fraud_core.jobs.retraining import champions
from fraud_core.store.database import Transaction
from tests.conftest import fraud, sql
from tests.reports.nights import FIRST_WEEK, HISTORY, SETTINGS, load, rows_of, score
from tests.reports.traffic import day

SCRIPT = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, workspace):
        super().__init__()
        self.tags, self.attributes, self.pieces = set(), [], []
        self.source = write_report(workspace).read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join("".join(self.pieces).split())
        self.figures = re.sub(r"Written on .*?\)", "", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.pieces.append(data)


def test_the_page_has_every_part_and_needs_nothing_else(running):
    page = Page(running)
    for part in (
        *("Savings by day", "The queue", "more capacity", "Leaderboard", "Precision and recall"),
        *("ROC", "Calibration", "Feature importance", "How fraud differs", "Drift from training"),
        *("Data quality", "recovery rate of 100%"),
    ):
        assert part in page.text
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["#health"]
    assert not re.search(r"url\(|@import|\bnan\b|\bNone\b(?! of)", page.source)
    assert [path.name for path in running.root.glob("*report*")] == ["report.html"]


def test_the_headline_counts_only_days_whose_labels_are_in(running):
    query = "SELECT sum(modelled_savings) FROM fraud.savings_reports WHERE business_day <= %s"
    [(saved,)] = sql(running, query, day(FIRST_WEEK - 1 - 3))
    text = Page(running).text
    assert f"The alerts were worth {saved:,.0f} over 4 days" in text
    assert "On the 4 days whose labels are in" in text and "leaves out 3 days" in text


def test_it_says_what_more_capacity_would_add(running):
    query = "SELECT sum(expected_saving) FROM fraud.alerts WHERE is_overflow"
    [(forgone,)] = sql(running, query)
    assert f"would add {forgone:,.0f} " in Page(running).text


def test_it_counts_overflow_names_the_currency_and_gives_the_final_amount(running):
    running = replace(running, settings=running.settings.model_copy(update={"currency": "CHF"}))
    sql(running, "UPDATE fraud.review_settings SET final_days = 5")
    [(days, modelled)] = sql(
        running, "SELECT count(*), sum(modelled_savings) FROM fraud.savings_reports WHERE is_final"
    )
    [total] = sql(running, "TABLE fraud.savings_total")
    text = Page(running).text
    assert f"Final so far: {modelled:,.2f} CHF modelled" in text and f"over {days} days." in text
    assert total.overflow and f"{total.alerts:,} {total.overflow:,} " in text
    assert "Written on" in text


def test_no_line_crosses_a_day_without_data(running):
    score(running, rows_of(FIRST_WEEK + 1, FIRST_WEEK + 1))
    chart = Page(running).source.split("Savings on each day")[1].split("</div>")[0]
    assert chart.count('<polyline class="expected"') == 2


def test_commands_in_a_message_are_set_as_code(running):
    sql(running, "UPDATE fraud.training_runs SET reason = 'Run `fraud <models>` now.'")
    page = Page(running)
    assert "<code>fraud &lt;models&gt;</code>" in page.source and "`" not in page.text


def test_a_change_of_champion_rewrites_the_page(running):
    path = write_report(running)
    [(model_id,)] = sql(running, "SELECT model_id FROM fraud.models WHERE status = 'champion'")
    sql(running, "UPDATE fraud.models SET status = 'retired', name = 'the comeback'")
    champions.promote(running, model_id)
    assert "the comeback</b> is in service" in path.read_text(encoding="utf-8")


def test_with_no_labels_it_claims_only_an_expectation(make_workspace, trained):
    workspace = make_workspace(SETTINGS, copy_of=trained)
    assert "run fraud nightly" in Page(workspace).text
    score(workspace, rows_of(HISTORY, HISTORY).drop("fraud"))
    text = Page(workspace).text
    assert "are expected to save" in text and "were worth" not in text


def test_nothing_is_claimed_for_days_older_than_the_history(make_workspace, trained):
    workspace = make_workspace(SETTINGS, copy_of=trained)
    older = rows_of(HISTORY, HISTORY).with_columns(pl.col("time") - timedelta(HISTORY + 1))
    score(workspace, older)
    text = Page(workspace).text
    assert "No savings can be claimed" in text and f"{len(older):,} transactions scored in" in text
    assert sql(workspace, "SELECT count(*) > 0 FROM fraud.alerts") == [(True,)]
    assert sql(workspace, "SELECT expected_savings, cost FROM fraud.savings_total") == [(0, 0)]
    assert sql(workspace, "SELECT expected_loss_caught FROM fraud.monitored_days") == [(0,)]


def test_the_headline_names_the_recovery_rate_of_its_own_days(running):
    rated = "UPDATE fraud.scorings SET recovery_rate = 0.615 WHERE business_day <= %s"
    sql(running, rated, day(FIRST_WEEK - 1 - 3))
    assert "assume a recovery rate of 61.5%" in Page(running).text


def test_with_no_model_it_says_to_train(workspace):
    assert "No transactions have been scored yet" in Page(workspace).text
    load(workspace, rows_of(0, 0))
    assert "Run fraud train, then fraud score" in Page(workspace).text


def test_the_figures_are_of_one_moment(running, monkeypatch):
    before, read = Page(running).figures, Transaction.execute

    def meanwhile(tx, name, /, **parameters):
        if name == "report.weeks":
            sql(running, "SELECT fraud.resolve_alert(alert_id, 'genuine') FROM fraud.review_queue")
        return read(tx, name, **parameters)

    monkeypatch.setattr(Transaction, "execute", meanwhile)
    assert Page(running).figures == before != Page(running).figures


def test_a_private_page_stays_private(workspace):
    write_report(workspace).chmod(0o600)
    assert write_report(workspace).stat().st_mode & 0o777 == 0o600


def test_users_text_stays_text(running):
    rows = rows_of(FIRST_WEEK, FIRST_WEEK)
    score(running, rows.with_columns(merchant=pl.lit(SCRIPT), amount=pl.col("amount") * 2))
    load(running, rows_of(FIRST_WEEK + 1, FIRST_WEEK + 1), '"><img src=x>.parquet')
    sql(running, "UPDATE fraud.alerts SET reasons = %s", f"column {SCRIPT} is busy")
    page = Page(running)
    assert f"column {SCRIPT} is busy" in page.text and '"><img src=x>.parquet' in page.text
    assert not page.tags & {"script", "img"}


def test_the_command_writes_where_it_is_told(running, tmp_path):
    path = tmp_path / "for the board.html"
    assert fraud(running, "report", "-o", path).stdout.strip() == str(path)
    assert "Savings by day" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["pipe", "nowhere/report.html"])
def test_only_an_ordinary_file_is_replaced(workspace, name):
    os.mkfifo(workspace.root / "pipe")
    with pytest.raises(FraudError, match="ordinary file"):
        write_report(workspace, workspace.root / name)


def test_the_nights_monitoring_loads_no_heavy_library():
    jobs = "from fraud_core.jobs.monitoring import drift_meter, monitor, notify, report"
    modules = subprocess.check_output(
        [sys.executable, "-c", f"{jobs}; import sys; print(*sys.modules)"], text=True
    )
    assert not {"matplotlib", "pandas", "scipy", "sklearn", "xgboost"} & set(modules.split())
