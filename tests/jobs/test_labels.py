import logging
from datetime import date

import polars as pl
import pytest

from fraud_core.errors import CannotTrain, Refused
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.history import History
from fraud_core.jobs.loading.chargebacks import load_labels
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining.training_set import training_set
from fraud_core.store import labels
from tests.conftest import sql
from tests.jobs.traffic import (
    TRAFFIC,
    chargebacks,
    count,
    day,
    ingest,
    label,
    rows_of,
    save,
    train_quickly,
)


def known_frauds(workspace, night=date.max):
    with workspace.transaction() as tx:
        stored = History(FeatureSpec.of(workspace.settings)).read_labels(tx, day(0), day(30))
    ids = dict(sql(workspace, "SELECT row_id, transaction_id FROM fraud.transactions"))
    return {ids[row_id] for row_id in stored.known(night).frauds}


def counted_files(workspace):
    with workspace.transaction() as tx:
        return len(labels.files(tx))


@pytest.fixture
def one(workspace):
    """The id of a stored transaction that has no label."""
    ingest(workspace, rows_of(0).drop("fraud"), history=True)
    return rows_of(0)["id"][0]


def test_the_latest_report_stands_in_whatever_order_they_arrive(workspace, one):
    label(workspace, chargebacks([one], on=day(20), is_fraud=False))
    label(workspace, chargebacks([one], on=day(10)))
    assert [one in known_frauds(workspace, day(n)) for n in (9, 10, 19, 20)] == [0, 1, 1, 0]


def test_repeats_add_nothing_and_an_old_file_undoes_no_reversal(workspace, one):
    label(workspace, chargebacks([one, one]))
    assert label(workspace, chargebacks([one])).rows_duplicate == 1
    label(workspace, chargebacks([one], is_fraud=False))
    label(workspace, chargebacks([one]))
    assert count(workspace, "labels") == 2 and known_frauds(workspace) == set()


def test_a_label_column_is_known_after_the_delay_and_yields_to_a_reversal(workspace):
    ingest(workspace, rows_of(0), history=True)
    frauds = set(rows_of(0).filter("fraud")["id"])
    assert known_frauds(workspace, day(1)) == set() != frauds == known_frauds(workspace, day(2))
    label(workspace, chargebacks([frauds.pop()], is_fraud=False))
    assert known_frauds(workspace) == frauds


def test_a_label_that_arrives_after_a_night_is_not_known_to_it(trained):
    ingest(trained, rows_of(14))
    score_pending(trained)
    old = rows_of(3).filter(~pl.col("fraud"))["id"][0]
    label(trained, chargebacks([old], on=day(5)))
    assert old not in known_frauds(trained, day(14)) and old in known_frauds(trained, day(15))
    frauds = [training_set(trained, as_of).provenance.frauds for as_of in (day(14), None)]
    assert frauds[1] == frauds[0] + 1


def test_early_labels_wait_for_their_transactions(workspace, one, caplog):
    early = rows_of(1)["id"][0]
    with caplog.at_level(logging.INFO):
        label(workspace, chargebacks([one, early], on=day(9)))
    assert "1 of 2 labels match a stored transaction; half came within 9 days" in caplog.text
    ingest(workspace, rows_of(1).drop("fraud"))
    assert known_frauds(workspace) == {one, early}


def test_few_matches_are_an_error_and_cover_nothing_until_they_match(workspace, one):
    later = rows_of(1)["id"][:10]
    with pytest.raises(Refused, match=r"0 of 10 labels match.*key column"):
        label(workspace, chargebacks(later))
    assert counted_files(workspace) == 0
    ingest(workspace, rows_of(1).drop("fraud"))
    assert counted_files(workspace) == 1 and known_frauds(workspace) == set(later)


def test_a_date_that_would_never_come_is_rejected_and_one_that_will_is_noted(
    workspace, one, caplog
):
    dates = [(one, day(500)), (one, day(0).replace(year=2052)), ("early", date(2099, 1, 1))]
    with caplog.at_level(logging.INFO):
        batch = label(workspace, pl.concat(chargebacks([id], on) for id, on in dates))
    assert (batch.rows_stored, batch.rows_rejected) == (1, 2)
    assert "line 3: its date is in the future" in caplog.text
    assert f"1 labels are dated after the last stored day, up to {day(500)}" in caplog.text


def test_in_old_data_a_mistyped_year_need_not_be_in_the_future(workspace):
    rows = rows_of(0).drop("fraud").with_columns(pl.col("time").dt.offset_by("-7y"))
    ingest(workspace, rows, history=True)
    with pytest.raises(Refused, match="over two years after its transaction"):
        label(workspace, chargebacks(rows["id"][:1], on=date(2021, 1, 20)))


def test_dropped_reports_do_not_pass_for_genuine_unless_accepted(workspace, one):
    dates = pl.Series([str(day(1))] * 17 + ["soon"] * 3)
    reports = chargebacks(rows_of(0)["id"][:20], on=dates)
    with pytest.raises(Refused, match=r"3 of 20 rows are bad.*--accept"):
        label(workspace, reports)
    assert counted_files(workspace) == 0
    assert label(workspace, reports, accept=True).rows_stored == 17


def test_a_chargeback_file_alone_is_enough_to_train_on_the_first_day(workspace):
    ingest(workspace, rows_of(0, 13).drop("fraud"), history=True)
    with pytest.raises(CannotTrain, match=r"No labels cover.*fraud labels"):
        train_quickly(workspace)
    label(workspace, TRAFFIC.between(day(0), day(13)).chargebacks)
    train_quickly(workspace)
    assert count(workspace, "models WHERE status = 'champion'") == 1


def test_a_label_feed_that_stops_does_not_teach_that_fraud_stopped(trained):
    ingest(trained, rows_of(14, 19).drop("fraud"))
    score_pending(trained)
    assert training_set(trained).provenance.last_day == day(13)
    label(trained, TRAFFIC.between(day(14), day(19)).chargebacks)
    data = training_set(trained).provenance
    assert data.last_day == day(19 - data.maturity_days)


def test_a_label_file_does_not_vouch_for_history_loaded_after_it(workspace):
    ingest(workspace, rows_of(0, 9).drop("fraud"), history=True)
    label(workspace, TRAFFIC.between(day(0), day(9)).chargebacks)
    ingest(workspace, rows_of(10, 19).drop("fraud"), history=True)
    assert training_set(workspace).provenance.last_day <= day(7)


def test_chargebacks_loaded_before_their_history_cover_it(workspace):
    label(workspace, TRAFFIC.between(day(0), day(13)).chargebacks)
    ingest(workspace, rows_of(0, 13).drop("fraud"), history=True)
    assert training_set(workspace).provenance.last_day >= day(9)


def test_a_label_column_that_comes_later_covers_its_rows_from_then_on(trained):
    ingest(trained, rows_of(14, 19).drop("fraud"))
    score_pending(trained)
    ingest(trained, rows_of(14, 19))
    assert training_set(trained, day(19)).provenance.last_day == day(13)
    assert training_set(trained).provenance.last_day == day(17)
    assert count(trained, "savings_reports WHERE is_covered") == 6


def test_a_chargeback_dated_before_the_verdict_takes_back_the_confirmed_saving(trained):
    ingest(trained, rows_of(14, 16).drop("fraud"))
    score_pending(trained)
    resolved = "SELECT transaction_id, fraud.resolve_alert(alert_id, 'fraud') FROM fraud.alerts"
    (first, _), (second, _) = sql(trained, f"{resolved} WHERE business_day = %s LIMIT 2", day(14))
    label(trained, pl.concat([chargebacks([first], day(15)), chargebacks([second], day(30))]))
    assert sql(trained, "SELECT frauds_confirmed FROM fraud.savings_total") == [(1,)]


def test_empty_label_files_named_by_a_long_number_each_count(workspace):
    ingest(workspace, rows_of(0))
    names = ("cb_1767225600000.csv", "cb_1767312000000.csv")
    first, second = (load_labels(workspace, save(workspace, "transaction_id\n", n)) for n in names)
    assert first.batch_id != second.batch_id


def test_a_date_before_the_transaction_makes_nothing_known_early_and_covers_nothing(workspace):
    ingest(workspace, rows_of(0, 19).drop("fraud"), history=True)
    mistyped = rows_of(5).filter(~pl.col("fraud"))["id"][0]
    late_start = TRAFFIC.between(day(12), day(19)).chargebacks.select(
        "transaction_id", "reported_at"
    )
    stray = late_start[:1].with_columns(
        pl.col("reported_at").dt.offset_by("-1y"), transaction_id=pl.lit(mistyped)
    )
    label(workspace, pl.concat([stray, late_start]))
    assert [mistyped in known_frauds(workspace, day(n)) for n in (6, 7)] == [False, True]
    assert sql(workspace, "SELECT min(business_day) FROM fraud.days WHERE is_covered") == [
        (day(12),)
    ]


def test_a_cumulative_export_is_not_doubted_again_for_its_old_disputes(workspace, one):
    old = [f"before the history {n}" for n in range(20)]
    label(workspace, chargebacks(old), accept=True)
    for _ in range(2):
        assert label(workspace, chargebacks([*old, one])).status == "loaded"
    with pytest.raises(Refused, match="key column"):
        label(workspace, chargebacks([*old, one, "unknown"]))
