"""Amounts and other numbers, as people and spreadsheets write them."""

from collections.abc import Sequence

import polars as pl

from fraud_core.intake.conventions import Convention

_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|(?i:kr|fr|rs|zł|kč|ft|lei|eur|usd|gbp|chf)\.?|R)"
_SPELLED = (
    rf"^(?P<before>[-+(]?\s*(?:{_CURRENCY})?\s*[-+(]?)\s*"
    r"(?P<digits>[0-9.,](?:[0-9.,'\u2019\s]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    rf"\s*(?P<after>[-)]?\s*(?:{_CURRENCY})?\s*[-)]?)$"
)
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n", "?", ".")
_SAMPLE = 200


def _grammar(mark: str) -> str:
    point, other = (r"\.", ",") if mark == "." else (",", r"\.")
    # Groups of three, or of two as in India.
    groups = (rf"(?:{gap}[0-9]{{3}})+|(?:{gap}[0-9]{{2}})+{gap}[0-9]{{3}}" for gap in (other, "_"))
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{'|'.join(groups)}))"
    return rf"^(?:{whole}(?:{point}[0-9]+)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def _both_readings(text: pl.Series) -> pl.DataFrame:
    """Each distinct text with its count, and its value under either decimal mark."""
    cleaned = pl.col("text").str.strip_chars().str.replace_all("[\u2212\u2013]", "-")
    parts = text.drop_nulls().alias("text").value_counts()
    parts = parts.with_columns(cleaned.str.extract_groups(_SPELLED).struct.unnest())
    around = pl.col("before") + pl.col("after")
    signs = around.str.replace_all("[^-+()]", "")
    sign = signs.replace_strict({"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}, default=None)
    digits = pl.col("digits").str.replace_all(r"['\u2019\s]", "_")

    def value(mark: str) -> pl.Expr:
        plain = digits.str.replace_all("[_,]" if mark == "." else "[_.]", "").str.replace(",", ".")
        number = plain.cast(pl.Float64, strict=False) * sign
        return pl.when(digits.str.contains(_grammar(mark))).then(number).alias(mark)

    return parts.select("text", "count", value("."), value(","))


class NumberReader:
    """Reads a file's number columns under the one decimal mark that they show together."""

    def __init__(self, columns: Sequence[pl.Series], convention: Convention) -> None:
        evidence, ambiguous = {".": 0, ",": 0}, None
        for cells in columns:
            if cells.dtype != pl.String:
                continue
            marked = cells.head(_SAMPLE)
            plain = marked.cast(pl.Float64, strict=False).is_not_null()
            points = marked.str.contains(".", literal=True) & ~marked.str.contains(_EITHER_MARK)
            if (plain & points).sum() > len(marked) / 2:
                evidence["."] += len(cells)
                continue
            marked = cells.filter(cells.str.contains("[.,]"))
            found = _both_readings(marked)
            for mark, other in (".,", ",."):
                only = pl.col(mark).is_not_null() & pl.col(other).is_null()
                evidence[mark] += int(found.filter(only)["count"].sum())
            if (found["."] != found[","]).any():
                ambiguous = (
                    ambiguous or f"Numbers like 1,234 or 1.234 in {cells.name} can be read two ways"
                )
            if evidence["."] + evidence[","] > _SAMPLE:
                break
        if convention.configured and min(evidence.values()) == 0 < max(evidence.values()):
            # The setting is for doubt, and a file with one kind of mark leaves none.
            self.mark = max(evidence, key=lambda mark: evidence[mark])
        else:
            self.mark = convention.decide(evidence, ambiguous)

    def read(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is no number. NaN and infinity are left for the caller."""
        if cells.dtype == pl.Float32:
            # By way of text, so that 57.16 does not become 57.15999984741211.
            return cells.cast(pl.String).cast(pl.Float64)
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            return cells.cast(pl.Float64)
        text = cells.cast(pl.String)
        numbers = text.cast(pl.Float64, strict=False)
        odd = numbers.is_null() & (text != "")
        if self.mark == ",":
            odd |= text.str.contains(".", literal=True)
        if not odd.any():
            return numbers
        spelled = text.filter(odd)
        found = _both_readings(spelled)
        values = spelled.replace_strict(found["text"], found[self.mark], return_dtype=pl.Float64)
        return numbers.scatter(odd.arg_true(), values)


def is_missing(cells: pl.Series) -> pl.Series:
    """Blank, or one of the words that programs write for a missing number."""
    return (
        cells.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(_MISSING).fill_null(True)
    )


def currency_signs(cells: pl.Series) -> set[str]:
    if cells.dtype != pl.String:
        return set()
    spelled = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).unique()
    spelled = spelled.filter(spelled.str.strip_chars().str.contains(_SPELLED))
    return set(spelled.str.extract(f"({_CURRENCY})").drop_nulls().str.to_uppercase())
