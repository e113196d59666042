"""Card numbers and the database: notes, and ids that both kinds of file must agree on."""

import sys

import pytest

from fraud_core.jobs.loading.chargebacks import load_labels
from fraud_core.jobs.loading.ingest import ingest_file
from tests.conftest import SETTINGS, sql
from tests.intake.made_up_cards import cards, in_script
from tests.intake.samples import VISA, with_columns
from tests.intake.test_cards import SPELLINGS

CARDS = cards(30)
FEEDS = {
    "with an expiry": [f"{card}1229" for card in CARDS],
    "a card and a count": [f"{card}-{n}" for n, card in enumerate(CARDS)],
    "one among long ids": [f"{CARDS[0]}1229", *(f"{card[::-1]}1229" for card in CARDS[1:])],
}


def load(workspace, ids, card=CARDS):
    path = workspace.root / "day.csv"
    path.write_text(with_columns(id=ids, card=card))
    return ingest_file(workspace, path, history=True)


def report(workspace, id):
    path = workspace.root / "chargebacks.csv"
    path.write_text(f"transaction_id,reported_at\n{id},2026-03-15\n")
    load_labels(workspace, path)


def everything(workspace):
    tables = ("transactions", "labels", "batches", "facts")
    return str([sql(workspace, f"SELECT t::text FROM fraud.{table} t") for table in tables])


def labelled_amounts(workspace):
    join = "fraud.labels JOIN fraud.transactions USING (transaction_id, row_id)"
    return [float(amount) for (amount,) in sql(workspace, f"SELECT amount FROM {join}")]


@pytest.mark.parametrize("plain_ids", ["true", "false"])
@pytest.mark.parametrize("feed", FEEDS)
def test_chargebacks_find_ids_that_hold_cards_before_or_after_they_come(
    make_workspace, feed, plain_ids
):
    ids = FEEDS[feed]
    for label_first in (True, False):
        workspace = make_workspace(f"{SETTINGS}\n[file]\nplain_ids = {plain_ids}")
        if label_first:
            report(workspace, ids[0])
            report(workspace, ids[1])
            assert CARDS[0] not in everything(workspace)
        load(workspace, ids)
        if not label_first:
            report(workspace, ids[0])
            report(workspace, ids[1])
        assert sorted(labelled_amounts(workspace)) == [20.5, 21.5]
        assert not [card for card in CARDS if card in everything(workspace)]


def test_an_id_that_was_stored_as_written_stays_a_duplicate_and_takes_labels(workspace):
    """As after an upgrade. Here the first file lacks the card that gives the id away."""
    ids = [f"{VISA}1229"]
    load(workspace, ids, card=[""])
    assert sql(workspace, "SELECT transaction_id FROM fraud.transactions") == [tuple(ids)]
    load(workspace, [*ids, "2"], card=[VISA, VISA])
    assert sql(workspace, "SELECT count(*) FROM fraud.transactions") == [(2,)]
    report(workspace, ids[0])
    assert labelled_amounts(workspace) == [20.5]


def test_notes_are_masked_in_every_spelling_and_script(workspace):
    zeros = [code for code in range(sys.maxunicode) if chr(code).isdecimal() and not int(chr(code))]
    numbers = [*SPELLINGS, *(in_script("5105105105105100" + "9", zero) for zero in zeros)]
    numbers += [f"{VISA}1229", "4111\x011111\x011111\x011111", "41.11.11.11.11.11.11.11"]
    masked = "SELECT DISTINCT fraud.mask_card_numbers('was ' || unnest(%s) || ', she said')"
    assert sql(workspace, masked, numbers) == [("was [card number], she said",)]
    harmless = "from 192.168.100.200 at 14:30, 14:35, 14:40, 14:45: 1,250.00, 1,300.50, 99.99"
    assert sql(workspace, "SELECT fraud.mask_card_numbers(%s)", harmless) == [(harmless,)]
