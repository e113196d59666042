"""Which of a file's ids are stored already, and the record of the rows that it repeated."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from fraud_core.store import bulk
from fraud_core.store.database import Transaction

SAME = ("line", "row_id", "is_fraud", "is_filled")


@dataclass(frozen=True)
class Repeat:
    """One file's rows that repeat those of one part."""

    batch_id: int
    part_id: int
    same: pl.DataFrame  # the columns of SAME
    changed: pl.DataFrame | None  # as they were read
    filled: list[str]


@dataclass(frozen=True)
class _Stored:
    place: str
    batch_id: int
    part_id: int
    same: bytes
    changed: bytes | None
    filled: list[str]


def stored_ids(tx: Transaction, ids: pl.Series) -> pl.DataFrame:
    """transaction_id, row_id and money of those that are stored. An erased one has its id only."""
    tx.execute("transactions.stage_ids")
    if tx.one(int, "transactions.size"):
        bulk.copy_in(tx, "incoming_ids", ids.unique(maintain_order=True).to_frame("transaction_id"))
    schema = {"transaction_id": pl.String, "row_id": pl.Int64, "money": pl.Float64}
    return bulk.copy_out(tx, "transactions.already_stored", schema)


def add(tx: Transaction, repeat: Repeat) -> None:
    changed = None if repeat.changed is None else bulk.to_blob(repeat.changed)
    blobs = {"same": bulk.to_blob(repeat.same.select(SAME)), "changed": changed}
    tx.execute("repeats.add", **vars(repeat) | blobs)


def parts_of(tx: Transaction, batch_id: int) -> list[int]:
    return tx.all(int, "repeats.parts_of", batch_id=batch_id)


def take_back(tx: Transaction, part_ids: Iterable[int], from_batch_id: int) -> list[Repeat]:
    """Remove and return what this file and later ones repeated of these parts, oldest first."""
    chosen = {"part_ids": list(part_ids), "batch_id": from_batch_id}
    found = tx.all(_Stored, "repeats.of_parts", **chosen)
    tx.execute("repeats.remove", **chosen)
    return [
        Repeat(
            each.batch_id,
            each.part_id,
            bulk.from_blob(each.same),
            bulk.from_blob(each.changed) if each.changed else None,
            each.filled,
        )
        for each in found
    ]


def erase_card(tx: Transaction, card_id: str) -> None:
    for each in tx.all(_Stored, "repeats.with_changes"):
        rows = bulk.from_blob(each.changed or b"")
        kept = rows.filter(pl.col("card_id").ne_missing(card_id))
        if len(kept) < len(rows):
            tx.execute("repeats.rewrite", place=each.place, changed=bulk.to_blob(kept))
