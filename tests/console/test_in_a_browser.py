from dataclasses import replace
from urllib.parse import urlsplit

from playwright.sync_api import expect

from fraud_core.jobs.admin.reviewers import add_reviewer
from tests.conftest import administer, sql
from tests.console.browsing import click, sign_in, submit
from tests.console.morning import CARD_NUMBER, MARKUP, case_of
from tests.review.desk import Row, score

expect.set_options(timeout=30_000)


def title(page):
    return page.get_by_role("heading", level=1)


def test_signing_in_leads_to_the_page_that_was_asked_for(open_console, new_login, morning):
    page, login = open_console(), new_login()
    page.goto(f"/cases/{case_of(morning, 'c1')}")
    sign_in(page, replace(login, password="wrong"))
    expect(page.get_by_role("alert")).to_contain_text("password is wrong")
    sign_in(page, login)
    expect(title(page)).to_have_text("Card C")

    submit(page, "t")
    click(page, "Sign out")
    assert sql(morning, "SELECT 1 FROM fraud.cases WHERE claimed_by IS NOT NULL") == []
    page.goto("/")
    expect(title(page)).to_have_text("Sign in")


def test_a_morning_is_worked_from_the_keyboard(open_console, new_login, morning, verdicts):
    login = new_login()
    page = open_console(login)
    submit(page, "n")
    expect(title(page)).to_have_text("Card ending 1111")
    expect(page.locator(".reasons li").first).to_have_text("odd 75%")
    expect(page.locator("#related")).to_contain_text("2 payments by 2 other cards, 1 known fraud")

    # The smaller alert was the holder's own. That leaves the case open, with the other ticked.
    page.keyboard.type("jxg")
    submit(page, "Enter")
    assert verdicts() == {"a2": "genuine"}
    page.keyboard.type(f"bstolen, gave {CARD_NUMBER}")
    expect(page.locator("#decision button")).to_contain_text("mark 1 as fraud and block")
    submit(page, "Enter")

    expect(title(page)).to_have_text("Card B")
    expect(page.get_by_label("Note")).to_be_empty()
    expect(page.locator(".facts").first).to_contain_text(MARKUP)
    page.keyboard.type("f")
    submit(page, "Enter")
    expect(title(page)).to_have_text("Card C")

    # That was a slip. Once it is corrected, the case in hand is back.
    submit(page, "u")
    page.keyboard.type("g")
    submit(page, "Enter")
    expect(title(page)).to_have_text("Card C")
    page.keyboard.type("rno answer")
    submit(page, "Enter")

    expect(page.get_by_role("heading", name="The queue is clear")).to_be_visible()
    expect(page.locator(".progress b")).to_have_text(["0", "2", "2", "1"])
    assert verdicts() == {"a1": "fraud", "a2": "genuine", "b1": "genuine"}
    assert sql(morning, "SELECT DISTINCT reviewer FROM fraud.verdicts") == [(login.user,)]
    blocks = sql(morning, "SELECT blocked_by, note FROM fraud.blocked_cards")
    assert blocks == [(login.user, "stolen, gave [card number]")]
    assert sql(morning, "SELECT note FROM fraud.attempts") == [("no answer",)]


def test_two_reviewers_never_decide_one_case(open_console, new_login, morning, verdicts):
    logins = new_login(), new_login()
    first, second = map(open_console, logins)
    submit(first, "n")
    submit(second, "n")
    expect(title(first)).to_have_text("Card ending 1111")
    expect(title(second)).to_have_text("Card B")

    # The first lingers, and the case passes to the second.
    sql(morning, "UPDATE fraud.alerts SET claimed_until = now() + '1s' WHERE card_id LIKE 'tok%'")
    first.reload()
    expect(
        first.get_by_text("Your claim has lapsed").or_(first.get_by_text("Nobody holds"))
    ).to_be_visible()
    second.goto(first.url)
    submit(second, "t")
    first.keyboard.type("gthe holder says so")
    submit(first, "Enter")
    expect(first.get_by_role("alert")).to_contain_text(f"{logins[1].user} has claimed")

    second.keyboard.type("f")
    submit(second, "Enter")
    submit(first, "Enter")
    expect(first.get_by_role("alert")).to_contain_text("changed while you had it open")
    expect(first.get_by_label("Note")).to_have_value("the holder says so")
    assert verdicts() == {"a1": "fraud", "a2": "fraud"}


def test_a_note_outlasts_an_outage_and_a_lost_session(open_console, new_login, morning, server_url):
    login, database = new_login(), urlsplit(morning.external_url).path[1:]
    page = open_console(login)
    submit(page, "n")
    page.keyboard.type("fa long story")
    administer(server_url, f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    submit(page, "Enter")
    expect(title(page)).to_have_text("The database is not answering")
    administer(server_url, f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
    click(page, "Open the page again")

    login = add_reviewer(morning, login.user)  # a new password ends the session
    page.keyboard.type("f")
    submit(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended. Nothing was saved.")
    sign_in(page, login)
    page.keyboard.type("f")
    submit(page, "Enter")
    assert sql(morning, "SELECT DISTINCT note FROM fraud.verdicts") == [("a long story",)]


def test_a_payment_with_no_alert_is_found_and_judged(open_console, new_login, verdicts):
    page = open_console(new_login())
    page.keyboard.type(f"/{CARD_NUMBER}")
    submit(page, "Enter")
    expect(page.locator("[data-row]")).to_have_text(["Card ending 1111"])
    page.keyboard.type("/a0")
    submit(page, "Enter")
    page.keyboard.type("f")
    submit(page, "Enter")
    assert verdicts() == {"a0": "fraud"}


def test_a_lead_tests_a_rule_and_saves_it(open_console, new_login, morning):
    login = new_login(is_lead=True)
    page = open_console(login)
    click(page, "Lists")
    page.get_by_label("List", exact=True).fill("breach")
    page.get_by_label("Values").fill(CARD_NUMBER)
    click(page, "Add them")

    click(page, "Rules")
    page.get_by_label("Condition").fill("(card_id IN @breach OR card_id = 'V') AND amont < 50")
    click(page, "Test it")
    expect(page.get_by_role("alert")).to_contain_text("amount")
    expect(page.get_by_role("button", name="Save")).to_have_count(0)
    page.get_by_label("Condition").fill("(card_id IN @breach OR card_id = 'V') AND amount < 50")
    click(page, "Test it")
    # Two matches, one of them a fraud of 40, for two reviews at 5.
    figures = page.locator("#new tbody tr").first.locator("td")
    expect(figures).to_have_text(["All 2 days", "2", "1", "2", "1", "40.00", "10.00", "30.00"])

    page.get_by_label("Name").fill("small")
    page.get_by_label("Condition").fill("(card_id IN @breach OR card_id = 'V') AND amount < 30")
    click(page, "Save the rule")
    expect(page.get_by_role("alert")).to_contain_text("changed after its test")
    click(page, "Save the rule")
    [rule] = sql(morning, "SELECT * FROM fraud.rules")
    assert (rule.added_by, rule.expression[-4:]) == (login.user, "< 30")

    score(morning, 3, Row("tiny", 2, probability=0.001, card=CARD_NUMBER))
    click(page, "Queue")
    expect(page.locator("tbody tr").first).to_contain_text("Rule small")
