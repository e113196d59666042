"""The report and the webhook are forwarded, so they name no person, card or account."""

import re

import polars as pl
import pytest

from fraud_core.jobs.monitoring import notify
from fraud_core.jobs.monitoring.report import write_report
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.monitoring.evidence import AsOf, FeatureDrift
from fraud_core.monitoring.model_checks import drift_checks
from fraud_core.ui.report.anonymity import reasons_without_values
from tests.conftest import sql
from tests.reports.nights import HISTORY, SETTINGS, load, rows_of, score
from tests.reports.traffic import day

NAMES = r"customer-|account-|C\d{5}"


def personal(rows):
    """Columns that say enough of fraud to lead the reasons and the charts."""
    return rows.with_columns(
        customer="customer-" + pl.col("merchant"), account="account-" + pl.col("category")
    )


def test_no_value_of_an_entity_or_a_category_is_forwarded(make_workspace, monkeypatch):
    settings = SETTINGS.replace('"merchant"', '"customer"').replace('"category"', '"account"')
    workspace = make_workspace(settings)
    load(workspace, personal(rows_of(0, HISTORY - 1)), history=True)
    train(workspace, TrainingOptions(model="logistic"))
    nights = personal(rows_of(HISTORY, HISTORY + 2))
    commonest = nights["account"].mode()[0]
    score(workspace, nights.with_columns(account=pl.lit(commonest)))

    # What reviewers and `fraud status` see does name them.
    top = str(sql(workspace, "SELECT reasons FROM fraud.review_queue LIMIT 5"))
    assert re.search(NAMES, top)
    assert commonest in " ".join(check.message for check in read_status(workspace).checks)
    assert "account-" in str(sql(workspace, "SELECT curves FROM fraud.model_profiles"))

    posts = []
    monkeypatch.setenv("FRAUD_WEBHOOK_URL", "set")
    monkeypatch.setattr(notify, "_send", lambda _, text, details: posts.append(text))
    notify.post_summary(workspace)
    for forwarded in (write_report(workspace).read_text(encoding="utf-8"), *posts):
        assert "one of its usual values" in forwarded
        assert re.findall(NAMES, forwarded) == []
    assert len(posts) == 1

    alerts = "SELECT reasons, customer, account FROM fraud.alerts JOIN fraud.transactions USING (transaction_id)"  # noqa: E501
    for reasons, customer, account in sql(workspace, alerts):
        values = {"customer": customer, "account": account}
        assert re.findall(NAMES, reasons_without_values(reasons, values)) == []


@pytest.mark.parametrize(
    ("reasons", "values", "shown"),
    [
        (
            "user 1 had 1 known fraud in the last 14 days; amount is 1.00",
            {"user": "1"},
            "this user had 1 known fraud in the last 14 days; amount is 1.00",
        ),
        (
            "this is the card's first time with payee A; B (x+; payee is A; B (x+",
            {"payee": "A; B (x+"},
            "this is the card's first time with this payee; payee stands out",
        ),
        (
            "account is 1.23457e+07; branch is 40213",
            {"account": 12345678, "branch": 40213.0},
            "account stands out; branch stands out",
        ),
        ("shop user 7 Lane is busy", {"user": "7", "shop": "user 7 Lane"}, "this shop is busy"),
    ],
)
def test_only_the_values_leave_the_reasons(reasons, values, shown):
    assert reasons_without_values(reasons, values) == shown


def test_a_number_that_drifts_may_be_an_account_too():
    shift = FeatureDrift("account", 2, "at least 40,213,877", 0.1, 0.5, day(0))
    check = drift_checks([shift], AsOf(day(1), 7, None))[0]
    for found in (check, check.given({(check.name, *check.subjects)})):
        assert "40,213,877" in found.message and "213" not in found.to_forward().message
