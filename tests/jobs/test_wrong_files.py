"""One ordinary mistake upstream gives no wrong money."""

import logging
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from fraud_core.errors import Refused
from fraud_core.intake.plausibility import unusual_fraud_rate
from fraud_core.jobs.loading.chargebacks import Stated, load_labels
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.jobs.night.retention import apply_retention
from fraud_core.jobs.retraining.training_set import training_set
from tests.conftest import fraud, sql
from tests.jobs.traffic import (
    SETTINGS,
    TRAFFIC,
    chargebacks,
    count,
    day,
    ingest,
    label,
    night,
    rows_of,
    save,
    scores,
    train_quickly,
)
from tests.review.desk import run_night


def unlabelled(first, last=None):
    return rows_of(first, last).drop("fraud")


def reported(first, last):
    return TRAFFIC.between(day(first), day(last)).chargebacks


def learned_days(workspace):
    provenance = training_set(workspace).provenance
    return (provenance.first_day - day(0)).days, (provenance.last_day - day(0)).days


def finding(workspace, name):
    return next(check for check in read_status(workspace).checks if check.name == name)


def alerts(workspace):
    return {id for (id,) in sql(workspace, "SELECT transaction_id FROM fraud.alerts")}


@pytest.fixture(scope="module")
def history(make_workspace):
    workspace = make_workspace(SETTINGS.replace("delay_days = 2", "delay_days = 3"))
    ingest(workspace, unlabelled(0, 19), history=True)
    return lambda: make_workspace(workspace.config.read_text(), copy_of=workspace)


@pytest.mark.parametrize(
    ("first", "last", "days"), [(0, 19, (0, 16)), (0, 11, (0, 8)), (8, 19, (8, 16))]
)
def test_days_that_the_chargebacks_do_not_reach_are_not_trained_on(
    history, caplog, first, last, days
):
    workspace = history()
    label(workspace, reported(first, last))
    with caplog.at_level(logging.WARNING):
        assert learned_days(workspace) == days
    assert ("Labels don't cover 8 mature" in caplog.text) == (days != (0, 16))


def test_a_person_can_say_what_an_export_covers(history):
    workspace = history()
    path = save(workspace, reported(0, 11))
    load_labels(workspace, path)
    load_labels(workspace, path, stated=Stated(last=day(15)))
    assert learned_days(workspace) == (0, 12)


@pytest.mark.parametrize("columns", [["transaction_id"], ["transaction_id", "reported_at"]])
def test_one_file_sent_again_under_new_names_covers_nothing_new(workspace, columns):
    export = reported(0, 11).select(columns)
    ingest(workspace, unlabelled(0, 11), history=True)
    label(workspace, export)
    before = learned_days(workspace)
    ingest(workspace, unlabelled(12, 19), history=True)
    label(workspace, export)
    label(workspace, export.reverse())
    assert learned_days(workspace) == before


def test_a_label_column_of_zeros_is_not_taken_for_the_truth(trained):
    night(trained, rows_of(14, 19).with_columns(fraud=False))
    assert learned_days(trained)[1] == 13
    assert count(trained, "savings_reports WHERE is_covered") == 0
    assert "no fraud at all" in finding(trained, "labels").message
    ingest(trained, rows_of(14, 19))
    assert learned_days(trained)[1] == 17


def test_older_history_and_its_chargebacks_can_come_after_a_night(make_workspace):
    def load_older(workspace, *options):
        ingest(workspace, unlabelled(0, 7), history=True)
        older = TRAFFIC.chargebacks.filter(
            pl.col("transaction_id").is_in(rows_of(0, 7)["id"].implode())
        )
        fraud(workspace, "labels", *options, save(workspace, older))

    first, later = make_workspace(SETTINGS), make_workspace(SETTINGS)
    load_older(first, "--history")
    for workspace in (first, later):
        ingest(workspace, rows_of(8, 17), history=True)
        train_quickly(workspace)
        night(workspace, rows_of(18))
    load_older(later)  # the mistake, which loading it again mends
    load_older(later, "--history")
    expected, found = training_set(first), training_set(later)
    assert found.features.equals(expected.features) and found.provenance.first_day == day(0)
    assert [f.train_is_fraud.tolist() for f in found.folds] == [
        f.train_is_fraud.tolist() for f in expected.folds
    ]


@pytest.mark.parametrize("days_ahead", [17, 365])
def test_one_jump_expires_finalises_removes_and_hides_nothing(make_trained, days_ahead):
    brief = (
        "final_days = 5\n[review]\nexpire_days = 3\n[training]\ndays = 2\n[retention]\ndays = 20"
    )
    workspace = make_trained(SETTINGS + brief)
    night(workspace, rows_of(14))
    stored, queued = count(workspace, "transactions"), count(workspace, "review_queue")
    night(
        workspace,
        rows_of(15)[:2].with_columns(
            pl.col("time") + timedelta(days_ahead - 1), id=pl.lit("x") + pl.col("id")
        ),
    )
    apply_retention(workspace)
    assert sql(workspace, "SELECT last_night, fraud.last_day() FROM fraud.clock") == [
        (day(14), day(14))
    ]
    assert (
        count(workspace, "transactions")
        == stored + 2
        == len(rows_of(0, 13)) + len(scores(workspace))
    )
    assert count(workspace, "review_queue") >= queued > 0
    assert count(workspace, "savings_reports WHERE is_final") == 0
    assert "the clock stays" in finding(workspace, "missing_days").message

    label(workspace, chargebacks(rows_of(14)["id"][:1], on=day(15)))
    night(workspace, rows_of(15))
    assert sql(workspace, "SELECT first_night FROM fraud.labels WHERE source = 'file'") == [
        (day(15),)
    ]
    assert finding(workspace, "missing_days").state == "ok"


def test_no_row_is_dated_after_today(workspace):
    ahead = pl.lit(datetime.now(UTC) + timedelta(2))
    with pytest.raises(Refused, match="in the future"):
        ingest(workspace, rows_of(0).with_columns(time=ahead), accept=True)
    batch = ingest(workspace, pl.concat([rows_of(0), rows_of(1)[:1].with_columns(time=ahead)]))
    assert (batch.rows_stored, batch.rows_rejected) == (len(rows_of(0)), 1)


def test_a_day_sent_again_under_other_ids_is_refused_by_the_first_files_name(workspace):
    fraud(workspace, "ingest", save(workspace, rows_of(0), "monday.csv"))
    again = rows_of(0).with_columns(pl.col("id").str.strip_chars_start("T0"))
    with pytest.raises(Refused, match=r"those of monday\.csv under other ids.*retract 1"):
        ingest(workspace, again)
    assert count(workspace, "transactions") == len(rows_of(0))


def test_accept_names_what_it_waives_and_fails_where_no_row_can_load(workspace):
    ingest(workspace, rows_of(0))
    again = save(workspace, rows_of(0).with_columns(id=pl.lit("x") + pl.col("id")))
    assert "Waived: " in (said := fraud(workspace, "ingest", "--accept", again).stderr)
    assert "under other ids" in said
    moved = save(workspace, rows_of(0).with_columns(pl.col("time") + timedelta(1)))
    done = fraud(workspace, "ingest", "--accept", moved, check=False)
    assert done.returncode == 1 and "fraud batches retract" in done.stderr


def test_labels_far_from_the_usual_are_refused_unless_accepted(history):
    workspace = history()
    every_id = chargebacks(rows_of(12)["id"])
    with pytest.raises(Refused, match=r"100\.0% of them"):
        label(workspace, every_id)
    label(workspace, reported(0, 19))
    with pytest.raises(Refused, match=r"is usual.*--accept"):
        label(workspace, chargebacks(rows_of(3, 12)["id"].sample(fraction=0.2, seed=0)))
    with pytest.raises(Refused, match=r"reported frauds genuine.*--accept"):
        label(workspace, reported(0, 19).with_columns(is_fraud=False))
    assert count(workspace, "labels") == len(reported(0, 19))
    assert label(workspace, every_id, accept=True).status == "accepted"


def test_a_dispute_that_is_opened_won_and_lost_under_one_date_is_fraud(workspace):
    ingest(workspace, unlabelled(0))
    won, lost = rows_of(0)["id"][:2]
    for words in ([True, True], [False, False], [False, True]):
        label(workspace, chargebacks([won, lost], on=day(1), is_fraud=pl.Series(words)))
    standing = "SELECT transaction_id, is_fraud FROM fraud.ranked_labels WHERE rank = 1"
    assert dict(sql(workspace, standing)) == {won: False, lost: True}


def test_a_day_in_pieces_raises_all_the_alerts_of_the_whole_day(make_trained):
    whole, in_six, cut = (make_trained() for _ in range(3))
    for number in (14, 15):
        night(whole, rows_of(number))
    rows = rows_of(14, 15).sort("time")
    for piece in rows_of(14).sort("time").iter_slices(len(rows_of(14)) // 6 + 1):
        night(in_six, piece)
    night(in_six, rows_of(15))
    for _, piece in rows.group_by(
        (pl.col("time") + timedelta(hours=10)).dt.date(), maintain_order=True
    ):
        night(cut, piece)

    for workspace in (in_six, cut):
        assert alerts(workspace) >= alerts(whole) != set()
        unalerted = scores(workspace).keys() - alerts(workspace)
        assert {id: scores(workspace)[id] for id in unalerted}.items() <= scores(whole).items()
        totals = "SELECT sum(transactions), sum(alertable) AS alertable FROM fraud.scorings"
        assert sql(workspace, totals) == sql(whole, totals)


def test_a_column_named_later_is_filled_in_when_the_history_comes_again(make_workspace, workspace):
    ingest(workspace, rows_of(0, 9), history=True)
    more = SETTINGS.replace("entities", 'categorical = ["country"]\nentities')
    workspace = make_workspace(more, copy_of=workspace)
    for rows in (rows_of(0, 9)[::2], rows_of(0, 9)):
        assert ingest(workspace, rows, history=True).rows_duplicate == len(rows)
    stored = sql(workspace, "SELECT transaction_id, country FROM fraud.transactions ORDER BY 1")
    assert stored == rows_of(0, 9).select("id", "country").rows()
    assert training_set(workspace).features["country"].null_count() == 0


def test_equal_prices_on_one_date_are_no_repeat_unless_as_many_come_again(make_workspace):
    def sales(prefix, size):
        rows = (f"{prefix}{n},2025-01-06,{n % 6 + 4.99}" for n in range(size))
        return "\n".join(["id,time,amount", *rows, ""])

    workspace = make_workspace('[columns]\nid = "id"\ntime = "time"\namount = "amount"')
    ingest(workspace, sales("early", 200))
    assert ingest(workspace, sales("late", 10)).rows_stored == 10
    with pytest.raises(Refused, match="under other ids"):
        ingest(workspace, sales("EARLY", 200))


def test_a_small_merchants_days_with_a_fraud_are_no_unusual_rate():
    days = pl.DataFrame({"business_day": [day(20 * n) for n in range(50)]})
    assert not unusual_fraud_rate(days.with_columns(transactions=10, frauds=1), usual_rate=0.005)
    assert unusual_fraud_rate(days.with_columns(transactions=10, frauds=2), usual_rate=0.005)


def test_older_days_that_came_without_history_can_still_be_made_history(make_workspace):
    right, mistaken = make_workspace(SETTINGS), make_workspace(SETTINGS)
    for workspace in (right, mistaken):
        ingest(workspace, rows_of(8), history=True)
        ingest(workspace, rows_of(9))
        run_night(workspace)
        if workspace is mistaken:
            ingest(workspace, rows_of(0, 7))
        ingest(workspace, rows_of(0, 7), history=True)
    for table in ("transactions", "parts", "labels", "batches"):
        query = f"SELECT first_night, count(*) FROM fraud.{table} GROUP BY 1 ORDER BY 1"
        assert sql(mistaken, query) == sql(right, query), table
