"""The by-column copy of the transactions, which features and training read.

A part is at most `MAX_ROWS` rows of one file and one business day, as they first came. A row's id
holds its part's.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl
from polars.datatypes import DataTypeClass

from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.timeline.arrivals import ROW_IDS_A_PART, Part
from fraud_core.timeline.clock import Cutoff

MAX_ROWS = 250_000
# Each blob costs a fixed time, so a part with fewer rows than this keeps all its columns in one.
ROWS_FOR_A_BLOB_EACH = 500
ALL_COLUMNS = "*"
SHARED_BY_ITS_ROWS = ("business_day", "first_night")
PART_ID = pl.col("row_id") // ROW_IDS_A_PART


@dataclass(frozen=True)
class Due(Part):
    is_due_whole: bool  # every row that has no alert is to be scored
    due_rows: list[int]  # these are, even if they have one


def stored(tx: Transaction, cutoff: Cutoff | None = None) -> list[Part]:
    """Oldest first, with those whose rows retention has removed."""
    return tx.all(Part, "parts.all", batch_id=cutoff and cutoff.batch_id)


def between(
    tx: Transaction, first_day: date, last_day: date, cutoff: Cutoff | None = None
) -> list[Part]:
    """Oldest first. Those whose rows retention has removed are left out."""
    batch_id = cutoff and cutoff.batch_id
    return tx.all(Part, "parts.between", first_day=first_day, last_day=last_day, batch_id=batch_id)


def with_ids(tx: Transaction, part_ids: Iterable[int]) -> list[Part]:
    return tx.all(Part, "parts.with_ids", part_ids=list(part_ids))


def of_rows(row_ids: pl.Series) -> list[int]:
    return (row_ids.drop_nulls() // ROW_IDS_A_PART).unique().sort().to_list()


def last_id(tx: Transaction) -> int:
    return tx.one(int, "parts.last_id")


def blobs(part_id: int, rows: pl.DataFrame) -> Iterator[tuple[int, str, bytes]]:
    """The rows of `fraud.part_columns` for one part."""
    if len(rows) < ROWS_FOR_A_BLOB_EACH:
        yield part_id, ALL_COLUMNS, bulk.to_blob(rows)
    else:
        yield from ((part_id, column.name, bulk.to_blob(column.to_frame())) for column in rows)


def blob_table(found: Iterable[tuple[int, str, bytes]]) -> pl.DataFrame:
    schema = {"part_id": pl.Int64, "name": pl.String, "parquet": pl.Binary}
    return pl.DataFrame(list(found), schema, orient="row")


def read_whole(tx: Transaction, part_id: int, names: list[str] | None = None) -> pl.DataFrame:
    wanted = names and [*names, ALL_COLUMNS]
    found = tx.all(bytes, "parts.read_columns", part_id=part_id, names=wanted)
    columns = {column.name: column for blob in found for column in bulk.from_blob(blob)}
    return pl.DataFrame([column for name, column in columns.items() if name in (names or columns)])


def read(
    tx: Transaction, part: Part, schema: Mapping[str, pl.DataType | DataTypeClass]
) -> pl.DataFrame:
    """These columns of a part. One that was named only later is null."""
    rows = read_whole(tx, part.part_id, list(schema))
    shared = {name: getattr(part, name) for name in SHARED_BY_ITS_ROWS}
    absent = (name for name in schema if name not in rows.columns)
    filled = (pl.lit(shared.get(name), schema[name]).alias(name) for name in absent)
    return rows.with_columns(filled).select(list(schema))


def filled_in_columns(tx: Transaction, part_id: int) -> list[str]:
    return tx.all(str, "parts.filled_in_columns", part_id=part_id)


def write_columns(tx: Transaction, part_id: int, columns: pl.DataFrame) -> None:
    """For columns that were named after the part was stored."""
    for column in columns:
        blob = bulk.to_blob(column.to_frame())
        tx.execute("parts.write_column", part_id=part_id, name=column.name, parquet=blob)


def remove_rows(tx: Transaction, row_ids: pl.Series) -> None:
    for part_id in of_rows(row_ids):
        kept = read_whole(tx, part_id).filter(~pl.col("row_id").is_in(row_ids.implode()))
        later = filled_in_columns(tx, part_id)
        tx.execute("parts.clear_columns", part_id=part_id)
        if len(kept):
            bulk.copy_in(tx, "fraud.part_columns", blob_table(blobs(part_id, kept.drop(later))))
            write_columns(tx, part_id, kept.select(later))
        else:
            make_history(tx, [part_id])  # nothing is left to score


def add_label_column(
    tx: Transaction, row_ids: pl.Series, batch_id: int, night: date | None
) -> None:
    """Note that these stored rows have come again with one."""
    part_ids, counts = (row_ids // ROW_IDS_A_PART).value_counts()
    found = {"part_ids": part_ids.to_list(), "counts": counts.to_list()}
    tx.execute("parts.add_label_column", night=night, batch_id=batch_id, **found)
    count_column_frauds(tx, part_ids.to_list())


def count_column_frauds(tx: Transaction, part_ids: list[int]) -> None:
    tx.execute("parts.count_column_frauds", part_ids=part_ids)


def count_unscored(tx: Transaction) -> int:
    return tx.one(int, "parts.count_unscored")


def make_due(tx: Transaction, cutoff: Cutoff, days_again: Iterable[date]) -> None:
    """All that waits and had come by the cut-off, and all of these days that is scored already."""
    tx.execute("parts.make_due", batch_id=cutoff.batch_id, days_again=list(days_again))


def make_rows_due(tx: Transaction, row_ids: Sequence[int]) -> None:
    if row_ids:
        tx.execute("parts.make_rows_due", row_ids=list(row_ids))


def due(tx: Transaction, part_ids: list[int] | None = None) -> list[Due]:
    return tx.all(Due, "parts.due", part_ids=part_ids)


def claim(tx: Transaction, part_ids: list[int]) -> list[Due]:
    """Those that are still due, held until the transaction ends."""
    return tx.all(Due, "parts.claim", part_ids=part_ids)


def mark_scored(tx: Transaction, part_id: int) -> None:
    tx.execute("parts.mark_scored", part_id=part_id)


def make_history(tx: Transaction, part_ids: list[int]) -> None:
    """These parts await no score any more. Those that have none are only learned from."""
    tx.execute("parts.make_history", part_ids=part_ids)
