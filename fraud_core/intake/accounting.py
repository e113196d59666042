"""Steps that transaction files and label files share."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fraud_core.intake.conventions import Convention
from fraud_core.intake.definitions import with_defined
from fraud_core.intake.header import LINE, TOTAL, Table
from fraud_core.intake.reading import Faults, Reading
from fraud_core.intake.texts import among, as_text
from fraud_core.settings.data import Format, header_key

FRAUD_WORDS = ("fraud", "fraudulent")
GENUINE_WORDS = ("genuine", "legit", "legitimate", "not fraud", "non-fraud")


def wanted_rows(
    table: Table, format: Format, identity: Sequence[str], marks: Convention
) -> tuple[pl.DataFrame, Faults]:
    """With the defined columns, and without totals, repeated headers and what `keep` leaves out."""
    cells = without_totals(table.cells, format.behind(identity))
    cells = _kept(cells, format, [name for name in format.keep if name not in format.define])
    cells, faults = with_defined(cells, format.define, marks)
    # A row whose definition could not be worked out is rejected, and not skipped for it.
    if defined := [name for name in format.keep if name in format.define]:
        faulty = cells.filter(~faults.sound())
        cells = pl.concat([_kept(cells.filter(faults.sound()), format, defined), faulty]).sort(LINE)
    return cells, Faults(cells[LINE], faults.found)


def _kept(cells: pl.DataFrame, format: Format, names: Sequence[str]) -> pl.DataFrame:
    for name in names:
        cells = cells.filter(among(as_text(cells[name]), format.keep[name]))
    return cells


def without_totals(cells: pl.DataFrame, identity: Sequence[str]) -> pl.DataFrame:
    """Nor repeated headers. `identity` names the columns of the time and the id."""
    extra = _totals_and_headers(cells, identity) if identity else []
    return cells.filter(~pl.col(LINE).is_in(extra)) if extra else cells


def _totals_and_headers(cells: pl.DataFrame, identity: Sequence[str]) -> list[int]:
    """A real row has a digit in its time or its id, so a merchant called Total is safe."""
    suspects = cells
    for name in identity:
        if cells[name].dtype == pl.String:
            # "Total for 14 March" has digits too, but "total-17" is an id.
            cell = pl.col(name).fill_null("")
            suspects = suspects.filter(~cell.str.contains("^[^ :]*[0-9]"))
            suspects = suspects.filter(~cell.str.contains("[0-9]") | cell.str.contains(TOTAL))
        else:
            suspects = suspects.filter(pl.col(name).is_null())
    if suspects.is_empty():
        return []
    first = pl.col(identity[0]).cast(pl.String)
    headers = [
        text
        for text in suspects.select(first.drop_nulls().unique()).to_series()
        if header_key(text) == header_key(identity[0])
    ]
    says_total = pl.any_horizontal(pl.col(pl.String).str.contains(TOTAL), pl.lit(False))
    blank = pl.all_horizontal(pl.col(*set(identity)).cast(pl.String).fill_null("") == "")
    unlabelled_total = blank & (pl.col(LINE) == cells[LINE][-1]) & (len(identity) > 1)
    return suspects.filter(says_total | unlabelled_total | first.is_in(headers))[LINE].to_list()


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
