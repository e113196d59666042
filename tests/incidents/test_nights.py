"""Incidents through real files and nights."""

import polars as pl
import pytest

from fraud_core.jobs.admin.erase import erase_card
from fraud_core.jobs.loading.retraction import retract
from fraud_core.jobs.monitoring import notify
from fraud_core.jobs.monitoring.report import write_report
from fraud_core.jobs.monitoring.status import acknowledge, read_status
from fraud_core.jobs.night.incident_search import search_nights
from fraud_core.jobs.night.nightly import nightly
from fraud_core.jobs.night.retention import apply_retention
from fraud_core.store import incident_log
from tests.conftest import fraud, sql
from tests.jobs.traffic import (
    HISTORY_DAYS,
    SETTINGS,
    chargebacks,
    day,
    ingest,
    label,
    night,
    rows_of,
    train_quickly,
)
from tests.review import desk

FIRST = HISTORY_DAYS
CARDS = [f"C{number:05}" for number in range(1, 61)]
INCIDENTS = "SELECT incident_id, kind, value, business_day, first_day, last_day, cards"


def payments(number, cards, merchant, amount=1.0, approved=True):
    return pl.DataFrame({"card": cards}).select(
        id=f"{merchant}-{number}-" + pl.col("card"),
        time=pl.lit(f"{day(number)} 12:00").str.to_datetime(time_zone="UTC"),
        amount=pl.lit(amount),
        card="card",
        merchant=pl.lit(merchant),
        approved=approved,
    )


def deliver(workspace, number, *more):
    rows = pl.concat([rows_of(number).drop("fraud"), *more], how="diagonal_relaxed")
    return ingest(workspace, rows, accept=True)


def incidents(workspace):
    return [tuple(row) for row in sql(workspace, f"{INCIDENTS} FROM incidents ORDER BY 1")]


def states(workspace):
    return {c.name: c.state for c in read_status(workspace).checks if "incident" in c.name}


@pytest.fixture(scope="module")
def trained(make_workspace):
    workspace = make_workspace(SETTINGS)
    ingest(workspace, rows_of(0, FIRST - 1), history=True)
    train_quickly(workspace)
    return workspace


@pytest.fixture(scope="module")
def attacked(make_workspace, trained):
    workspace = make_workspace(SETTINGS, copy_of=trained)
    deliver(workspace, FIRST, payments(FIRST, CARDS[:40], "Tiny Shop"))
    nightly(workspace)
    return workspace


@pytest.fixture
def workspace(make_workspace, attacked):
    return make_workspace(SETTINGS, copy_of=attacked)


def test_an_attack_is_raised_once_and_grows(workspace):
    assert incidents(workspace) == [(1, "card_testing", "Tiny Shop", *[day(FIRST)] * 3, 40)]
    assert states(workspace) == {"incident_1": "attention"}
    ingest(workspace, payments(FIRST, CARDS[40:45], "Tiny Shop", amount=0.0), accept=True)
    night(workspace)
    assert states(workspace) == {"incident_1": "attention"}

    deliver(workspace, FIRST + 1, payments(FIRST + 1, CARDS[45:], "Tiny Shop", 80.0, False))
    night(workspace)
    grown = (1, "card_testing", "Tiny Shop", day(FIRST), day(FIRST), day(FIRST + 1), 60)
    assert incidents(workspace) == [grown]
    assert states(workspace) == {"incident_1": "notice"}
    assert sql(workspace, "SELECT count(*), sum(declines) FROM incident_cards") == [(60, 15)]


@pytest.mark.parametrize(("setting", "is_named"), [("", True), ("businesses = []", False)])
def test_only_a_business_is_named_in_what_is_forwarded(
    make_workspace, attacked, monkeypatch, setting, is_named
):
    workspace = make_workspace(f"{SETTINGS}[monitoring]\n{setting}", copy_of=attacked)
    posts = []
    monkeypatch.setenv("FRAUD_WEBHOOK_URL", "set")
    monkeypatch.setattr(notify, "_send", lambda _, text, details: posts.append(text))
    notify.post_summary(workspace)
    for forwarded in (write_report(workspace).read_text(encoding="utf-8"), posts[0]):
        assert forwarded.count("Card testing at") == 1
        assert ("Tiny Shop" in forwarded) == is_named
        assert CARDS[0] not in forwarded
    assert "Tiny Shop" in " ".join(check.message for check in read_status(workspace).checks)


def test_each_night_of_a_catch_up_knows_only_its_own_share(make_workspace, trained):
    workspace = make_workspace(SETTINGS, copy_of=trained)
    victims = [f"new-{number}" for number in range(60)]
    thefts = payments(FIRST + 1, victims[:30], "Elsewhere", 90.0)
    deliver(workspace, FIRST, payments(FIRST, victims, "Leaky Cafe", 20.0))
    deliver(workspace, FIRST + 1, thefts)
    deliver(workspace, FIRST + 2, payments(FIRST + 2, CARDS, "Tiny Shop"))
    deliver(workspace, FIRST + 3)
    deliver(workspace, FIRST + 4)
    reports = label(workspace, chargebacks(thefts["id"], day(FIRST + 3)), accept=True)
    night(workspace)
    testing = (1, "card_testing", "Tiny Shop", *[day(FIRST + 2)] * 3, 60)
    breach = (2, "common_point", "Leaky Cafe", day(FIRST + 3), day(FIRST), day(FIRST), 60)
    assert incidents(workspace) == [testing, breach]
    assert states(workspace) == {"incident_1": "attention", "incident_2": "attention"}
    others = "SELECT card_id FROM incident_cards WHERE incident_id = 2 AND NOT is_defrauded"
    assert {card for (card,) in sql(workspace, others)} == set(victims[30:])

    retract(workspace, reports.batch_id)
    assert incidents(workspace) == [testing]


def test_a_retraction_leaves_what_the_other_files_show(make_workspace, trained):
    def live(has_wrong_file):
        workspace = make_workspace(SETTINGS, copy_of=trained)
        deliver(workspace, FIRST)
        if has_wrong_file:
            wrong = ingest(workspace, payments(FIRST, CARDS, "Mistake"), accept=True)
        night(workspace)
        acknowledge(workspace)
        deliver(workspace, FIRST + 1)
        ingest(workspace, payments(FIRST, CARDS, "Late Shop"), accept=True)
        night(workspace)
        if has_wrong_file:
            assert len(incidents(workspace)) == 2
            retract(workspace, wrong.batch_id)
        return workspace

    retracted, clean = live(True), live(False)
    for query in ("TABLE incidents", "TABLE incident_cards ORDER BY card_id"):
        assert sql(retracted, query) == sql(clean, query) != []
    assert states(retracted) == {"incident_1": "attention"}


def test_an_erased_card_leaves_the_incident(workspace):
    erase_card(workspace, CARDS[0])
    assert sql(workspace, "SELECT card_id FROM sighted_cards ORDER BY 1") == [
        (card,) for card in CARDS[1:40]
    ]


def test_retention_takes_the_cards_and_then_the_place(make_workspace):
    brief = "final_days = 5\n[training]\ndays = 10\n[retention]\ndays = 401\n"
    workspace = desk.configure(make_workspace(), brief)
    probes = [desk.Row(f"probe {number}", 1, 0, merchant="tiny") for number in range(30)]
    for number in (1, 2, 800, 1190, 1200):
        rows = [desk.Row(f"fraud {number}", fraud=True), *probes * (number == 2)]
        desk.score(workspace, number, *rows, has_labels=True)
    with workspace.transaction() as tx:
        search_nights(tx, workspace.settings)
    assert sql(workspace, "SELECT value, cards FROM incidents") == [("tiny", 30)]
    apply_retention(workspace)
    assert sql(workspace, "SELECT value, cards FROM incidents") == [(None, 0)]


def test_with_no_model_and_no_labels_an_attack_opens_a_few_cases(make_workspace):
    workspace = make_workspace(SETTINGS.replace('label = "fraud"\n', ""))
    deliver(workspace, 0)
    deliver(workspace, 1, payments(1, CARDS, "Tiny Shop"))
    nightly(workspace)
    assert incidents(workspace) == [(1, "card_testing", "Tiny Shop", *[day(1)] * 3, 60)]
    cases = sql(workspace, "SELECT card_id, source FROM review_cases ORDER BY 1")
    assert cases == [(card, "incident") for card in CARDS[: incident_log.CARDS_TO_REVIEW]]


def test_the_commands(workspace):
    assert "Tiny Shop" in fraud(workspace, "incidents", "list").stdout
    assert CARDS[39] in fraud(workspace, "incidents", "show", 1).stdout
    assert "no incident 7" in fraud(workspace, "incidents", "show", 7, check=False).stderr
    assert "40 cards" in fraud(workspace, "incidents", "to-list", 1, "tested").stdout
    listed = sql(workspace, "SELECT value FROM list_entries ORDER BY 1")
    assert [card for (card,) in listed] == CARDS[:40]
