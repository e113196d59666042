"""Ids, categories and yes-or-no columns, the same from a typed file as from a CSV."""

import unicodedata
from collections.abc import Iterable, Sequence

import polars as pl

from fraud_core.intake.reading import Faults

MAX_TEXT = 500
YES = ("1", "true", "t", "yes", "y", "ja", "wahr", "oui", "vrai", "si", "sí", "sim")
NO = ("0", "false", "f", "no", "n", "nein", "falsch", "non", "faux", "não")
_SIXTEEN_DIGITS = 1e15
_ROUNDED = r"^[0-9](?:[.,][0-9]+)?[eE]\+(?:1[1-9]|[2-9][0-9])$"
# One pass over a column finds the few values that need any work.
_UNTIDY = (
    r"^[\s=']|\s$|^-?[0-9]+\.0+$|^(?:True|TRUE|False|FALSE)$"
    "|[\u00a0\u202f\u200b\ufeff\u0300-\u036f\u1100-\u11ff\u3099\u309a]"
)
_THOUSANDS = r"^[1-9][0-9]{0,2}(?:[,.' ][0-9]{3})+$"
_IP_ADDRESS = r"^(?:[12]?[0-9]{1,2}\.){3}[12][0-9]{2}$"


def as_text(cells: pl.Series) -> pl.Series:
    """Trimmed text, null where blank. A whole number has no `.0`, however it was saved."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    if cells.dtype.is_float():
        # Past this size a float has lost digits, which scientific notation then shows.
        exact = 2.0 ** (24 if cells.dtype == pl.Float32 else 53)
        value = pl.first().fill_nan(None)
        whole = value.cast(pl.Int64, strict=False).cast(pl.String)
        return _select(
            cells,
            pl.when((value == value.floor()) & (value.abs() <= exact))
            .then(whole)
            .when(value.abs() > exact)
            .then(pl.lit("1E+16"))
            .otherwise(value.cast(pl.String)),
        )
    text = cells.cast(pl.String)
    if text.str.contains(_UNTIDY).any():
        tidy = (
            pl.first()
            .str.normalize("NFC")
            .str.replace_many({"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""})
            .str.strip_chars()
            # Spreadsheets guard a long number as ="123" or '123. And 1.000 may be a thousand.
            .str.replace(r"""^(?:="(.*)"|'([0-9]+)|(-?[0-9]+)\.(?:00?|0{4,}))$""", "$1$2$3")
            .str.replace("^(?:True|TRUE)$", "true")
            .str.replace("^(?:False|FALSE)$", "false")
        )
        text = _select(text, tidy)
    return _select(text, pl.when(pl.first() != "").then(pl.first()))


def read_text(cells: pl.Series, faults: Faults, is_id: bool = True) -> pl.Series:
    text, name = as_text(cells), cells.name
    if cells.dtype.is_integer():
        return text
    faults.add(text.str.len_bytes() > MAX_TEXT, f"{name} is longer than {MAX_TEXT} bytes")
    rounded = pl.Series([False])
    if text.str.contains(rf"\x00|{_ROUNDED}|{_THOUSANDS}").any():
        faults.add(text.str.contains("\0", literal=True), f"{name} holds a NUL character")
        rounded = text.str.contains(_ROUNDED)
        if is_id:
            grouped = text.str.contains(_THOUSANDS) & ~text.str.contains(_IP_ADDRESS)
            text = text.str.replace_all("[^0-9]", "").zip_with(grouped.fill_null(False), text)
    if cells.dtype.is_float():
        # A spreadsheet keeps 15 digits of a number, and writes zeros for the rest.
        long = cells.filter(cells >= _SIXTEEN_DIGITS)
        if len(long) and (long % 10 == 0).all():
            rounded = rounded | (cells >= _SIXTEEN_DIGITS)
    faults.add(rounded, f"{name} was saved as a number and has lost digits; export it as text")
    return text


def joined(parts: Sequence[pl.Series]) -> pl.Series:
    """One id from several columns, such that different parts never give the same id."""
    if len(parts) == 1:
        return parts[0]
    frame = pl.DataFrame({str(place): part for place, part in enumerate(parts)})
    escaped = pl.all().fill_null("").str.replace_all(r"[|\\]", r"\$0")
    present = pl.any_horizontal(pl.all().is_not_null())
    return frame.select(pl.when(present).then(pl.concat_str(escaped, separator="|"))).to_series()


def is_among(value: str, values: Iterable[str]) -> bool:
    """Whatever its case or width, its padding, or a full stop after it."""
    return _value_key(value) in map(_value_key, values)


def _value_key(value: str) -> str:
    key = unicodedata.normalize("NFKC", value).casefold().strip().strip("\0")
    return key.removesuffix(".") or key


def among(text: pl.Series, values: Sequence[str]) -> pl.Series:
    """Whether each text is one of these values, as `is_among` compares. A blank equals `""`."""
    wanted = set(map(_value_key, values))
    found = [value for value in text.drop_nulls().unique() if _value_key(value) in wanted]
    return text.is_in(found).fill_null("" in wanted)


def read_flags(text: pl.Series, yes: Sequence[str], no: Sequence[str]) -> pl.Series:
    """True, false, or null for a value that is blank or in neither list."""
    flag = pl.when(among(text, yes)).then(True).when(among(text, no)).then(False)
    return pl.select(flag).to_series()


def _select(cells: pl.Series, expression: pl.Expr) -> pl.Series:
    return cells.to_frame("cell").select(expression).to_series().alias(cells.name)
