"""Writing and removing transactions: as rows for SQL, and as parts for features."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from typing import Any

import polars as pl
from psycopg2 import sql

from fraud_core.errors import FraudError
from fraud_core.settings.data import Role
from fraud_core.store import bulk, facts, labels, parts
from fraud_core.store.database import Transaction

# Below these, keeping the indexes up to date is as quick as building them afresh.
REINDEX_FROM_ROWS = 200_000
REINDEX_FROM_SHARE = 0.3  # of the rows stored


def add_columns(tx: Transaction, roles: Mapping[str, Role]) -> None:
    is_numeric = dict(tx.rows("transactions.columns"))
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


def add(
    tx: Transaction, rows: pl.DataFrame, batch_id: int, *, history: bool, has_labels: bool
) -> None:
    """Store rows that are known to be new. The caller holds the `arrivals` lock."""
    size = tx.row("transactions.size")
    # History counts as known on its own day. Anything else waits for a night that is yet to run.
    next_night = None if history else tx.row("facts.clock").next_night
    main_day = main_last_day(rows)
    frauds = []

    def prepare(
        part_id: int, part: pl.DataFrame
    ) -> tuple[dict[str, Any], bulk.Encoded, bulk.Encoded]:
        day = part["business_day"][0]
        record = {
            "part_id": part_id,
            "batch_id": batch_id,
            "business_day": day,
            "first_night": max(day, next_night or day),
            "transactions": len(part),
            "has_labels": has_labels,
            "state": "history" if history else "waiting",
            "is_ahead": day > main_day,
        }
        part = part.with_columns(row_id=pl.int_range(pl.len()) + part_id * parts.ROW_IDS_A_PART)
        frauds.append(part.filter("is_fraud").select("transaction_id", "row_id", "business_day"))
        part = part.drop("line", "is_fraud")
        money = part.select(pl.selectors.by_name("amount", "original_amount", require_all=False))
        table = part.with_columns(
            *map(bulk.as_money, money),
            first_night=pl.lit(record["first_night"]),
            batch_id=pl.lit(batch_id, pl.Int64),
        )
        return (
            record,
            bulk.encode(table),
            bulk.encode(parts.encode(part_id, part.drop("business_day"))),
        )

    reindex = history and len(rows) > max(size.transactions * REINDEX_FROM_SHARE, REINDEX_FROM_ROWS)
    with _without_indexes(tx, reindex):
        numbered = enumerate(_slices(rows), size.last_part_id + 1)
        for record, table, columns in _one_ahead(prepare, numbered):
            tx.execute("parts.add", **record)
            bulk.send(tx, "fraud.transactions", table)
            bulk.send(tx, "fraud.part_columns", columns)
    if frauds:
        labels.add_from_column(tx, pl.concat(frauds), batch_id, next_night)
    labels.match_early_labels(tx)


def main_last_day(rows: pl.DataFrame) -> date:
    """The last day with a real share of the rows. A few past midnight, or mistyped, are ahead."""
    days = rows["business_day"].value_counts()
    main = days.filter(pl.col("count") >= pl.col("count").mean() / 3)["business_day"]
    return max(main, default=date.min)


def _slices(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each day's rows in time order, a part at a time."""
    days = rows.select("business_day").with_row_index().group_by("business_day").agg("index")
    for positions in days.sort("business_day")["index"]:
        day = rows[positions].sort("occurred_at", "transaction_id")
        yield from day.iter_slices(parts.MAX_ROWS)


def _one_ahead(prepare: Any, arguments: Iterator[tuple[Any, ...]]) -> Iterator[Any]:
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
    indexes = tx.rows("transactions.indexes") if worthwhile else []
    for index in indexes:
        tx.cursor.execute(f"DROP INDEX {index.name}")
    yield
    for index in indexes:
        tx.cursor.execute(index.definition)


def erase_card(tx: Transaction, card_id: str) -> list[str]:
    """Remove one card's transactions, and return their ids."""
    tx.lock("arrivals")
    erased = tx.rows("transactions.erase_card", card_id=card_id)
    parts.remove_rows(tx, pl.Series([row.row_id for row in erased], dtype=pl.Int64))
    return [row.transaction_id for row in erased]


def drop_days_before(tx: Transaction, day: date) -> None:
    tx.lock("arrivals")
    tx.execute("transactions.drop_days_before", day=day)
    facts.remember(tx, "kept_from", max(day.isoformat(), facts.recall(tx, "kept_from") or ""))
