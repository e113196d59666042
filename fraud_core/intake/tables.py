"""Any supported file as a table of cells, each row with its line."""

import io
import logging
import re
from pathlib import Path
from typing import IO, Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.delimited import read_delimited
from fraud_core.intake.header import (
    FIRST,
    HEADER_WITHIN_ROWS,
    LINE,
    Request,
    Table,
    find_header,
    locate,
    quoted,
)
from fraud_core.intake.json_lines import read_json_lines
from fraud_core.intake.unpack import DAMAGED, check_size, unpacked

# Offered every code page, detectors take a short Western file for Turkish, Baltic or Hebrew.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Whole words of accents, or an accent in UTF-8: Windows-1252 would make gibberish of these.
_NOT_WESTERN = rb"[\x80-\x9f\xa1-\xff]{4}|(?:[\x81-\x9f][\x40-\xfc]){3}|\xc3[\xa1-\xbf]"
_SAMPLE_BYTES = 1 << 16


def read_table(path: Path, request: Request, scratch: Path) -> Table:
    with unpacked(path, scratch, request.max_gigabytes) as (file, kind):
        read = {"parquet": _read_parquet, "workbook": _read_workbook, "text": _read_text}[kind]
        return read(file, request)


def _read_text(file: IO[bytes], request: Request) -> Table:
    encoding = request.format.encoding or _encoding(file, request.section)
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig" if encoding in ("ascii", "utf-8") else encoding)
    try:
        is_json = re.match(r'[\s\[]*\{\s*"', text.read(1000))
        text.seek(0)
        return read_json_lines(text, request) if is_json else read_delimited(text, request)
    except UnicodeError:
        raise Refused(
            f"The file is not {encoding} text throughout. "
            f"Save it as UTF-8, or set {request.section}.encoding."
        ) from None


def _encoding(file: IO[bytes], section: str) -> str:
    # Plain ASCII tells nothing, so the sample takes in the first stretch that is not.
    sample = file.read(_SAMPLE_BYTES)
    if sample.isascii():
        later = iter(lambda: file.read(_SAMPLE_BYTES), b"")
        sample += next((stretch for stretch in later if not stretch.isascii()), b"")
    sample += file.read(_SAMPLE_BYTES)
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"
    import chardet

    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    if encoding == "Windows-1252" and re.search(_NOT_WESTERN, sample):
        raise Refused(
            "The file is neither UTF-8 throughout, nor UTF-16, nor Western European text. "
            f"Save it as UTF-8, or set {section}.encoding to its code page, such as cp1251."
        )
    return encoding


def _read_parquet(file: IO[bytes], request: Request) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        # Repeated values take next to no room in the file, but eight bytes each once read.
        header = parquet.schema_arrow.names
        positions = locate(header, request)
        cells = min(parquet.metadata.num_rows, request.max_rows or 2**62) * len(positions)
        size = max(cells * 8, sum(group.total_byte_size for group in groups))
        check_size(size, request.max_gigabytes)
        file.seek(0)
        wanted = {name: header[at] for name, at in positions.items()}
        read = pl.read_parquet(file, columns=sorted(set(wanted.values())), n_rows=request.max_rows)
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise Refused(DAMAGED) from None
    nested = [name for name, column in wanted.items() if read[column].dtype.is_nested()]
    if nested and request.required:
        raise Refused(f"{quoted(nested)} holds lists or records. Export plain columns.")
    columns = {name: _plain(read[column]) for name, column in wanted.items() if name not in nested}
    return Table(header, pl.DataFrame(columns | {LINE: pl.int_range(1, len(read) + 1, eager=True)}))


def _plain(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    if cells.dtype == pl.Binary:
        # Older writers do not mark their text as text.
        return pl.Series(
            [raw.decode(errors="backslashreplace") if raw else None for raw in cells],
            dtype=pl.String,
        )
    return cells.cast(pl.String) if cells.dtype in (pl.Null, pl.Categorical, pl.Enum) else cells


def _read_workbook(file: IO[bytes], request: Request) -> Table:
    import fastexcel

    # It warns of every empty column.
    logging.getLogger("fastexcel").setLevel(logging.ERROR)
    tables, refusals = {}, []
    try:
        book = fastexcel.read_excel(file.read())
        for name in book.sheet_names:
            if request.format.sheet in (None, name):
                try:
                    tables[name] = _read_sheet(book, name, request)
                except Refused as refusal:
                    refusals.append(refusal)
    except fastexcel.FastExcelError:
        raise Refused(f"{DAMAGED} A workbook must have no password.") from None
    if len(tables) > 1 and not request.required and not request.optional:
        return max(tables.values(), key=lambda table: len(table.cells))
    if len(tables) == 1:
        return next(iter(tables.values()))
    if refusals and not tables:
        raise refusals[0]
    raise Refused(
        f"Set {request.section}.sheet to the sheet to read: "
        f"one of {quoted(list(tables) or book.sheet_names)}."
    )


def _read_sheet(book: Any, name: str, request: Request) -> Table:
    grid = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    top = grid.head(HEADER_WITHIN_ROWS).fill_null("").rows()
    index = find_header(top, request)
    positions = locate(top[index], request) | {FIRST: 0}
    # Again below the header, where a column of numbers or dates keeps its type and precision.
    typed = book.load_sheet(name, header_row=None, skip_rows=index + 1, schema_sample_rows=None)
    text = grid.slice(index + 1)
    body = typed.to_polars() if len(text) else text
    cells = pl.DataFrame({column: _plain(body[:, at]) for column, at in positions.items()})
    cells = cells.with_columns(pl.int_range(index + 2, len(grid) + 1).alias(LINE))
    filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    return Table(top[index], cells.filter(filled))
