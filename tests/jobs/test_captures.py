"""What follows a capture, and what a capture follows."""

from tests.conftest import sql
from tests.jobs.traffic import chargebacks, ingest, label
from tests.review.desk import PROBABILITIES, run_night, statuses
from tests.review.test_payments import LOG, left_to_lose, log


def test_a_refund_or_an_early_chargeback_may_name_the_capture(make_workspace):
    workspace = make_workspace(LOG)
    label(workspace, chargebacks(["b2"]))
    ingest(workspace, log("a,00,50,auth,", "a2,01,50,capture,a", "ra,02,50,refund,a2"))
    ingest(workspace, log("b,03,70,auth,", "rb,09,30,refund,b2"))
    ingest(workspace, log("b2,04,70,capture,b"))
    assert left_to_lose(workspace) == {"a": 0, "b": 40}
    assert sql(workspace, "SELECT transaction_id, row_id > 0 FROM fraud.labels") == [("b", True)]


def test_what_is_captured_after_a_reversal_can_be_lost(make_workspace):
    workspace = make_workspace(LOG)
    PROBABILITIES[workspace.external_url, "fuel"] = 0.5
    hotel = ["hotel,00,100,auth,", "h1,01,20,reversal,hotel", "h2,02,80,capture,hotel"]
    voided = ["void,03,60,auth,", "v1,04,60,capture,void", "v2,05,60,reversal,void"]
    refunded = ["shop,06,90,auth,", "s1,07,10,refund,shop", "s2,08,95,capture,shop"]
    rest = ["part,06,90,auth,", "p1,07,60,capture,part", "p2,08,30,reversal,part"]
    fuel = ["fuel,09,150,auth,", "f1,10,150,reversal,fuel"]
    ingest(workspace, log(*hotel, *voided, *refunded, *rest, *fuel))
    run_night(workspace)
    assert statuses(workspace) == {}
    ingest(workspace, log("f2,11,45,capture,fuel"))
    run_night(workspace)
    assert left_to_lose(workspace) == {"hotel": 80, "void": 0, "shop": 85, "part": 60, "fuel": 45}
    assert statuses(workspace) == {"fuel": "open"}
