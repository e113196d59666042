"""A spreadsheet: the one sheet that has the columns."""

import logging
import re
import zipfile
from typing import IO, Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.header import (
    FIRST,
    HEADER_WITHIN_ROWS,
    LINE,
    Table,
    TableRequest,
    find_header,
    locate,
    quoted,
)
from fraud_core.intake.readers.unpack import DAMAGED, ZIP, check_size, refusing_damage

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_BYTES_OF_A_CELL = 32


def recognises(start: bytes) -> bool:
    """Any other kind of zip has been unpacked by now."""
    return start.startswith((*ZIP, _OLD_EXCEL))


def read(file: IO[bytes], request: TableRequest) -> Table:
    import fastexcel

    if file.read(4) != _OLD_EXCEL:
        with refusing_damage():
            _check_sheet_sizes(zipfile.ZipFile(file), request.max_gigabytes)
    file.seek(0)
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
    except fastexcel.CalamineCellError:
        raise Refused("A cell shows an error, such as #NAME?. Correct or clear it.") from None
    except fastexcel.FastExcelError:
        raise Refused(f"{DAMAGED} A workbook must have no password.") from None
    if len(tables) > 1 and not request.names:
        return max(tables.values(), key=lambda table: len(table.cells))
    if len(tables) == 1:
        return next(iter(tables.values()))
    if refusals and not tables:
        raise refusals[0]
    raise Refused(
        f"Set {request.section}.sheet to the sheet to read: "
        f"one of {quoted(list(tables) or book.sheet_names)}."
    )


def _read_sheet(book: Any, name: str, request: TableRequest) -> Table:
    grid = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    top = grid.head(HEADER_WITHIN_ROWS).fill_null("").rows()
    index = find_header(top, request)
    positions = locate(top[index], request) | {FIRST: 0}
    # Again below the header, where a column of numbers or dates keeps its type and precision.
    typed = book.load_sheet(name, header_row=None, skip_rows=index + 1, schema_sample_rows=None)
    text = grid.slice(index + 1)
    body = typed.to_polars() if len(text) else text
    cells = pl.DataFrame({column: body[:, at] for column, at in positions.items()})
    cells = cells.with_columns(pl.int_range(index + 2, len(grid) + 1).alias(LINE))
    filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    return Table(top[index], cells.filter(filled))


def _check_sheet_sizes(archive: zipfile.ZipFile, max_gigabytes: float) -> None:
    """A sheet is held as a full grid, so one stray cell in its far corner could fill the memory."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (
            corner := re.search(
                rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(name).read(4096)
            )
        ):
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
            check_size(columns * int(corner[2]) * _BYTES_OF_A_CELL, max_gigabytes)
