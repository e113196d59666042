"""Amounts and other numbers, as people and spreadsheets write them."""

from collections.abc import Sequence
from typing import NamedTuple

import iso4217
import polars as pl

from fraud_core.intake.conventions import CLEAR_MAJORITY, Convention
from fraud_core.intake.header import TYPED

# Any three letters would let in a mark such as DBT, which changes the sign. The lev has left
# ISO 4217, but not the histories.
CURRENCY_CODES = ("BGN", *filter(None, iso4217.raw_table))
_CODES = "|".join(CURRENCY_CODES)
_CURRENCY = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|(?i:{_CODES}|kr|fr|rs|zł|kč|ft|lei)\.?|R)"
_SPELLED = (
    rf"^(?P<before>[-+(]?\s*(?:{_CURRENCY})?\s*[-+(]?)\s*"
    r"(?P<digits>[0-9.,](?:[0-9.,'\u2019\s]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    rf"\s*(?P<after>[-)]?\s*(?:{_CURRENCY})?\s*[-)]?)\s*(?P<side>(?i:cr|dr)\.?)?$"
)
# As on a card statement, a debit (DR) is a purchase and a credit (CR) a refund.
_SIGNS = {"": 1.0, "+": 1.0, "DR": 1.0, "-": -1.0, "()": -1.0, "CR": -1.0}
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_MISSING = r"(?i)^\s*(?:na|#?n/a|nan|null|\(null\)|none|\\n|[-?.])?\s*$"
_SAMPLE = 200
_ENOUGH_EVIDENCE = 20


def _grammar(mark: str) -> str:
    point, other = (r"\.", ",") if mark == "." else (",", r"\.")
    # Groups of three, or of two as in India.
    groups = (rf"(?:{gap}[0-9]{{3}})+|(?:{gap}[0-9]{{2}})+{gap}[0-9]{{3}}" for gap in (other, "_"))
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{'|'.join(groups)}))"
    return rf"^(?:{whole}(?:{point}[0-9]+)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def _both_readings(text: pl.Series) -> pl.DataFrame:
    """Each distinct text with its count, and its value under either decimal mark."""
    cleaned = pl.col("text").str.strip_chars().str.replace_all("[\u2212\u2013]", "-")
    # In 12,- the dash stands for no cents.
    cleaned = cleaned.str.replace("([0-9][.,])-+", "${1}00")
    # Debit and credit go last, as DR and CR.
    cleaned = cleaned.str.replace(r"(?i)^([cd]r)\.?([^a-z].*)$", "$2 $1")
    cleaned = cleaned.str.replace(r"([.,][0-9]{2}\s*)(?:(C)|(D)B?)$", "${1}${2}${3}R")
    parts = text.drop_nulls().alias("text").value_counts()
    parts = parts.with_columns(cleaned.str.extract_groups(_SPELLED).struct.unnest())
    around = pl.col("before") + pl.col("after")
    side = pl.col("side").fill_null("").str.head(2).str.to_uppercase()
    sign = (around.str.replace_all("[^-+()]", "") + side).replace_strict(_SIGNS, default=None)
    digits = pl.col("digits").str.replace_all(r"['\u2019\s]", "_")

    def value(mark: str) -> pl.Expr:
        plain = digits.str.replace_all("[_,]" if mark == "." else "[_.]", "").str.replace(",", ".")
        number = plain.cast(pl.Float64, strict=False) * sign
        return pl.when(digits.str.contains(_grammar(mark))).then(number).alias(mark)

    return parts.select("text", "count", value("."), value(","))


def read_columns(
    cells: pl.DataFrame, names: Sequence[str], convention: Convention
) -> dict[str, pl.Series]:
    """These columns as numbers. Only cells of text have a decimal mark to be decided."""
    typed = {name: cells[TYPED + name] for name in names if TYPED + name in cells}
    texts = [cells[n].set(typed[n].is_not_null(), None) if n in typed else cells[n] for n in names]
    marks = decimal_marks(texts, convention)
    found = {text.name: read_numbers(text, mark) for text, mark in zip(texts, marks, strict=True)}
    return found | {name: found[name].fill_null(numbers) for name, numbers in typed.items()}


def decimal_marks(columns: Sequence[pl.Series], convention: Convention) -> list[str]:
    """The mark of each column: the one that it shows, or else the file's. The amount is first."""
    found = [_first_evidence(cells) for cells in columns]
    evidence = found[0].counts
    if not any(evidence.values()):
        evidence = {mark: sum(shown.counts[mark] for shown in found) for mark in ".,"}
    doubts = (
        f"Numbers like 1,234 or 1.234 in {cells.name} can be read two ways"
        for cells, shown in zip(columns, found, strict=True)
        if shown.ambiguous and not shown.mark
    )
    # A setting is for doubt only, so that it lets in sources that differ.
    usual = convention.configured or convention.decide(evidence, next(doubts, None))
    return [shown.mark or usual for shown in found]


def has_plain_points(cells: pl.Series) -> bool:
    """Whether a column starts with bare numbers that can only have a decimal point."""
    start = cells.head(_SAMPLE)
    plain = start.cast(pl.Float64, strict=False).is_not_null() | (start == "")
    return plain.all() and _evidence(start).mark == "."


class _Evidence(NamedTuple):
    # How many values can be read only with each mark.
    counts: dict[str, int]
    ambiguous: bool = False

    @property
    def mark(self) -> str | None:
        fewer, more = sorted(self.counts, key=lambda mark: self.counts[mark])
        return more if self.counts[more] > CLEAR_MAJORITY * self.counts[fewer] else None


def _evidence(cells: pl.Series) -> _Evidence:
    if cells.dtype != pl.String:
        return _Evidence({".": 0, ",": 0})
    marked = cells.filter(cells.str.contains("[.,]"))
    if marked.cast(pl.Float64, strict=False).null_count() == 0:
        either = int(marked.str.contains(_EITHER_MARK).sum())
        return _Evidence({".": len(marked) - either, ",": 0}, either > 0)
    found = _both_readings(marked)
    counts = {
        mark: int(found.filter(pl.col(mark).is_not_null(), pl.col(other).is_null())["count"].sum())
        for mark, other in ((".", ","), (",", "."))
    }
    return _Evidence(counts, bool((found["."] != found[","]).any()))


def _first_evidence(cells: pl.Series) -> _Evidence:
    """The first rows nearly always settle it."""
    start = _evidence(cells.head(_SAMPLE))
    return (
        start if start.mark and max(start.counts.values()) > _ENOUGH_EVIDENCE else _evidence(cells)
    )


def read_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Null where a cell is no number. NaN and infinity are left for the caller."""
    if cells.dtype == pl.Float32:
        # By way of text, so that 57.16 does not become 57.15999984741211.
        return cells.cast(pl.String).cast(pl.Float64)
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64)
    text = cells.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if mark == ",":
        plain = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        numbers = pl.select(pl.when(~text.str.contains(".", literal=True)).then(plain)).to_series()
    odd = numbers.is_null() & (text != "")
    if not odd.any():
        return numbers
    spelled = text.filter(odd)
    found = _both_readings(spelled)
    values = spelled.replace_strict(found["text"], found[mark], return_dtype=pl.Float64)
    return numbers.scatter(odd.arg_true(), values)


def is_missing(cells: pl.Series) -> pl.Series:
    """Blank, or one of the words that programs write for a missing number."""
    return cells.cast(pl.String).str.contains(_MISSING).fill_null(True)


def without_missing(cells: pl.Series) -> pl.Series:
    """With null in place of those words."""
    return cells.set(is_missing(cells), None) if cells.dtype == pl.String else cells


def currency_signs(cells: pl.Series) -> set[str]:
    if cells.dtype != pl.String:
        return set()
    spelled = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).unique()
    spelled = spelled.filter(spelled.str.strip_chars().str.contains(_SPELLED))
    spelled = spelled.str.replace(r"(?i)(^|[^a-z])[cd]r\.?\s*$", "$1")
    return set(spelled.str.extract(f"({_CURRENCY})").drop_nulls().str.to_uppercase())
