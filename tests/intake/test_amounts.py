import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraud_core.errors import Refused
from fraud_core.intake.conventions import decimal_mark
from fraud_core.intake.numbers import decimal_marks, read_numbers
from tests.intake.samples import with_columns


def numbers(texts):
    cells = pl.Series("amount", texts, pl.String)
    return read_numbers(cells, *decimal_marks([cells], decimal_mark(None, {}))).to_list()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, 1234.56) for text in ("1.234,56", "1'234.56", "$1,234.56", "1 234,56 €")),
        *((text, 1234.56) for text in ("EUR 1234.56", "R$ 1.234,56", " +1234.56 ", "1234,56 kr")),
        *((text, -12) for text in ("(12.00)", "12.00-", "-$12", "$-12", "($12.00)", "\u221212")),
        *(
            (text, -12)
            for text in ("12.00 CR", "12,00cr", "$12 Cr.", "12.00 EUR CR", "CR 12", "12.00C")
        ),
        ("12.00 DR", 12),
        *((text, 12) for text in ("12.00 DB", "12,00 D", "12.00 IDR", "CRC 12")),
        ("12.00 SCR", 12),
        ("1,23,456.00", 123456),
        ("1,234,567", 1234567),
        ("0,125", 0.125),
        ("1e+05", 100_000),
        ("12,-", 12),
    ],
)
def test_spellings(text, value):
    assert numbers([text]) == [value]


@pytest.mark.parametrize(
    "text",
    ["NaN", "Infinity", "1e400", "", "12.5.3", "1,23.4", "--5", "(5", "5%", "12 5", "1e12", "5k",
     "-12.00 CR", "12.00 DBT", "12,50"],
)  # fmt: skip
def test_bad_amounts_reject_their_row(read, text):
    reading = read(with_columns(amount=["1.50"] * 4 + [text]))
    assert reading.rejects["line"].to_list() == [6]
    assert reading.rejects["reason"][0].startswith("amount is")


@settings(max_examples=60)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", "'.", " ,", "\u202f,", ".", ","]),
    st.sampled_from(["{}", "${}", "{} €", "CHF {}"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_any_amount_in_any_style_reads_back(cents, marks, money, negative):
    def written(value):
        whole = f"{abs(value) // 100:_}".replace("_", marks[:-1])
        text = money.format(f"{whole}{marks[-1]}{abs(value) % 100:02}")
        return negative.format(text) if value < 0 else text

    assert numbers(list(map(written, cents))) == [value / 100 for value in cents]


@settings(max_examples=60)
@given(
    st.lists(st.text("0123456789.,-() $'", max_size=8), min_size=1, max_size=20),
    st.sampled_from(".,"),
)
def test_no_digit_is_lost_or_invented(texts, mark):
    def digits(text):
        return "".join(filter(str.isdigit, text)).strip("0")

    for text, value in zip(texts, read_numbers(pl.Series(texts), mark), strict=True):
        assert value is None or digits(f"{value:.7f}") == digits(text)


@pytest.mark.parametrize("amounts", [["1,234", "12"], ["1.234"], ["1.50", "1,50"]])
def test_doubt_is_refused(read, amounts):
    with pytest.raises(Refused, match=r"file\.decimal"):
        read(with_columns(amount=amounts))


def test_the_file_an_earlier_file_or_the_setting_decides(read):
    doubtful, commas = with_columns(amount=["1,234"]), with_columns(amount=["1,234", "2,50"])
    earlier = read(commas)
    assert earlier.rows["amount"].to_list() == [1.234, 2.5]
    assert read(doubtful, earlier.formats).rows["amount"][0] == 1.234
    assert read(doubtful, file={"decimal": "."}).rows["amount"][0] == 1234
    with pytest.raises(Refused, match="earlier files had decimal points"):
        read(commas, {"file.decimal": "."})
    assert read(commas, {"file.decimal": "."}, file={"decimal": ","}).rows["amount"][1] == 2.5


def test_numeric_columns(read):
    values = ["1.5", "", "NA", "NaN", "true", "1,234.5", "many", "inf"]
    reading = read(with_columns(score=values, amount=["2,50"] * 8), columns={"numeric": ["score"]})
    assert reading.rows["score"].to_list() == [1.5, None, None, None, 1, 1234.5]
    assert reading.rejects["line"].to_list() == [8, 9]


def test_a_number_column_that_turns_odd_in_a_later_block(read, monkeypatch):
    monkeypatch.setattr("fraud_core.intake.readers.text.BLOCK", 200)
    values = ["1.25", "1.234"] * 5 + ["1,234.5", "many", ""] + ["1.234"] * 10
    reading = read(with_columns(score=values), columns={"numeric": ["score"]})
    assert reading.rows["score"].to_list() == [1.25, 1.234] * 5 + [1234.5, None] + [1.234] * 10
    assert reading.rejects["line"].to_list() == [13]


def test_currencies(read):
    content = with_columns(amount=["1000"] * 4, ccy=["eur", "USD", "JPY", ""])
    file = {"rates": {"EUR": 1, "USD": 0.9}, "amount_scale": 0.01}
    reading = read(content, columns={"currency": "ccy"}, file=file)
    money = reading.rows.select("amount", "currency", "original_amount")
    assert money.rows() == [(10, "EUR", 10), (9, "USD", 10)]
    assert reading.rejects.row(0) == (4, "ccy JPY has no rate in file.rates")
    assert len(reading.rejects) == 2
    with pytest.raises(Refused, match=r"file\.rates"):
        read(content, columns={"currency": "ccy"})


def test_mixed_currency_signs_are_not_added_up(read):
    with pytest.raises(Refused, match=r"columns\.currency"):
        read(with_columns(amount=["$5.00", "¥500"]))
