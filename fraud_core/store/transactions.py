"""Writing and removing transactions: as rows for SQL, and as parts for features."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

import polars as pl
from psycopg2 import sql

from fraud_core.errors import FraudError
from fraud_core.settings.data import Role
from fraud_core.store import bulk, facts, incident_log, labels, parts, repeats
from fraud_core.store.database import Transaction, query
from fraud_core.store.files import Batch

# Below these, keeping the indexes up to date is as quick as building them afresh.
REINDEX_FROM_ROWS = 200_000
REINDEX_FROM_SHARE = 0.3  # of the rows stored
RUN_ROWS = 50_000  # days with fewer are written together, about so many rows at a time

T = TypeVar("T")


@dataclass(frozen=True)
class _Column:
    name: str
    is_numeric: bool


@dataclass(frozen=True)
class _Index:
    name: str
    definition: str


@dataclass(frozen=True)
class _Erased:
    transaction_id: str
    row_id: int


def add_columns(tx: Transaction, roles: Mapping[str, Role]) -> None:
    is_numeric = {each.name: each.is_numeric for each in tx.all(_Column, "transactions.columns")}
    for name, role in roles.items():
        if name not in is_numeric:
            statement = sql.SQL(
                "ALTER TABLE fraud.transactions ADD {0} {1};"
                "COMMENT ON COLUMN fraud.transactions.{0} IS 'Named in fraud.toml.'"
            )
            kind = sql.SQL("double precision" if role == "numeric" else "text")
            tx.cursor.execute(statement.format(sql.Identifier(name), kind))
        elif is_numeric[name] != (role == "numeric"):
            before = "columns.numeric" if is_numeric[name] else "columns.categorical or entities"
            raise FraudError(
                f"The column {name} is stored under {before}, and can't change between numbers "
                "and text. Move it back, leave it out, or load your files into a new workspace."
            )


def add(tx: Transaction, rows: pl.DataFrame, batch: Batch) -> None:
    """Store rows that are known to be new. The caller holds the `arrivals` lock."""
    first_part_id = parts.last_id(tx) + 1
    night = pl.lit(batch.first_night, pl.Date)
    frauds = []

    def prepare(rows: pl.DataFrame, first_id: int) -> dict[str, bulk.Encoded]:
        """Several small days at once, so that the cost follows the rows and not the days."""
        day, place = pl.col("business_day"), pl.int_range(pl.len())
        rows = rows.sort("business_day", "occurred_at", "transaction_id")
        rows = rows.with_columns(part_id=day.rank("dense").cast(pl.Int64) + first_id - 1)
        rows = rows.with_columns(
            row_id=pl.col("part_id") * parts.ROW_IDS_A_PART + place.over("part_id"),
            first_night=pl.max_horizontal(day, night),
            batch_id=pl.lit(batch.batch_id, pl.Int64),
        )
        records = rows.group_by("part_id", "batch_id", day, "first_night", maintain_order=True).agg(
            transactions=pl.len().cast(pl.Int32),
            column_frauds=pl.col("is_fraud").sum().cast(pl.Int32),
            has_labels=batch.has_labels,
            state=pl.lit("history" if batch.kind == "history" else "waiting"),
        )
        frauds.append(rows.filter("is_fraud").select("transaction_id", "row_id", "business_day"))
        table = rows.drop("line", "is_fraud", "part_id")
        own = table.drop("business_day", "first_night", "batch_id")
        table = table.drop(pl.selectors.starts_with("."))  # these are kept in the parts alone
        ends = records["transactions"].cum_sum()
        blobs = (
            blob
            for part_id, size, end in zip(
                records["part_id"], records["transactions"], ends, strict=True
            )
            for blob in parts.blobs(part_id, own.slice(end - size, size))
        )
        money = table.select(pl.selectors.by_name("amount", "original_amount", require_all=False))
        return {
            "fraud.parts": bulk.encode(records),
            "fraud.transactions": bulk.encode(table.with_columns(*map(bulk.as_money, money))),
            "fraud.part_columns": bulk.encode(parts.blob_table(blobs)),
        }

    stored = tx.one(int, "transactions.size")
    reindex = batch.is_history and len(rows) > max(stored * REINDEX_FROM_SHARE, REINDEX_FROM_ROWS)
    with _without_indexes(tx, reindex):
        for tables in _one_ahead(prepare, _slices(rows, first_part_id)):
            for name, encoded in tables.items():
                bulk.send(tx, name, encoded)
    if frauds:
        labels.add_from_column(tx, pl.concat(frauds), batch)


def fill_in(tx: Transaction, part_id: int, values: pl.DataFrame) -> None:
    """Set columns that were named after these rows were stored. `values` has their row_id too."""
    stored = parts.read_whole(tx, part_id, ["transaction_id", *values.columns])
    absent = (pl.lit(None, kind).alias(n) for n, kind in values.schema.items() if n not in stored)
    filled = stored.with_columns(absent).update(values, on="row_id", include_nulls=True)
    parts.write_columns(tx, part_id, filled.drop("transaction_id", "row_id"))

    changed = filled.join(values, on="row_id", how="semi").drop("row_id")
    names = [sql.Identifier(name) for name in values.columns if name != "row_id"]
    columns = sql.SQL(", ").join(names)
    tx.cursor.execute(sql.SQL(query("transactions.stage_values")).format(columns=columns))
    bulk.copy_in(tx, "incoming_values", changed)
    new = sql.SQL(", ").join(sql.SQL("{0} = incoming.{0}").format(name) for name in names)
    tx.cursor.execute(sql.SQL(query("transactions.fill_in")).format(assignments=new))


def _slices(rows: pl.DataFrame, part_id: int) -> Iterator[tuple[pl.DataFrame, int]]:
    """Runs of whole days, or pieces of one large day, each with the id of its first part."""
    days = rows.select("business_day").with_row_index().group_by("business_day").agg("index")
    days = days.sort("business_day").with_columns(size=pl.col("index").list.len())
    is_large = pl.col("size") > min(RUN_ROWS, parts.MAX_ROWS)
    run = pl.struct(
        is_large, pl.when(is_large).then("business_day"), end=pl.col("size").cum_sum() // RUN_ROWS
    )
    for _, some in days.group_by(run.rle_id().alias("run"), maintain_order=True):
        together = rows[some["index"].explode()]
        if len(some) > 1:
            yield together, part_id
            part_id += len(some)
            continue
        for piece in together.sort("occurred_at", "transaction_id").iter_slices(parts.MAX_ROWS):
            yield piece, part_id
            part_id += 1


def _one_ahead(
    prepare: Callable[[pl.DataFrame, int], T], arguments: Iterator[tuple[pl.DataFrame, int]]
) -> Iterator[T]:
    """Prepare the next part on another core while the server takes this one."""
    with ThreadPoolExecutor(1) as pool:
        ready = None
        for argument in arguments:
            following = pool.submit(prepare, *argument)
            if ready:
                yield ready.result()
            ready = following
        if ready:
            yield ready.result()


@contextmanager
def _without_indexes(tx: Transaction, worthwhile: bool) -> Iterator[None]:
    indexes = tx.all(_Index, "transactions.indexes") if worthwhile else []
    for index in indexes:
        tx.cursor.execute(f"DROP INDEX {index.name}")
    yield
    for index in indexes:
        tx.cursor.execute(index.definition)


def erase_card(tx: Transaction, card_id: str) -> list[str]:
    """Remove one card's transactions, and return their ids."""
    tx.lock("arrivals")
    erased = tx.all(_Erased, "transactions.erase_card", card_id=card_id)
    parts.remove_rows(tx, pl.Series([row.row_id for row in erased], dtype=pl.Int64))
    repeats.erase_card(tx, card_id)
    incident_log.erase_card(tx, card_id)
    return [row.transaction_id for row in erased]


def drop_days_before(tx: Transaction, day: date) -> None:
    tx.lock("arrivals")
    tx.execute("transactions.drop_days_before", day=day)
    facts.remember(tx, "kept_from", max(day, facts.kept_from(tx)).isoformat())
