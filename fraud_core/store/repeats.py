"""Tell new transactions from repeats: the same id is a duplicate, or a conflict if it differs."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from fraud_core.store import bulk, facts, parts
from fraud_core.store.database import Transaction

# A label may be added when a row is sent again, and rates may change, so neither is its content.
NOT_CONTENT = {"line", "transaction_id", "row_id", "business_day", "is_fraud"}


@dataclass(frozen=True)
class Sorted:
    new: pl.DataFrame
    duplicates: int
    rejects: pl.DataFrame  # line, reason
    # Stored rows that came again: transaction_id, row_id, business_day, is_fraud.
    repeated: pl.DataFrame


def sort_out(tx: Transaction, rows: pl.DataFrame) -> Sorted:
    rows, too_old = _split(rows, pl.col("business_day") < _kept_from(tx))
    stored = _stored_ids(tx, rows["transaction_id"])
    fresh, known = _split(rows, pl.col("transaction_id").is_in(stored["transaction_id"].implode()))
    new, again = _split(fresh, ~pl.col("transaction_id").is_first_distinct())

    conflicts = [_differing(again, new)] if len(again) else []
    for part_id in parts.of_rows(stored["row_id"].drop_nulls()):
        conflicts.append(_differing(known, parts.read_whole(tx, part_id)))
    conflicting = pl.concat([rows["line"].clear(), *conflicts])
    rejects = pl.concat(
        [
            _reject(conflicting, "conflict: this id was already given to other content"),
            _reject(too_old["line"], "its day is older than the retention setting keeps"),
        ]
    )

    says_fraud = pl.col("is_fraud") & ~pl.col("line").is_in(conflicting.implode())
    also_fraud = pl.col("transaction_id").is_in(
        again.filter(says_fraud)["transaction_id"].implode()
    )
    agreeing = known.filter(~pl.col("line").is_in(conflicting.implode()))
    repeated = agreeing.join(stored.drop_nulls(), on="transaction_id")
    return Sorted(
        new.with_columns(pl.col("is_fraud") | also_fraud) if len(again) else new,
        len(known) + len(again) - len(conflicting),
        rejects,
        repeated.group_by("transaction_id", "row_id", "business_day")
        .agg(pl.col("is_fraud").any())
        .sort("row_id"),
    )


def _kept_from(tx: Transaction) -> date:
    return date.fromisoformat(facts.recall(tx, "kept_from") or date.min.isoformat())


def _stored_ids(tx: Transaction, ids: pl.Series) -> pl.DataFrame:
    tx.execute("transactions.stage_ids")
    if tx.row("transactions.size").transactions:
        bulk.copy_in(tx, "incoming_ids", ids.unique(maintain_order=True).to_frame())
    schema = {"transaction_id": pl.String, "row_id": pl.Int64}
    return bulk.copy_out(tx, "transactions.already_stored", schema)


def _differing(rows: pl.DataFrame, originals: pl.DataFrame) -> pl.Series:
    """The lines of `rows` that differ from their original, in any column that both have."""
    content = set(rows.columns) & set(originals.columns) - NOT_CONTENT
    if "original_amount" in content:
        content.remove("amount")
    pairs = rows.join(originals, on="transaction_id", suffix=".original")
    differs = (pl.col(name).ne_missing(pl.col(f"{name}.original")) for name in content)
    return pairs.filter(pl.any_horizontal(differs))["line"]


def _split(rows: pl.DataFrame, condition: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that fail the condition, and those that meet it."""
    meets = rows.select(condition).to_series()
    return rows.filter(~meets), rows.filter(meets)


def _reject(lines: pl.Series, reason: str) -> pl.DataFrame:
    return lines.to_frame().with_columns(reason=pl.lit(reason))
