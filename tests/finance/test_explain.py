from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.admin.erase import erase_card
from fraud_core.jobs.admin.reviewers import add_reviewer
from fraud_core.jobs.desk.rule_editing import add_rule
from fraud_core.jobs.explaining import explain
from fraud_core.store import transactions
from fraud_core.ui.explanation import sections
from tests.conftest import fraud, sql
from tests.jobs.traffic import SETTINGS, day, ingest, night, rows_of, scores
from tests.review.desk import unique_name


def told(workspace, id):
    found = sections(explain(workspace, id))
    return "\n".join(line for section in found for line in [section.title, *section.lines])


@pytest.fixture
def copy(eventful, make_workspace):
    return make_workspace(SETTINGS, copy_of=eventful[0])


@pytest.mark.parametrize("which", ["alerted early", "late", "raised", "quiet"])
def test_it_reproduces_the_stored_probability(eventful, which):
    workspace, ids = eventful
    explained = explain(workspace, ids[which])
    assert explained.reworked.caveat is None and explained.drivers
    assert explained.reworked.probability == pytest.approx(scores(workspace)[ids[which]], rel=1e-9)
    is_over = explained.scored.probability >= explained.needed_probability
    assert is_over == bool(explained.alert)


def test_the_command_tells_what_became_of_it(eventful):
    workspace, ids = eventful
    printed = fraud(workspace, "explain", ids["alerted early"]).stdout
    for words in (
        "it is the same",
        "points above",
        "Pushed up by",
        'verdict fraud ("holder denies it")',
        "reported as fraud",
        "alerts caught, and as confirmed",
    ):
        assert words in printed
    assert "amended to" in told(workspace, ids["raised"])
    assert "Not alerted" in told(workspace, ids["quiet"])


def test_a_lead_can_ask(eventful, copy):
    login = add_reviewer(copy, unique_name(), is_lead=True)
    url = urlsplit(login.url)
    as_lead = url._replace(netloc=url.netloc.replace("@", f":{login.password}@")).geturl()
    id = eventful[1]["alerted early"]
    assert told(replace(copy, external_url=as_lead), id) == told(copy, id)


def test_a_cards_day_shares_one_review_and_capacity_is_told(eventful, make_workspace):
    settings = f'{SETTINGS}[costs]\nper = "card"\n[review]\ndaily_capacity = 1\n'
    workspace = make_workspace(settings, copy_of=eventful[0])
    night(workspace, rows_of(18))
    of_day = "SELECT transaction_id FROM fraud.alerts WHERE business_day = %s ORDER BY place DESC"
    assert "beyond the day's capacity of 1" in told(
        workspace, sql(workspace, of_day, day(18))[0][0]
    )
    shared = """
        SELECT min(transaction_id), sum(probability * loss) FROM fraud.scores
        JOIN fraud.transactions USING (transaction_id, business_day)
        WHERE business_day = %s AND loss > 0 GROUP BY card_id ORDER BY count(*) DESC LIMIT 1
    """
    ((id, recovery),) = sql(workspace, shared, day(18))
    explained = explain(workspace, id)
    short_by = (explained.needed_probability - explained.scored.probability) * explained.scored.loss
    assert explained.scored.others_recovery and short_by == pytest.approx(5 - recovery)


def test_rules_are_named_with_or_without_a_model(copy, make_workspace):
    rows = rows_of(18)
    largest = rows.filter("approved").sort("amount")["id"][-1]
    untrained = make_workspace(SETTINGS)
    for workspace, action, words in [
        (copy, "allow", ["Not alerted", "A rule allowed it", "it is the same"]),
        (untrained, "alert", ["Alerted", "A rule alerts on it", "No model was in service"]),
    ]:
        add_rule(workspace, "large", action, "amount > 100")
        add_rule(workspace, "any", "watch", "amount > 0")
        night(workspace, rows)
        text = told(workspace, largest)
        assert f"large ({action}, which decided it): amount > 100" in text
        assert all(each in text for each in [*words, "any (watch)"])


def test_it_says_when_the_model_or_what_the_night_knew_is_gone(eventful, copy):
    id = eventful[1]["alerted early"]
    with copy.transaction() as tx:
        transactions.drop_days_before(tx, day(14))
    assert "can't be reproduced" in told(copy, id) and "retention has removed" in told(copy, id)
    with pytest.raises(FraudError, match=f"removed the days before {day(14)}"):
        explain(copy, rows_of(5)["id"][0])
    sql(copy, "UPDATE fraud.models SET status = 'retired', bundle = NULL, sample = NULL")
    text = told(copy, id)
    assert "keep_models" in text and "Pushed" not in text and "Reviewers were told" in text


def test_it_says_why_there_is_no_score(eventful, copy):
    erased = eventful[1]["quiet"]
    erase_card(copy, explain(copy, erased).scored.card_id)
    ingest(copy, rows_of(18))
    waiting = sql(
        copy, "SELECT min(transaction_id) FROM fraud.transactions WHERE business_day = %s", day(18)
    )
    history = sql(
        copy, "SELECT min(transaction_id) FROM fraud.transactions WHERE business_day = %s", day(5)
    )
    for id, why in [
        (erased, "was erased"),
        (waiting[0][0], "awaits a score"),
        (history[0][0], "as history"),
        ("4111111111111111", "No transaction has that id"),
        ("a\0", "NUL"),
    ]:
        with pytest.raises(FraudError, match=why) as failure:
            explain(copy, id)
        assert id not in str(failure.value)
