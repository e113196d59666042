"""Each page, filled by a real model's night, passes axe's checks and fits its screen."""

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe

from fraud_core.jobs.desk.list_editing import add_to_list
from fraud_core.jobs.desk.rule_editing import add_rule
from fraud_core.jobs.night.nightly import nightly
from fraud_core.ui.console.app import create_app
from tests.conftest import sql
from tests.console.browsing import LAPTOP, PHONE, click, sign_in
from tests.console.visitor import Visitor
from tests.jobs.traffic import HISTORY_DAYS, SETTINGS, ingest, rows_of, train_quickly


@pytest.fixture(scope="module")
def morning(make_workspace):
    workspace = make_workspace(f'{SETTINGS}\n[costs]\nper = "card"\n')
    ingest(workspace, rows_of(0, HISTORY_DAYS - 1), history=True)
    train_quickly(workspace)
    rows = rows_of(HISTORY_DAYS).drop("fraud")
    add_to_list(workspace, "breach", rows["card"][:2].to_list())
    add_rule(workspace, "breached", "alert", "card_id IN @breach", note="From the scheme")
    probes = rows.unique("card", maintain_order=True)[:40].with_columns(
        id="probe" + pl.col("id"), amount=1.0, merchant=pl.lit("Tiny Shop")
    )
    ingest(workspace, pl.concat([rows, probes]), accept=True)
    nightly(workspace)
    return workspace


@pytest.mark.parametrize(("size", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_every_page_is_accessible_and_fits(open_console, new_login, morning, size, scheme):
    best = "SELECT * FROM fraud.review_queue WHERE source = 'model' AND reason_sizes <> '{}'"
    alert, other = sql(morning, best)[0], sql(morning, best)[-1]
    decide = "SELECT resolve_alert(%s, 'fraud', 'A note'), block_card(%s, 'Stolen')"
    sql(morning, decide, other.alert_id, other.card_id)
    page, found = open_console(color_scheme=scheme), {}
    page.set_viewport_size(size)

    def check():
        violations = Axe().run(page).response["violations"]
        faults = [(each["id"], each["nodes"][0]["html"]) for each in violations]
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            faults.append("wider than the screen")
        if faults:
            found[page.url] = faults

    check()
    sign_in(page, new_login(is_lead=True))
    for path in (
        *("/", "/?list=held", f"/cases/{alert.case_id}", f"/cards?id={other.card_id}"),
        *("/incidents", "/incidents/1", "/report", "/lists", "/lists/breach", "/blocked", "/team"),
        f"/explain?transaction={alert.transaction_id}",
    ):
        assert page.goto(path, wait_until="networkidle").status == 200, path
        check()
    assert "Worked out again from what that night knew, it is the same" in page.inner_text("main")

    page.goto("/rules")
    page.get_by_label("Condition").fill("amount > 300")
    click(page, "Test it")
    assert "What it would have changed" in page.inner_text("main")
    check()
    assert not found


def test_a_leads_buttons_do_what_they_say(morning, new_login):
    lead = Visitor(create_app(morning), new_login(is_lead=True))
    [(card,)] = sql(morning, "SELECT max(card_id) FROM fraud.incident_cards")
    listed = "SELECT count(*) FROM fraud.list_entries WHERE list = 'probed'"
    lead.post("/incidents/1/list", name="probed")
    [(cards,)] = sql(morning, "SELECT cards FROM fraud.incidents")
    assert sql(morning, listed) == [(cards,)]
    lead.post("/lists", name="probed", values=card, remove="")
    assert sql(morning, listed) == [(cards - 1,)]

    add_rule(morning, "probed", "watch", "card_id IN @probed")
    assert "Remove the rules that use" in lead.post("/lists/probed/remove").text
    lead.post("/rules/remove", name="probed")
    lead.post("/lists/probed/remove")
    assert sql(morning, listed) == [(0,)]

    sql(morning, "SELECT block_card(%s)", card)
    lead.post("/blocked/lift", card_id=card)
    assert (card,) not in sql(morning, "SELECT card_id FROM fraud.blocked_cards")
