"""Any supported file as a table of cells, each row with its line."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from fraud_core.intake.header import Table, TableRequest
from fraud_core.intake.readers import delimited, json_records, parquet, workbook
from fraud_core.intake.readers.unpack import unpacked

# A format is a module with `recognises` and `read`. The first to recognise a file reads it.
READERS = (parquet, workbook, json_records, delimited)
_BYTES_TO_RECOGNISE = 4096


def read_table(path: Path, request: TableRequest, scratch: Path) -> Table:
    with unpacked(path, scratch, request.max_gigabytes) as file:
        start = file.read(_BYTES_TO_RECOGNISE)
        file.seek(0)
        table = next(reader for reader in READERS if reader.recognises(start)).read(file, request)
    return replace(table, cells=pl.DataFrame([_plain(cells) for cells in table.cells]))


def _plain(cells: pl.Series) -> pl.Series:
    """A column of a rarer type as numbers or text."""
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    if cells.dtype == pl.Binary:
        # Older writers do not mark their text as text.
        texts = [raw.decode(errors="backslashreplace") if raw else None for raw in cells]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String) if cells.dtype in (pl.Null, pl.Categorical, pl.Enum) else cells
