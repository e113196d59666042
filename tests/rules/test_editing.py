"""Rules and lists as an analyst keeps them."""

import io
from dataclasses import replace

import pytest

from fraud_core.errors import FraudError
from fraud_core.intake.list_file import read_lines, stored_values
from fraud_core.jobs.admin.erase import erase_card, stored_card_id
from fraud_core.jobs.admin.reviewers import add_reviewer
from fraud_core.jobs.desk.list_editing import add_to_list, remove_from_list, remove_list
from fraud_core.jobs.desk.rule_editing import add_rule, remove_rule
from fraud_core.privacy import card_token
from tests.conftest import sql
from tests.review.desk import unique_name

VISA, MASTERCARD, NO_CARD = "4111111111111111", "5555555555554444", "900000000000017"
KEY = b"k" * 16


def values(raw, are_cards=None):
    return stored_values(read_lines(io.BytesIO(raw)), KEY, ["merchant"], are_cards).to_list()


def all_that_is_stored(workspace):
    tables = ("rule_changes", "rule_definitions", "list_values")
    return str([sql(workspace, f"SELECT * FROM fraud.{table}") for table in tables])


@pytest.mark.parametrize(
    "raw",
    [
        f"{VISA}\n{MASTERCARD}\n{VISA}".encode(),
        f"Card number\r\n4111 1111 1111 1111\r\n\r\n '{MASTERCARD} \r\n".encode("utf-16"),
        f'"{VISA}"\n="{MASTERCARD}"\n'.encode("utf-8-sig"),
    ],
)
def test_cards_are_read_however_they_were_saved(raw):
    assert values(raw) == [card_token(VISA, KEY), card_token(MASTERCARD, KEY)]


def test_other_values_stay_as_they_are():
    lines = "Merchant\nKub, Mann\nNA\n0742\nCafé\n".encode()
    assert values(lines) == ["Kub, Mann", "NA", "0742", "Café"]
    assert values(NO_CARD.encode(), are_cards=False) == [NO_CARD]
    assert values(NO_CARD.encode(), are_cards=True) == [card_token(NO_CARD, KEY)]


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        (f"{VISA}\n4.11111E+15\n".encode(), "Line 2: .* lost digits"),
        (f"a\nb\n{VISA},Ann\n".encode(), "Line 3 seems to have several columns"),
        (b"m1;x\nm2;y\n", "Line 1 seems to have several columns"),
        (b"Watch list\n\nmerchant\nm1\n", "Line 3 seems to be a header"),
        (f"{VISA}\n#N/A\n{MASTERCARD}".encode(), "Line 2 seems to be a header, or no card"),
        (NO_CARD.encode(), "--cards or --not-cards"),
        ("Café\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_list_that_would_never_match_is_refused(raw, said):
    with pytest.raises(FraudError, match=said):
        values(raw)


def test_card_numbers_become_tokens_and_go_with_their_card(workspace):
    token, kept = (stored_card_id(workspace, card) for card in (VISA, MASTERCARD))
    add_to_list(workspace, "breach", [VISA, MASTERCARD], note=f"{VISA} or {token}")
    remove_from_list(workspace, "breach", [VISA])
    written = f"card_id IN ({VISA}, '5555-5555-5555-4444', {NO_CARD}) OR merchant = 'to {VISA}'"
    rule = add_rule(workspace, "vip", "allow", written)
    other = stored_card_id(workspace, NO_CARD)
    assert rule.expression == (
        f"card_id IN ('{token}', '{kept}', '{other}') OR merchant = 'to {token}'"
    )
    with pytest.raises(FraudError, match="not in a comment"):
        add_rule(workspace, "other", "alert", f"amount > 1 -- {VISA}")
    remove_rule(workspace, "vip")
    assert VISA not in all_that_is_stored(workspace)

    erase_card(workspace, VISA)
    assert token not in all_that_is_stored(workspace)
    assert all_that_is_stored(workspace).count(kept) == 2


def test_erasing_card_42_leaves_merchant_42(workspace):
    for name in ("cards", "shops"):
        add_to_list(workspace, name, ["42", "420"])
    lists = "card_id IN @cards OR merchant IN @shops"
    add_rule(workspace, "any", "alert", f"{lists} OR card_id = 42 OR merchant = 42")
    erase_card(workspace, "42")
    left = sql(workspace, "SELECT list, value FROM fraud.list_entries ORDER BY 1, 2")
    assert left == [("cards", "420"), ("shops", "42"), ("shops", "420")]
    ((expression,),) = sql(workspace, "SELECT expression FROM fraud.rules")
    assert expression == f"{lists} OR card_id = '[erased card]' OR merchant = 42"


def test_a_lead_changes_rules_under_their_own_name(workspace):
    add_to_list(workspace, "breach", [VISA])
    login = add_reviewer(workspace, name := unique_name(), is_lead=True)
    url = login.url.replace(f"{name}@", f"{name}:{login.password}@")
    lead = replace(workspace, external_url=url)
    vars(lead)["migrated_url"] = url

    assert add_to_list(lead, "breach", [VISA, MASTERCARD]) == 1
    add_rule(lead, "breach", "alert", "card_id IN @breach", note="From the scheme")
    with pytest.raises(FraudError, match="already"):
        add_rule(lead, "Breach", "watch", "amount > 1")
    with pytest.raises(FraudError, match="Remove the rules that use @breach first"):
        remove_list(lead, "breach")
    remove_rule(lead, "breach")
    assert remove_list(lead, "breach") == 2

    *trail, first = sql(workspace, "SELECT change, changed_by, note FROM fraud.rule_trail")
    assert "(database role" in first.changed_by
    assert trail == [
        ("remove list", name, None),
        ("remove rule", name, None),
        ("add rule", name, "From the scheme"),
        ("add to list", name, None),
    ]
    assert not sql(workspace, "SELECT * FROM fraud.lists")
