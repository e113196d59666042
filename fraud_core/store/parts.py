"""The by-column copy of the transactions, which features and training read.

A part is at most `MAX_ROWS` rows of one file and one business day. A row's id holds its part's.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.timeline.clock import Cutoff

MAX_ROWS = 250_000
ROW_IDS_A_PART = 1_000_000
SHARED_BY_ITS_ROWS = ("business_day", "first_night", "has_labels", "labelled_night")


@dataclass(frozen=True)
class Part:
    part_id: int
    batch_id: int
    business_day: date
    first_night: date
    transactions: int
    state: str
    has_labels: bool
    labelled_night: date | None


def between(
    tx: Transaction, first_day: date, last_day: date, cutoff: Cutoff | None = None
) -> list[Part]:
    """Oldest first. Those whose rows retention has removed are left out."""
    batch_id = cutoff and cutoff.batch_id
    return tx.all(Part, "parts.between", first_day=first_day, last_day=last_day, batch_id=batch_id)


def make_history(tx: Transaction, part_ids: list[int]) -> None:
    """These parts will be learned from, and never scored."""
    tx.execute("parts.make_history", part_ids=part_ids)


def encode(part_id: int, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of `fraud.part_columns` for one part."""
    blobs = [bulk.to_blob(column.to_frame()) for column in rows]
    columns = pl.DataFrame({"name": rows.columns, "parquet": blobs})
    return columns.with_columns(part_id=pl.lit(part_id, pl.Int64))


def read_whole(tx: Transaction, part_id: int, names: list[str] | None = None) -> pl.DataFrame:
    found = tx.rows("parts.read_columns", part_id=part_id, names=names)
    return pl.DataFrame([bulk.from_blob(column.parquet).to_series() for column in found])


def read(tx: Transaction, part: Part, schema: Mapping[str, Any]) -> pl.DataFrame:
    """These columns of a row of `fraud.parts`. One that was named only later is null."""
    rows = read_whole(tx, part.part_id, list(schema))
    shared = {name: getattr(part, name) for name in SHARED_BY_ITS_ROWS}
    absent = (name for name in schema if name not in rows.columns)
    filled = (pl.lit(shared.get(name), schema[name]).alias(name) for name in absent)
    return rows.with_columns(filled).select(list(schema))


def of_rows(row_ids: pl.Series) -> list[int]:
    return (row_ids // ROW_IDS_A_PART).unique().sort().to_list()


def remove_rows(tx: Transaction, row_ids: pl.Series) -> None:
    for part_id in of_rows(row_ids):
        kept = read_whole(tx, part_id).filter(~pl.col("row_id").is_in(row_ids.implode()))
        tx.execute("parts.clear_columns", part_id=part_id)
        if len(kept):
            bulk.copy_in(tx, "fraud.part_columns", encode(part_id, kept))
        else:
            tx.execute("parts.make_history", part_ids=[part_id])  # nothing is left to score


def add_label_column(tx: Transaction, row_ids: pl.Series, night: date | None) -> list[date]:
    """Note that these stored rows have come again with one. Returns the days that gain by it."""
    part_ids, counts = (row_ids // ROW_IDS_A_PART).value_counts()
    found = {"part_ids": part_ids.to_list(), "counts": counts.to_list()}
    return [day for (day,) in tx.rows("parts.add_label_column", night=night, **found)]
