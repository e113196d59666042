"""A spreadsheet: the one sheet that has the columns."""

import logging
import re
import zipfile
from typing import IO, Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.header import (
    HEADER_WITHIN_ROWS,
    LINE,
    TYPED,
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
    positions = locate(top[index], request)
    text = grid.slice(index + 1)
    cells = pl.DataFrame({column: text[:, at] for column, at in positions.items()})
    if len(text):
        cells = cells.with_columns(_typed(book, name, index + 1, positions, request))
    cells = cells.with_columns(pl.int_range(index + 2, len(grid) + 1).alias(LINE))
    filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    return Table(top[index], cells.filter(filled))


def _typed(
    book: Any, sheet: str, first_row: int, positions: dict[str, int], request: TableRequest
) -> list[pl.Series]:
    """These columns again, so that numbers and dates keep their type and precision."""
    from fastexcel import CalamineCellError

    def load(names: list[str], kind: str | None = None) -> list[pl.Series]:
        places = sorted({positions[name] for name in names})
        if not places:
            return []
        below = {"header_row": None, "skip_rows": first_row, "schema_sample_rows": None}
        # Not by a list, whose numbers count from column A even where the table starts further in.
        found = book.load_sheet(
            sheet, use_columns=lambda column: column.index in places, dtypes=kind, **below
        ).to_polars()
        return [found[:, places.index(positions[name])].alias(name) for name in names]

    try:
        columns = load(list(positions))
    except CalamineCellError:
        if not request.names:  # a sample, of which the column may never be used
            return []
        raise Refused("A cell shows an error, such as #NAME?. Correct or clear it.") from None
    texts = [cells.name for cells in columns if cells.dtype == pl.String]
    # Read as yes or no, a number gives a value and text gives none, even "1.5".
    for flags, numbers in zip(load(texts, "boolean"), load(texts, "float"), strict=True):
        if flags.count():
            columns.append(numbers.set(flags.is_null(), None).alias(TYPED + numbers.name))
    return columns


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
