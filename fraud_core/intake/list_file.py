"""A list's values, one on each line, spelled as a transaction's column would store them."""

import json
from collections.abc import Collection, Sequence
from typing import IO

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.intake.reading import Faults
from fraud_core.intake.texts import read_text
from fraud_core.privacy import holds_card_number, tokenise_cards, tokenise_strays
from fraud_core.settings.data import header_key

MAX_MEGABYTES = 50
MAX_LINES = 1_000_000
_HEADER_WITHIN_LINES = 20
_QUOTED = r'^"((?:[^"]|"")*)"$'
_SEPARATOR = r"[,;\t]"


def read_lines(file: IO[bytes]) -> list[str]:
    raw = file.read(MAX_MEGABYTES * 1_000_000 + 1)
    if len(raw) > MAX_MEGABYTES * 1_000_000:
        raise FraudError(f"A list's file has at most {MAX_MEGABYTES} MB. Add it in pieces.")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeError:
        raise FraudError("The file is not UTF-8 text. Save it so, one value a line.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n", MAX_LINES + 1)


def stored_values(
    lines: Sequence[str], key: bytes, headers: Collection[str], are_cards: bool | None
) -> pl.Series:
    """Distinct, with tokens for card numbers. A first line that is one of `headers` is left out.

    In the card column any 12 to 19 digits become a token, and elsewhere only a valid card number
    does. So a list of other long numbers must say whether they `are_cards`.
    """
    values = _without_header(_read(lines), headers)
    has_number = holds_card_number(values["value"])
    _refuse_a_table(values, has_number)
    as_text = tokenise_strays(values["value"], key)
    if are_cards is False:
        return as_text.unique(maintain_order=True)
    as_cards = tokenise_cards(values["value"], key)
    doubtful = values.filter(as_cards != as_text)
    if are_cards is None and len(doubtful) > has_number.sum():
        raise FraudError(
            f"Line {doubtful['line'][0]} has a long number that is no valid card number. Say "
            "whether the list holds cards, with --cards or --not-cards."
        )
    return as_cards.unique(maintain_order=True)


def _read(lines: Sequence[str]) -> pl.DataFrame:
    if len(lines) > MAX_LINES + 1:
        raise FraudError(f"At most {MAX_LINES:,} values can be given at once. Add them in pieces.")
    rows = pl.DataFrame({"value": lines}, {"value": pl.String}).with_row_index("line", offset=1)
    written = pl.col("value").str.strip_chars()
    inside = written.str.extract(_QUOTED).str.replace_all('""', '"')
    rows = rows.with_columns(value=pl.coalesce(inside, written), is_quoted=inside.is_not_null())
    faults = Faults(rows["line"].cast(pl.Int64))
    values = read_text(rows["value"].alias("the value"), faults)
    if len(rejects := faults.rejects()):
        raise FraudError("Line {}: {}. The list is unchanged.".format(*rejects.row(0)))
    return rows.with_columns(value=values).drop_nulls()


def _without_header(values: pl.DataFrame, headers: Collection[str]) -> pl.DataFrame:
    """A header is a column's name or, among card numbers, any line without a digit."""
    names, start = set(map(header_key, headers)), values["value"].head(_HEADER_WITHIN_LINES)
    is_header = pl.Series([header_key(each) in names for each in start], dtype=pl.Boolean)
    if holds_card_number(start).sum() >= max(len(start) / 2, 1):
        is_header |= ~start.str.contains("[0-9]")
    if late := [place for place in is_header.arg_true() if place > 0]:
        raise FraudError(
            f"Line {values['line'][late[0]]} seems to be a header, or no card. Give only the "
            "values, below at most one line of header. The list is unchanged."
        )
    return values.slice(int(is_header.any()))


def _refuse_a_table(values: pl.DataFrame, has_number: pl.Series) -> None:
    """A name may have a comma. A tab, a card with more beside it, or one on most lines is a row."""
    is_split = values["value"].str.contains(_SEPARATOR) & ~values["is_quoted"]
    is_row = values["value"].str.contains("\t") | has_number | (is_split.sum() > len(values) / 2)
    if len(rows := values.filter(is_split & is_row)):
        raise FraudError(
            f"Line {rows['line'][0]} seems to have several columns. Give one value a line, in "
            "double quotes if it has a comma or a semicolon. The list is unchanged."
        )
