"""Finds the header row, and in it the columns that the settings name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.reading import NO_REJECTS
from fraud_core.privacy import scrub
from fraud_core.settings.data import Format, header_key

MAX_COLUMNS = 2000
HEADER_WITHIN_ROWS = 100
# The columns of a plain label file.
ID, IS_FRAUD = "transaction_id", "is_fraud"
# Keys of a table's cells that no header can take.
INTERNAL = "\x01"
LINE = "\x01line"
FIRST = "\x01first"
UNNAMED = "\x01unnamed"
# Before a column's name: its cells that the file itself marks as numbers, where others are text.
TYPED = "\x01typed "
_DATE_OR_AMOUNT = r"\s*(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\W{0,2}\d+[.,]\d+\s*$|\d{8,}\s*$)"
# A header has words in more than this share of the widest row's cells.
_MOSTLY_WORDS = 0.6
TOTAL = r"(?i)^\W*(?:(?:sub|grand)[ -]?)?(?:totals?|totale|totaal|sum|summe|gesamt\w*)\b"


@dataclass(frozen=True)
class TableRequest:
    """The columns to read, and how. With no names, every column is read."""

    section: str
    format: Format
    max_gigabytes: float
    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    # Of the required columns, those that are only ever used as numbers.
    numbers: Sequence[str] = ()
    max_rows: int | None = None

    @property
    def names(self) -> list[str]:
        return [*self.required, *self.optional]


@dataclass(frozen=True)
class Table:
    """Cells under the names that were asked for: text, or typed where the format has types."""

    header: Sequence[str]
    cells: pl.DataFrame
    rejects: pl.DataFrame = field(default_factory=NO_REJECTS.clone)
    skipped: int = 0


def find_header(rows: Iterable[Sequence[str]], request: TableRequest) -> int:
    """The first row with the configured names or, failing that, the one most like a header."""
    required = {header_key(name) for name in request.required}
    optional = {header_key(name) for name in request.optional}
    merits, data = [], []
    for index, row in enumerate(rows):
        keys = set(map(header_key, row)) - {""}
        if required and required <= keys:
            return index
        words = sum(not re.match(r"\W*\d", cell) for cell in row if cell.strip())
        merits.append((len(keys & required), len(keys & optional), words, len(keys)))
        data.append(any(re.match(_DATE_OR_AMOUNT, cell) for cell in row))
    if not any(filled for *_, filled in merits):
        raise Refused("The file is empty. Have it sent again.")
    if max(merits)[:2] > (0, 0):
        return merits.index(max(merits))
    widest = max(filled for *_, filled in merits)
    plausible = (
        i for i, merit in enumerate(merits) if merit[2] > widest * _MOSTLY_WORDS and not data[i]
    )
    index = next(plausible, merits.index(max(merits)))
    if data[index]:
        raise Refused(
            "The file has no header row: it starts with data. "
            "Export it with a first line that names the columns."
        )
    return index


def locate(header: Sequence[str], request: TableRequest) -> dict[str, int]:
    """The position of each wanted column that is there."""
    if len(header) > MAX_COLUMNS:
        raise Refused(f"The file has more than {MAX_COLUMNS:,} columns. Export fewer.")
    if not request.names:
        return {name.strip(): header.index(name) for name in header if header_key(name)}
    by_key: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        by_key.setdefault(header_key(name), []).append(position)
    positions = {}
    for name in request.names:
        alike = by_key.get(header_key(name), [])
        found = [position for position in alike if header[position].strip() == name] or alike
        if len(found) > 1:
            raise Refused(f"The file has {len(found)} columns called '{name}'. Export only one.")
        if found:
            positions[name] = found[0]
    if missing := [name for name in dict.fromkeys(request.required) if name not in positions]:
        raise Refused(_missing(missing, header if positions else (), request))
    if request.section != "file":
        # Any of these could hold verdicts, but for the row numbers that pandas writes first.
        positions |= {f"{UNNAMED}{at}": at for at in by_key.get("", []) if at}
    return positions


def quoted(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(f"'{scrub(name)[:60]}'" for name in names[:most] if name.isprintable())
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def _missing(names: Sequence[str], header: Sequence[str], request: TableRequest) -> str:
    table = "[columns]" if request.section == "file" else f"[{request.section}]"
    if header:
        asked = {header_key(name) for name in request.names}
        others = [name for name in header if header_key(name) not in asked | {""}]
        hint = f"Its other columns are {quoted(others)}. " if others else ""
        return (
            f"The file has no column {quoted(names)}. {hint}"
            f"Correct the export, or {table} in fraud.toml."
        )
    # With no known name in it, the row may be data, which is never quoted.
    return (
        f"The file has no header row with {quoted(names)}. Correct the export or {table} in "
        f"fraud.toml, or set {request.section}.delimiter or {request.section}.encoding."
    )
