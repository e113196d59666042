"""Delimited text, a block at a time. A broken row costs that row and no other."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.csv as arrow_csv

from fraud_core.errors import Refused
from fraud_core.intake.header import (
    FIRST,
    HEADER_WITHIN_ROWS,
    LINE,
    TOTAL,
    Table,
    TableRequest,
    find_header,
    locate,
)
from fraud_core.intake.numbers import has_plain_points
from fraud_core.intake.readers.text import blocks, ends_open
from fraud_core.intake.reading import NO_REJECTS
from fraud_core.intake.texts import among

_MAX_BROKEN = 1_000_000
# Rarest in a column's name first, for a header that holds more than one of them.
_DELIMITERS = "\t;|,"
_SNIFFED_CHARACTERS = 2000
# Under the csv module's limit on a field.
_MEASURED_CHARACTERS = 100_000
_TRAILER = "trailer|trl|footer|eof"
_FOOTER = (
    rf"(?i)^\W*(?:{_TRAILER}|end of|(?:record|row)s? ?count|number of|generated"
    r"|report|[0-9]+ (?:rows?|records?))\b"
)
_RECORD_TYPE = "^[A-Z]{1,6}$"


def recognises(start: bytes) -> bool:
    """It has no mark of its own, so it is tried last."""
    return True


def read(file: IO[bytes], request: TableRequest) -> Table:
    rest = blocks(file, request)
    first = next(rest, "\n")
    *top, _ = first.split("\n", HEADER_WITHIN_ROWS)
    index = find_header((_split(line, request)[1] for line in top), request)
    delimiter, header = _split(top[index], request)
    positions = locate(header, request) | {FIRST: 0}
    width = _width(header, top[index + 1 :], delimiter)
    layout = _Layout(delimiter, width, {name: at for name, at in positions.items() if at < width})
    layout = replace(layout, row_types=_record_types(header, top[index + 1 :], layout, request))
    body = first[sum(len(line) + 1 for line in top[: index + 1]) :]

    tables, line = [], index + 2
    for block in chain([body], rest):
        lines = block.count("\n")
        tables.append(layout.read(block, line, lines))
        if len(tables) == 1 and request.numbers:
            # As numbers, the columns of a wide file take a third of the time and memory.
            floats = [
                n for n in request.numbers if positions[n] and has_plain_points(tables[0].cells[n])
            ]
            layout = replace(layout, floats=floats)
            tables[0] = layout.read(block, line, lines)
        line += lines
        if (broken := sum(len(table.rejects) for table in tables)) > max(_MAX_BROKEN, line / 2):
            raise Refused(f"{broken:,} rows do not have the header's columns. Correct the export.")
        if request.max_rows and line > request.max_rows:
            break
    cells = pl.concat((table.cells for table in tables), how="vertical_relaxed")
    # A trailer may be padded to the width of a row.
    trailers = int(cells[FIRST].tail(1).str.contains(f"(?i)^(?:{_TRAILER})$").sum())
    return Table(
        header,
        cells.head(len(cells) - trailers),
        pl.concat(table.rejects for table in tables),
        sum(table.skipped for table in tables) + trailers,
    )


def _split(line: str, request: TableRequest) -> tuple[str, list[str]]:
    """The header alone gives the dialect, so no odd row further down can sway it."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        delimiter = (
            request.format.delimiter
            or sniffer.sniff(line[:_SNIFFED_CHARACTERS], _DELIMITERS).delimiter
        )
        return delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return ",", [line.strip('" ')]


def _width(header: list[str], below: list[str], delimiter: str) -> int:
    """Some systems end every row with spare delimiters, or only the header."""
    lines = [line[:_MEASURED_CHARACTERS] for line in below if line.strip()]
    rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines]
    usual = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(header)
    usual_rows = [row for row in rows if len(row) == usual]
    is_spare = not any(
        cell for row in (header, *usual_rows) for cell in row[min(usual, len(header)) :]
    )
    return usual if is_spare and (usual < len(header) or len(usual_rows) > 1) else len(header)


def _record_types(
    header: list[str], below: list[str], layout: "_Layout", request: TableRequest
) -> Sequence[str]:
    """Where the first column gives each line's type, as PayPal's does: those of real rows."""
    for name, values in request.format.keep.items():
        if layout.positions.get(name) == 0 and name not in request.format.define:
            return values
    rows = (line.split(layout.delimiter) for line in below)
    firsts = {row[0].strip('"') for row in rows if len(row) >= layout.width} - {header[0]}
    is_typed = len(firsts) == 1 and all(re.match(_RECORD_TYPE, tag) for tag in (header[0], *firsts))
    return list(firsts) if is_typed else ()


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    width: int
    positions: dict[str, int]
    floats: Sequence[str] = ()
    row_types: Sequence[str] = ()

    def read(self, block: str, first_line: int, lines: int) -> Table:
        if ' "' not in block or f'{self.delimiter} "' not in block:
            try:
                cells = self._parse(block)
            except pa.ArrowInvalid:
                return self._read_with_care(block, first_line)
            blank = pl.all_horizontal(
                pl.col(pl.String).str.strip_chars_start().str.len_bytes() == 0
            )
            unnamed = cells.filter(pl.col(FIRST).str.len_bytes() <= 1)
            if len(cells) == lines and not ends_open(block) and unnamed.filter(blank).is_empty():
                numbers = pl.int_range(first_line, first_line + lines, eager=True)
                return Table((), cells.with_columns(numbers.alias(LINE)))
        return self._read_with_care(block, first_line)

    def _parse(self, text: str) -> pl.DataFrame:
        if not text:
            types = dict.fromkeys(self.positions, pl.String)
            return pl.DataFrame(schema=types | dict.fromkeys(self.floats, pl.Float64))
        names = [str(position) for position in range(self.width)]
        wanted = {str(position): pa.string() for position in self.positions.values()}
        wanted |= {str(self.positions[name]): pa.float64() for name in self.floats}
        data = text.encode()
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=wanted, include_columns=list(wanted), check_utf8=False
            ),
        )
        columns = [table[str(position)] for position in self.positions.values()]
        return pl.DataFrame(pa.table(columns, names=list(self.positions)))

    def _read_with_care(self, block: str, first_line: int) -> Table:
        """Cut the block into records, set the broken ones aside, and parse the others."""
        records = self._records(block).with_columns(
            spans=pl.col("text").str.count_matches("\n", literal=True).cast(pl.Int64)
        )
        mark, text = re.escape(self.delimiter), pl.col("text")
        records = (
            records.with_columns(line=first_line + pl.col("spans").cum_sum() - pl.col("spans"))
            .filter(~text.str.contains(rf'^(?:\s|{mark}|""|\x1a)*$'))
            .with_columns(text.str.replace_all(rf'(^|{mark}) +("[^"]*")', "$1$2"))
        )
        unquoted = text.str.replace_all(rf'(^|{mark})"(?:[^"]|"")*"', "${1}_")
        records = records.with_columns(
            fields=unquoted.str.count_matches(self.delimiter, literal=True) + 1,
            unclosed=unquoted.str.contains(rf'(?:^|{mark})"|(?:^|{mark})_"'),
        )
        whole = (pl.col("fields") == self.width) & ~pl.col("unclosed")
        good, broken = records.filter(whole), records.filter(~whole)
        is_short = pl.col("fields") <= max(3, self.width // 2)
        is_footer = text.str.contains(f"{TOTAL}|{_FOOTER}") & is_short
        if self.row_types:
            tag = broken["text"].str.extract(rf'^"?([^"\n{mark}]*)')
            is_footer |= pl.lit(tag.str.contains(_RECORD_TYPE) & ~among(tag, self.row_types))
        reason = (
            pl.when("unclosed")
            .then(pl.lit("a quotation mark is never closed"))
            .otherwise(pl.format(f"has {{}} fields where the header has {self.width}", "fields"))
        )
        rejects = broken.filter(~is_footer).select("line", reason=reason)
        try:
            cells = self._parse("".join(good["text"]))
        except pa.ArrowInvalid:
            cells = replace(self, floats=())._parse("".join(good["text"]))
        cells = cells.with_columns(good["line"].alias(LINE))
        return Table((), cells, pl.concat([NO_REJECTS, rejects]), len(broken) - len(rejects))

    def _records(self, block: str) -> pl.DataFrame:
        """Each record with its line ends: one line, or several if a quoted value spans them."""
        mark = re.escape(self.delimiter)
        value = rf'(?: *"(?:[^"]|"")*" *|[^"\n{mark}][^\n{mark}]*|)'
        found = pl.Series("text", [block]).str.extract_all(rf"{value}(?:{mark}{value})*\n|.*\n")
        text = pl.col("text")
        # Two stray quotation marks would swallow the rows between them, delimiters and all.
        lines = text.str.count_matches("\n", literal=True)
        marks = text.str.count_matches(self.delimiter, literal=True)
        swallowed = (lines > 1) & (marks >= lines * (self.width - 1))
        parts = (
            pl.when(swallowed).then(text.str.extract_all(".*\n")).otherwise(pl.concat_list(text))
        )
        return found.explode().drop_nulls().to_frame().select(parts.explode())
