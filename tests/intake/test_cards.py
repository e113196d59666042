import re

import polars as pl
import pytest

from fraud_core.errors import Refused
from fraud_core.privacy import card_token, holds_card_number, scrub
from tests.conftest import outside_data
from tests.intake.samples import AMEX, HEADER, KEY, MASTERCARD, VISA, with_columns

SPELLINGS = [VISA, "4111 1111 1111 1111", "4111-1111-1111-1111", "4,111,111,111,111,111"]


def test_a_token_is_keyed_and_keeps_the_last_four():
    (token,) = {card_token(spelling, KEY) for spelling in SPELLINGS}
    assert re.fullmatch("tok_[a-z]{20}_1111", token)
    assert token != card_token(VISA, b"another key")
    assert card_token(token, KEY) == scrub(token) == token


@pytest.mark.parametrize("digits", range(12, 20))
def test_any_long_number_in_the_card_column_is_a_card(read, digits):
    number = "9" * digits
    assert read(with_columns(card=[number])).rows["card_id"][0] == card_token(number, KEY) != number


@pytest.mark.parametrize("value", ["596", "12345678901", "cus_9f2", "411111******1111", "9" * 20])
def test_other_card_ids_stay(value):
    assert card_token(value, KEY) == value


@pytest.mark.parametrize("column", [*HEADER, "kind", "score", "ccy", "ok"])
def test_a_card_number_in_any_column_is_not_kept(read, column):
    strays = [*SPELLINGS, f"PAN{VISA}", f"{VISA} 12/29", f"2026 {VISA}", f"{VISA}.0", f"-{VISA}"]
    strays += ["4.111.111.111.111.111", "4,111,111,111,111,111.00"]
    ordinary = {"kind": "a", "score": "1", "ccy": "EUR", "ok": "1"}
    columns = {name: [value] * len(strays) for name, value in ordinary.items()}
    content = with_columns(**columns | {column: strays})
    content += with_columns(**{name: values * 3 for name, values in columns.items()})
    mapping = {"categorical": ["kind"], "numeric": ["score"], "currency": "ccy", "approved": "ok"}
    reading = read(content, columns=mapping, file={"rates": {"EUR": 1}})
    kept = (
        reading.rows.write_csv(separator=";", float_scientific=False) + reading.rejects.write_csv()
    )
    assert len(reading.rows) >= 24
    assert VISA[:12] not in re.sub("[ .,-]", "", kept)


LONG_IDS = [str(int(VISA) + step) for step in range(200)]


def test_the_first_file_asks_whether_long_ids_can_be_card_numbers(read):
    content = with_columns(id=LONG_IDS)
    with pytest.raises(Refused, match=r"20 of them could be card numbers.*file\.plain_ids"):
        read(content)
    assert read(content, file={"plain_ids": True}).rows["transaction_id"].to_list() == LONG_IDS
    later = read(content, formats=read(with_columns(id=["1"])).formats)
    assert VISA not in later.rows["transaction_id"]


def test_plain_ids_do_not_let_in_a_column_of_card_numbers(read):
    cards = [id for id in LONG_IDS if holds_card_number(pl.Series([id])).item()]
    with pytest.raises(Refused, match="ids are card numbers"):
        read(with_columns(id=[*cards, "n/a"]), file={"plain_ids": True})


def test_plain_ids_do_not_let_in_ids_of_which_half_hold_a_card_number(read):
    ids = [f"{VISA if step % 2 else 'wallet'}-{20260301000000 + step}" for step in range(200)]
    with pytest.raises(Refused, match="plain_ids = false"):
        read(with_columns(id=ids), file={"plain_ids": True})


def test_long_ids_stay_distinct_and_labels_still_match(read, labels):
    ids = LONG_IDS
    stored = read(with_columns(id=ids), file={"plain_ids": False}).rows["transaction_id"]
    assert stored.n_unique() == 200
    assert stored.str.starts_with("tok_").sum() == 20
    assert labels("transaction_id\n" + "\n".join(ids)).rows["transaction_id"].equals(stored)


def test_hashes_and_timestamps_are_left_alone(read):
    ids = [f"ab{VISA}cdef0123456789", "1773493500000", "2026-03-14-000000000018"]
    assert read(with_columns(id=ids)).rows["transaction_id"].to_list() == ids


def test_scrub():
    text = (
        f"day_{MASTERCARD}.csv: {AMEX}, 3782 822463 10005, 1234 5678 9012 3456; 2026-03-14, line 12"
    )
    hidden = "[card number]"
    assert scrub(text) == f"day_{hidden}.csv: {hidden}, {hidden}, {hidden}; 2026-03-14, line 12"
    assert scrub("day_20260314130500.csv") == "day_20260314130500.csv"


def test_every_sparkov_card_is_recognised_outside_its_column():
    cards = pl.read_csv(outside_data("sparkov_19_days.csv.gz"), infer_schema=False)["cc_num"]
    assert holds_card_number(cards).all()
