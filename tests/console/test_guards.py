"""Requests as the application gets them, with no browser or socket between."""

import logging
import re
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from fraud_core.jobs.admin.reviewers import add_reviewer, remove_reviewer
from fraud_core.local import postgres
from fraud_core.settings.web import Console
from fraud_core.store import casework
from fraud_core.store.database import Transaction
from fraud_core.ui.console.app import create_app
from tests.conftest import administer, sql
from tests.console.morning import CARD_NUMBER, case_of
from tests.console.visitor import Visitor


def with_console(workspace, **settings):
    changed = workspace.settings.model_copy(update={"console": Console(**settings)})
    return replace(workspace, settings=changed)


def test_no_page_is_open_to_a_stranger(morning):
    app = create_app(morning)
    stranger, asked = Visitor(app), 0
    for rule in app.url_map.iter_rules():
        if rule.endpoint not in ("static", "shared_style", "signing_in.sign_in"):
            path = re.sub("<.*?>", "1", rule.rule)
            ask = stranger.get if "GET" in rule.methods else stranger.post
            assert ask(path).status_code == 401, path
            asked += 1
    assert asked > 15


def test_a_reviewer_gets_no_page_for_leads(morning, new_login):
    login = new_login(is_lead=True)
    visitor = Visitor(create_app(morning), login)
    pages = ["/report", "/rules", "/lists", "/team", "/explain"]
    assert {visitor.get(path).status_code for path in pages} == {200}
    sql(morning, f"REVOKE EXECUTE ON FUNCTION fraud.add_to_list FROM {login.user}")
    assert visitor.post("/lists", name="mine", values="V").status_code == 403

    visitor = Visitor(create_app(morning), add_reviewer(morning, login.user, is_lead=False))
    assert {visitor.get(path).status_code for path in pages} == {403}
    assert "/rules" not in visitor.get("/").text


def test_a_form_from_elsewhere_does_nothing(morning, new_login):
    app, login = create_app(morning), new_login()
    visitor, other = Visitor(app, login), Visitor(app)
    for token in ("", other.token()):
        assert visitor.client.post("/next", data={"csrf_token": token}).status_code == 400
    foreign = app.test_client().post("/next", headers={"Sec-Fetch-Site": "cross-site"})
    assert foreign.status_code == 403 and "Set-Cookie" not in foreign.headers
    assert sql(morning, "SELECT 1 FROM fraud.alerts WHERE claimed_by IS NOT NULL") == []
    assert visitor.post("/next").status_code == 303


def test_it_answers_only_to_its_own_names(morning):
    def ask(workspace, host):
        return create_app(workspace).test_client().get("/sign-in", headers={"Host": host})

    public = with_console(morning, url="https://review.example.com")
    assert ask(morning, "review.example.com").status_code == 400
    assert ask(public, "other.example.com").status_code == 400
    cookie = ask(public, "review.example.com").headers["Set-Cookie"]
    assert all(part in cookie for part in ("Secure", "HttpOnly", "SameSite=Lax"))


def test_wrong_passwords_bring_a_pause_for_that_name(morning, new_login):
    visitor, login = Visitor(create_app(morning)), new_login()
    wrong = [visitor.sign_in(replace(login, password="wrong")).status_code for _ in range(6)]
    assert wrong == [401] * 5 + [429]
    assert visitor.sign_in(login).status_code == 429
    assert visitor.sign_in(new_login()).status_code == 303


def test_many_wrong_names_bring_a_pause_too(morning, new_login):
    visitor, login = Visitor(create_app(morning)), new_login()
    tries = [replace(login, user=f"nobody{n}", password="") for n in range(31)]
    assert [visitor.sign_in(each).status_code for each in tries] == [401] * 30 + [429]


@pytest.mark.parametrize("wanted", ["//example.com", "/\\example.com", "https://example.com"])
def test_signing_in_never_leads_to_another_site(morning, new_login, wanted):
    assert Visitor(create_app(morning)).sign_in(new_login(), wanted=wanted).location == "/"


def test_a_session_ends_when_idle_and_when_the_reviewer_is_removed(morning, new_login, monkeypatch):
    app, login = create_app(morning), new_login()
    idle, removed, now = Visitor(app, new_login()), Visitor(app, login), time.time()
    for minutes in (40, 80):
        monkeypatch.setattr(time, "time", lambda minutes=minutes: now + 60 * minutes)
        assert removed.get("/").status_code == 200
    assert "Your session has ended" in idle.get("/").text
    remove_reviewer(morning, login.user)
    assert "Your session has ended" in removed.get("/").text


def test_a_login_that_may_not_review_is_turned_away(morning, new_login, make_workspace):
    elsewhere = add_reviewer(make_workspace(), f"{new_login().user}.2")
    assert Visitor(create_app(morning)).sign_in(elsewhere).status_code == 401


def test_a_server_that_checks_no_password_lets_nobody_in(morning, new_login, tmp_path):
    url = postgres.ensure_running(tmp_path)
    try:
        (tmp_path / "postgres" / "pg_hba.conf").write_text("host all all 127.0.0.1/32 trust\n")
        administer(url, "SELECT pg_reload_conf(), pg_sleep(0.5)")
        anyone = replace(new_login(), user=urlsplit(url).username, password="anything")
        answer = Visitor(create_app(replace(morning, external_url=url))).sign_in(anyone)
        assert answer.status_code == 503 and "did not ask for a password" in answer.text
    finally:
        postgres.destroy(tmp_path)


def test_an_unforeseen_error_shows_and_logs_no_card_number(morning, new_login, monkeypatch, caplog):
    visitor = Visitor(create_app(morning), new_login())
    monkeypatch.setattr(casework, "locate", lambda tx, words: {}[CARD_NUMBER])
    monkeypatch.setattr(logging.getLogger("fraud_core"), "propagate", True)
    answer = visitor.post("/search", words="a1")
    assert answer.status_code == 500 and "KeyError" in caplog.text
    assert CARD_NUMBER not in caplog.text + answer.text


def test_bad_input_gets_a_clear_answer(morning, new_login, verdicts):
    visitor, case = Visitor(create_app(morning), new_login()), f"/cases/{case_of(morning, 'a1')}"
    odd_filters = "/?page=-9&day=never&least_amount=x&source=y"
    assert "Card C" in visitor.get(odd_filters).text
    assert visitor.get("/?page=99999999999999&least_amount=inf").status_code == 200
    for path in ("/cases/none", "/cards?id=none", "/?list=none", "/incidents/99999999999999999999"):
        assert visitor.get(path).status_code == 404
    assert visitor.post("/search", words="a\0").status_code == 400
    assert visitor.post("/search", words="x" * 6_000_000).status_code == 413

    seen = re.search(r'name="seen" value="(\w+)"', visitor.get(case).text)[1]
    for fields, advice in [
        ({}, "Choose a verdict"),
        ({"verdict": "fraud"}, "Tick the payments"),
        ({"verdict": "maybe", "payments": "a1"}, "Not a valid choice"),
        ({"verdict": "fraud", "payments": "c1"}, "changed while"),
        ({"verdict": "fraud", "payments": "a1", "note": "my note" * 999}, "up to 4000"),
    ]:
        answer = visitor.post(case, **{"seen": seen, "note": "my note"} | fields)
        assert answer.status_code == 409 and advice in answer.text and "my note" in answer.text
    assert verdicts() == {}


def test_an_outage_counts_as_no_wrong_password(morning, new_login, tmp_path):
    stopped = postgres.ensure_running(tmp_path)
    postgres.destroy(tmp_path)
    visitor, login = Visitor(create_app(replace(morning, external_url=stopped))), new_login()
    assert [visitor.sign_in(login).status_code for _ in range(6)] == [503] * 6


def test_what_was_typed_is_shown_when_it_is_not_saved(morning, new_login):
    visitor = Visitor(create_app(morning))
    assert "amount = 7" in visitor.post("/rules", expression="amount = 7").text
    visitor.sign_in(new_login())
    seen = re.search(r'name="seen" value="(\w+)"', visitor.get("/cards?id=V").text)[1]
    sql(morning, "SELECT block_card('V')")
    answer = visitor.post("/cards?id=V", seen=seen, card="block", note="my note")
    assert answer.status_code == 409 and "my note" in answer.text


def test_no_statement_holds_a_typed_card_number(morning, new_login, monkeypatch):
    visitor = Visitor(create_app(morning), new_login(is_lead=True))
    seen = re.search(r'name="seen" value="(\w+)"', visitor.get("/cards?id=V").text)[1]
    sent, execute = [], Transaction.execute

    def noting(tx, name, /, **parameters):
        sent.append(repr(parameters))
        return execute(tx, name, **parameters)

    monkeypatch.setattr(Transaction, "execute", noting)
    assert "Card ending 1111" in visitor.post("/search", words=CARD_NUMBER).text
    visitor.post("/explain", transaction=CARD_NUMBER)
    visitor.post("/cards?id=V", seen=seen, card="block", note=f"was {CARD_NUMBER}")
    assert "was [card number]" in "".join(sent) and CARD_NUMBER not in "".join(sent)
