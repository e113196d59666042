"""An authorisation is captured at another amount, reversed or refunded."""

import polars as pl
import pytest

from fraud_core.errors import Refused
from fraud_core.jobs.admin.erase import erase_card
from fraud_core.jobs.loading.retraction import retract
from fraud_core.store import bulk
from tests.conftest import sql
from tests.jobs.traffic import chargebacks, ingest, label, rows_of
from tests.review.desk import (
    Row,
    configure,
    deliver,
    report,
    resolve,
    savings,
    score,
    statuses,
)

LOG = """
[columns]
id = "id"
time = "time"
amount = "amount"
card = "card"
event = "type"
original_id = "original"
"""


def log(*lines):
    """Each line is: id, minute, amount, type, original. All are of one card."""
    rows = (line.split(",") for line in lines)
    body = (f"{id},2018-01-01 12:{at},{amount},c,{kind},{to}" for id, at, amount, kind, to in rows)
    return "\n".join(["id,time,amount,card,type,original", *body, ""])


def amounts(workspace):
    return dict(sql(workspace, "SELECT transaction_id, amount::float FROM fraud.transactions"))


def left_to_lose(workspace):
    latest = """
        SELECT DISTINCT ON (transaction_id) transaction_id,
            CASE WHEN is_cancelled THEN 0 ELSE amount - refunded END::float
        FROM fraud.payment_versions ORDER BY transaction_id, step DESC
    """
    return dict(sql(workspace, latest))


def tally(batch):
    return batch.rows_stored, batch.rows_duplicate, batch.rows_rejected


def test_a_new_amount_amends_and_an_old_version_or_another_card_does_not(workspace):
    others = [Row(f"other {n}") for n in range(3)]
    score(workspace, 1, Row("tip", 100), Row("card", 50), *others)
    again = deliver(workspace, 1, [Row("tip", 118), Row("card", 60, card="B"), *others])
    assert tally(again) == (1, 3, 1)
    assert tally(deliver(workspace, 1, [Row("tip", 100), Row("tip", 118)])) == (0, 2, 0)
    assert (amounts(workspace)["tip"], amounts(workspace)["card"]) == (118, 50)
    queue = "SELECT amount, expected_saving FROM fraud.review_queue WHERE transaction_id = 'tip'"
    assert sql(workspace, queue) == [(118, 54)]
    report(workspace, "tip")
    assert savings(workspace).loss_caught == 118


def test_a_raised_amount_is_decided_again_and_a_lowered_alert_stays(workspace):
    workspace = configure(workspace, "[review]\nexpire_days = 2\n")
    score(workspace, 1, Row("fuel", 1), Row("retried", approved=False), Row("hotel", 400))
    score(workspace, 2, Row("quiet", probability=0))
    deliver(workspace, 1, [Row("fuel", 90), Row("retried"), Row("hotel", 6)])
    score(workspace, 3, Row("quiet too", probability=0))
    assert statuses(workspace) == {"fuel": "open", "retried": "open", "hotel": "expired"}
    stated = savings(workspace)
    assert (stated.transactions, stated.alerts, stated.expected_savings) == (3, 3, 40 + 45 - 2)
    assert stated.cost_of_all_alerts == 3 * 5


def test_a_payment_reversed_at_once_is_never_alerted_and_loses_nothing(workspace):
    paid = [Row("same id", 2500), Row("no id", 700, card="A"), Row("twin", 700, card="A")]
    undone = [Row("same id", -2500), Row("z", -700, card="A"), Row("void", status="voided")]
    score(workspace, 1, *paid, *undone)
    assert statuses(workspace) == {"no id": "open"}
    report(workspace, "same id", "twin", "void")
    assert (savings(workspace).loss_missed, savings(workspace).loss_caught) == (0, 0)


def test_a_reversal_before_the_review_cancels_the_loss_and_after_it_is_the_saving(workspace):
    workspace = configure(workspace, "[review]\ndaily_capacity = 3\n")
    score(workspace, 1, Row("before", 400), Row("after", 300), Row("part", 200), Row("next", 100))
    resolve(workspace, "after", "fraud")
    undone = [Row("before", 400, status="reversed"), Row("after", -300), Row("part", -150)]
    deliver(workspace, 2, undone)
    assert statuses(workspace) == {"before": "reversed", "after": "fraud"} | dict.fromkeys(
        ["part", "next"], "open"
    )
    resolve(workspace, "part", "fraud")
    report(workspace, "before")
    stated = savings(workspace)
    assert (stated.alerts, stated.loss_missed, stated.loss_confirmed) == (3, 0, 300 + 50)
    resolve(workspace, "after", "genuine")
    resolve(workspace, "after", "fraud")
    assert savings(workspace) == stated


def test_rows_that_point_to_a_payment_are_that_payment_and_its_refunds(make_workspace):
    workspace = make_workspace(LOG)
    ingest(
        workspace, log("a,00,50,auth,", "b,01,100,auth,", "c,02,30,auth,", "r0,03,9,refund,late")
    )
    later = log(
        "a2,10,55,capture,a",
        "b2,11,60,capture,b",
        "b3,12,40,capture,b",
        "c,13,30,capture,",
        "r1,14,20,refund,a",
        "r2,15,30,reversal,c",
        "late2,16,19,capture,late",
    )
    ingest(workspace, later)
    expected = {"a": 55, "b": 100, "c": 30, "late": 19, "r0": -9, "r1": -20, "r2": -30}
    assert amounts(workspace) == expected
    assert left_to_lose(workspace) == {"a": 35, "b": 100, "c": 0, "late": 10}
    assert tally(ingest(workspace, later + "late,2018-01-01 11:00,25,c,auth,\n")) == (0, 8, 0)

    label(workspace, chargebacks(["a2"]))
    assert sql(workspace, "SELECT transaction_id FROM fraud.labels") == [("a",)]
    retract(workspace, 2)
    assert amounts(workspace) == expected
    retract(workspace, 3)
    assert amounts(workspace) == {"a": 50, "b": 100, "c": 30, "r0": -9}


def test_authorisation_capture_and_refunds_under_one_id_are_one_purchase(make_workspace):
    workspace = make_workspace(LOG)
    rows = log("a,00,50,capture,", "a,00,50,auth,", "a,20,10,refund,", "a,21,10,refund,")
    assert tally(ingest(workspace, rows)) == (3, 1, 0)
    assert sorted(amounts(workspace).values()) == [-10, -10, 50]
    assert tally(ingest(workspace, rows + "\n")) == (0, 4, 0)
    assert left_to_lose(workspace) == {"a": 30}


@pytest.mark.parametrize(("factor", "size"), [(3, 10), (1.1, 30)])
def test_far_more_amendments_than_usual_refuse_the_file_until_they_are_usual(
    make_workspace, factor, size
):
    def day_of(letter, scale):
        return log(*(f"{letter}{n},{n:02},{(ord(letter) + n) * scale},," for n in range(size)))

    workspace = make_workspace(LOG)
    ingest(workspace, day_of("a", 1))
    with pytest.raises(Refused, match=r"far more than usual.*retract.*--accept"):
        ingest(workspace, day_of("a", factor))
    assert ingest(workspace, day_of("a", factor), accept=True).rows_stored == size
    ingest(workspace, day_of("b", 1))
    assert ingest(workspace, day_of("b", factor)).status == "loaded"


def test_erasing_a_card_reaches_its_amendments_and_repeated_rows(workspace):
    score(workspace, 1, Row("a", card="A"), Row("b", card="B"))
    deliver(workspace, 1, [Row("a", 120, card="A"), Row("b", card="A"), Row("c", 7)])
    erase_card(workspace, "A")
    assert sql(workspace, "SELECT * FROM fraud.amendments") == []
    ((changed,),) = sql(workspace, "SELECT changed FROM fraud.repeats")
    assert bulk.from_blob(changed).is_empty()


def test_a_later_stage_may_have_another_time_and_the_same_stage_may_not(workspace):
    def rows(status):
        return [Row(f"t{n}", 10 + n, status=status) for n in range(5)]

    deliver(workspace, 1, rows("pending"))
    assert tally(deliver(workspace, 3, rows("posted"))) == (0, 5, 0)
    with pytest.raises(Refused, match="conflict"):
        deliver(workspace, 2, rows("pending"))


def test_an_authorisation_after_its_capture_changes_nothing(make_workspace):
    workspace = make_workspace(LOG)
    ingest(workspace, log("a,30,55,capture,", "b,31,20,capture,"))
    assert tally(ingest(workspace, log("a,00,50,auth,", "b,01,20,auth,"))) == (0, 2, 0)
    assert amounts(workspace) == {"a": 55, "b": 20}


def test_a_refund_that_fails_cancels_nothing(workspace):
    score(workspace, 1, Row("a", 100))
    deliver(workspace, 2, [Row("a", -100, status="pending")])
    assert statuses(workspace) == {"a": "reversed"}
    for expected in [(1, 0, 0), (0, 1, 0)]:
        failed = [Row("a", -100, status="failed")]
        assert tally(deliver(workspace, 2, failed, has_labels=expected[1])) == expected
    assert statuses(workspace) == {"a": "open"} and left_to_lose(workspace)["a"] == 100


def test_a_payment_that_comes_after_its_refund_takes_the_refund_and_the_labels(make_workspace):
    workspace = make_workspace(LOG)
    ingest(workspace, log("a,30,20,refund,"))
    ingest(workspace, log("a,00,50,auth,"))
    label(workspace, chargebacks(["a"]))
    ((payment,),) = sql(workspace, "SELECT transaction_id FROM fraud.labels")
    assert amounts(workspace)[payment] == 50 and left_to_lose(workspace) == {payment: 30}


def test_one_tripled_day_in_an_export_of_many_is_refused(workspace):
    rows = rows_of(0, 13).rename({"approved": "status"})
    ingest(workspace, rows)
    factor = pl.when(pl.col("time") >= rows_of(13)["time"][0]).then(3).otherwise(1)
    with pytest.raises(Refused, match="most stored amounts of a day"):
        ingest(workspace, rows.with_columns(pl.col("amount") * factor))
