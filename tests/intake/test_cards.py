import re
from random import Random
from uuid import UUID

import polars as pl
import pytest

from fraud_core.errors import Refused
from fraud_core.privacy import card_token, describe, holds_card_number, scrub, tokenise_strays
from tests.conftest import outside_data
from tests.intake.made_up_cards import cards, in_script
from tests.intake.samples import AMEX, HEADER, KEY, MASTERCARD, VISA, with_columns

GAPS = [" ", "-", "\u2013", "\u2009", "\t", ",", ", ", " - ", "\u00b7", "\u30fc"]
# Full-width, Arabic-Indic, Devanagari and mathematical bold.
SCRIPTS = [in_script(VISA, zero) for zero in (0xFF10, 0x660, 0x966, 0x1D7CE)]
SPELLINGS = [VISA, *(gap.join(["4111", *["1111"] * 3]) for gap in GAPS), *SCRIPTS, f"00000{VISA}"]
SPELLINGS += ["4,111,111,111,111,111", in_script("4\u2009111\u2009111\u2009111\u2009111\u2009111")]


def test_a_token_is_keyed_and_keeps_the_last_four():
    (token,) = {card_token(spelling, KEY) for spelling in SPELLINGS}
    assert re.fullmatch("tok_[a-z]{20}_1111", token)
    assert token != card_token(VISA, b"another key")
    assert card_token(token, KEY) == scrub(token) == token


@pytest.mark.parametrize("digits", range(12, 20))
def test_any_long_number_in_the_card_column_is_a_card(read, digits):
    number = "9" * digits
    assert read(with_columns(card=[number])).rows["card_id"][0] == card_token(number, KEY) != number


@pytest.mark.parametrize(
    "value", ["596", "12345678901", "cus_9f2", "411111******1111", "41111111****1111", "9" * 20]
)
def test_other_card_ids_stay(value):
    assert card_token(value, KEY) == value


@pytest.mark.parametrize("column", [*HEADER, "kind", "score", "ccy", "ok"])
def test_a_card_number_in_any_column_is_not_kept(read, column):
    strays = [*SPELLINGS, f"PAN{VISA}", f"{VISA} 12/29", f"2026 {VISA}", f"{VISA}.0", f"-{VISA}"]
    strays += [f"0{VISA}", f"ref 00{AMEX}"]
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
    assert not re.search(r"\d([^\w;:\n]{0,3}\d){13}", re.sub(r"\d{4}-\d\d-\d\dT[^;]+", "", kept))


@pytest.mark.parametrize("spelling", [s for s in SPELLINGS if s[0] != "0"], ids=ascii)
def test_every_spelling_is_one_token_in_a_column_and_hidden_in_a_message(spelling):
    stored = tokenise_strays(pl.Series([f"ref {spelling}."]), KEY).item()
    assert stored == f"ref {card_token(VISA, KEY)}."
    assert scrub(f"no {spelling}.") == "no [card number]."
    assert describe(KeyError(spelling)) == "KeyError: '[card number]'\n"


# These tokens were made by release 0.1.0.
@pytest.mark.parametrize(
    ("value", "in_card_column", "elsewhere"),
    [
        ("4111111111111111", "tok_sddjaejjhbrgesdaqmjj_1111", "tok_sddjaejjhbrgesdaqmjj_1111"),
        ("0004111111111111111", "tok_pbdkqbsfdmedgagnkass_1111", "0004111111111111111"),
        (
            "4111 1111 1111 1111,003",
            "tok_ejfsqecnhagenmnfmsrf_1003",
            "tok_sddjaejjhbrgesdaqmjj_1111,003",
        ),
        (
            "4111111111111111/12",
            "tok_sddjaejjhbrgesdaqmjj_1111/12",
            "tok_sddjaejjhbrgesdaqmjj_1111/12",
        ),
    ],
)
def test_released_tokens_stay(value, in_card_column, elsewhere):
    assert card_token(value, KEY) == in_card_column
    assert tokenise_strays(pl.Series([value]), KEY).item() == elsewhere


RUN_TOGETHER = ["{card}1229", "{card}{n:06}", "{n:04}{card}", "T20260314{card}{n}", "00{card}{n}"]


@pytest.mark.parametrize("plain_ids", [True, False])
@pytest.mark.parametrize("layout", RUN_TOGETHER)
def test_a_column_of_card_numbers_run_into_other_digits_is_sealed_for_good(read, layout, plain_ids):
    values = [layout.format(card=card, n=n) for n, card in enumerate(cards(50))]
    file = {"plain_ids": plain_ids}
    first = read(with_columns(id=values, merchant=values, card=values), file=file)
    assert not re.search(r"\d{12}", first.rows.write_csv())
    assert first.rows["transaction_id"].n_unique() == 50
    one = values[:1]
    later = read(with_columns(id=one, merchant=one, card=one), first.formats, file=file)
    assert later.rows.equals(first.rows[:1])


def test_a_first_file_of_one_card_with_sequence_numbers_is_sealed(read):
    ids = read(with_columns(id=[f"{VISA}{n:04}" for n in range(30)])).rows["transaction_id"]
    assert ids.str.starts_with("tok_").all()


@pytest.mark.parametrize("plain_ids", [True, False])
@pytest.mark.parametrize("card", [VISA, AMEX, "9999000011112222"])
@pytest.mark.parametrize("layout", [*RUN_TOGETHER, "{card}", "{card:a>32}", "{pairs}", "{wide}7"])
def test_a_single_value_that_holds_its_rows_card_is_caught(read, layout, card, plain_ids):
    pairs = "-".join(re.findall("..?", card))
    value = layout.format(card=card, n=7, pairs=pairs, wide=in_script(card))
    content = with_columns(id=[value, "2"], merchant=[value, "shop"], card=[card, card])
    rows = read(content, file={"plain_ids": plain_ids}).rows
    assert re.findall("tok_", rows[0].write_csv()) == ["tok_"] * 3
    assert card[:10] not in rows.write_csv()
    assert (rows["transaction_id"][1], rows["merchant"][1]) == ("2", "shop")


def test_a_refund_points_to_its_payments_sealed_id(read):
    content = with_columns(id=[f"{VISA}01", "r1"], of=["", f"{VISA}01"], card=[VISA] * 2)
    rows = read(content, columns={"original_id": "of"}).rows
    assert rows["original_id"].to_list() == [None, rows["transaction_id"][0]]
    assert VISA not in rows.write_csv()


def test_a_number_that_holds_its_rows_card_rejects_the_row(read):
    content = with_columns(card=[VISA] * 2, score=[f"{VISA}12", "123456789012345678"])
    reading = read(content, columns={"numeric": ["score"]})
    assert reading.rejects.rows() == [(2, "score looks like a card number")]


ORDINARY_IDS = {
    "twenty digits": lambda random, n: str(random.randrange(10**19, 10**20)),
    "padded, in an issuer's range": lambda random, n: f"{int(VISA) + n:019}",
    "padded": lambda random, n: f"{n:020}",
    "acquirer's reference": lambda random, n: f"7411111{random.randrange(10**16):016}",
    "a prefix that passes for a card": lambda random, n: f"{VISA}{n:06}",
    "shop, day and number": lambda random, n: f"4001-20260314-{n:04}",
    "uuid": lambda random, n: str(UUID(int=random.getrandbits(128))),
}


@pytest.mark.parametrize("kind", ORDINARY_IDS)
def test_ordinary_ids_stay_as_they_were_stored(read, kind):
    random = Random(0)
    ids = [ORDINARY_IDS[kind](random, n) for n in range(600)]
    content = with_columns(id=ids, merchant=ids, card=cards(600))
    rows = read(content, {"has_ids": True}).rows
    assert rows["transaction_id"].to_list() == rows["merchant"].to_list() == ids


LONG_IDS = [str(int(VISA) + step) for step in range(200)]


def test_the_first_file_asks_whether_long_ids_can_be_card_numbers(read):
    content = with_columns(id=LONG_IDS)
    with pytest.raises(Refused, match=r"20 of them could be card numbers.*file\.plain_ids"):
        read(content)
    assert read(content, file={"plain_ids": True}).rows["transaction_id"].to_list() == LONG_IDS
    later = read(content, formats=read(with_columns(id=["1"])).formats)
    assert VISA not in later.rows["transaction_id"]


def test_plain_ids_do_not_let_in_a_column_of_card_numbers(read):
    numbers = [id for id in LONG_IDS if holds_card_number(pl.Series([id])).item()]
    with pytest.raises(Refused, match="ids are card numbers"):
        read(with_columns(id=[*numbers, "n/a"]), file={"plain_ids": True})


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
    numbers = pl.read_csv(outside_data("sparkov_19_days.csv.gz"), infer_schema=False)["cc_num"]
    assert holds_card_number(numbers).all()
