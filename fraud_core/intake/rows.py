"""Steps that transaction files and label files share."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fraud_core.intake.cards import tokenise_strays
from fraud_core.intake.header import LINE, TOTAL, Table
from fraud_core.intake.reading import Faults, Reading
from fraud_core.intake.texts import among, as_text, joined, read_text
from fraud_core.settings.data import Format, header_key

FRAUD_WORDS = ("fraud", "fraudulent")
GENUINE_WORDS = ("genuine", "legit", "legitimate", "not fraud", "non-fraud")


def wanted_rows(table: Table, format: Format, anchor: str) -> pl.DataFrame:
    """Without totals, repeated headers and what `keep` leaves out.

    A real row has a digit in its `anchor` column, so a merchant called Total is safe.
    """
    cells = table.cells
    if cells[anchor].dtype == pl.String:
        cell = pl.col(anchor).fill_null("")
        suspects = cells.filter(~cell.str.contains("[0-9]") | cell.str.contains(TOTAL))
        says_total = pl.any_horizontal(pl.col(pl.String).str.contains(TOTAL))
        repeats = [
            text
            for text in suspects[anchor].drop_nulls().unique()
            if header_key(text) == header_key(anchor)
        ]
        if extra := suspects.filter(says_total | cell.is_in(repeats))[LINE].to_list():
            cells = cells.filter(~pl.col(LINE).is_in(extra))
    for name, values in format.keep.items():
        cells = cells.filter(among(as_text(cells[name]), values))
    return cells


def read_ids(columns: Sequence[pl.Series], key: bytes, faults: Faults) -> pl.Series:
    parts = [read_text(cells, faults, is_id=True) for cells in columns]
    ids = joined([tokenise_strays(part, key) for part in parts])
    faults.add(ids.is_null(), f"{columns[0].name} is blank")
    return ids


def account(
    table: Table, rows: pl.DataFrame, faults: Faults, has_labels: bool, formats: dict[str, Any]
) -> Reading:
    """`rows` are all that were not skipped, the faulty ones among them."""
    rows_read = len(table.cells) + len(table.rejects) + table.skipped
    rejects = pl.concat([table.rejects, faults.rejects()]).sort("line")
    if faults.found:
        rows = rows.filter(faults.sound())
    return Reading(
        rows, rejects, rows_read, rows_read - len(rows) - len(rejects), has_labels, formats
    )
