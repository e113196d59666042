"""The record of each file: `fraud.batches`, its rejected rows, and the inbox's memory."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import polars as pl
from pydantic import JsonValue

from fraud_core.store import bulk
from fraud_core.store.database import Transaction

Kind = Literal["daily", "history", "labels"]
Status = Literal["loaded", "accepted", "unmatched", "refused", "retracted"]
Json = dict[str, JsonValue]

RECENT_FILES = 14  # what is usual is taken from so many


@dataclass(frozen=True)
class Batch:
    """A row of `fraud.batches`."""

    batch_id: int
    kind: Kind
    is_history: bool
    file_name: str
    read_under: str
    status: Status
    refusal: str | None
    waived: list[str]
    rows_read: int
    rows_stored: int
    rows_duplicate: int
    rows_skipped: int
    rows_rejected: int
    rows_amended: int
    rows_amended_much: int
    has_labels: bool
    first_night: date | None
    validation: Json | None
    profile: Json | None
    formats: Json | None
    mapping: Json | None
    loaded_at: datetime
    retracted_by: str | None
    retraction_note: str | None


@dataclass(frozen=True)
class Reject:
    line: int
    reason: str


@dataclass(frozen=True)
class InboxFile:
    name: str
    stamp: str


def find(tx: Transaction, batch_id: int) -> Batch | None:
    return tx.maybe(Batch, "batches.get", batch_id=batch_id)


def get(tx: Transaction, batch_id: int) -> Batch:
    return tx.one(Batch, "batches.get", batch_id=batch_id)


def latest(tx: Transaction, count: int | None) -> list[Batch]:
    return tx.all(Batch, "batches.latest", count=count)


def with_digest(tx: Transaction, digest: str, kind: Kind) -> list[Batch]:
    """The same content, read before as transactions or as labels, newest first."""
    return tx.all(Batch, "batches.by_digest", digest=digest, kind=kind)


def recent(tx: Transaction) -> list[Batch]:
    """The latest files that brought transactions and still stand, newest first."""
    return tx.all(Batch, "batches.recent", of_labels=False, with_rows=True, count=RECENT_FILES)


def last_standing(tx: Transaction, of_labels: bool) -> Batch | None:
    return tx.maybe(Batch, "batches.recent", of_labels=of_labels, with_rows=False, count=1)


def begin(
    tx: Transaction, kind: Kind, is_history: bool, file_name: str, digest: str, read_under: str
) -> Batch:
    """It counts as refused until it is finished."""
    names = {"file_name": file_name, "digest": digest, "read_under": read_under}
    return tx.one(Batch, "batches.begin", kind=kind, is_history=is_history, **names)


def supersede(tx: Transaction, refused_id: int, batch_id: int) -> None:
    tx.execute("batches.supersede", refused_id=refused_id, batch_id=batch_id)


def set_first_night(tx: Transaction, batch_id: int, night: date | None) -> None:
    tx.execute("batches.set_first_night", batch_id=batch_id, night=night)


def finish(tx: Transaction, batch: Batch) -> Batch:
    return tx.one(Batch, "batches.finish", **vars(batch))


def add_rejects(tx: Transaction, batch_id: int, rejects: pl.DataFrame) -> None:
    rows = rejects.select("line", "reason", batch_id=pl.lit(batch_id, pl.Int64))
    bulk.copy_in(tx, "fraud.rejected_rows", rows.sort("line"))


def first_rejects(tx: Transaction, batch_id: int) -> list[Reject]:
    return tx.all(Reject, "batches.first_rejects", batch_id=batch_id)


def make_history(tx: Transaction, batch_id: int) -> int:
    """Returns how many of its transactions awaited a score, and now never will."""
    return tx.one(int, "batches.make_history", batch_id=batch_id)


def accept_unmatched(tx: Transaction, batch_id: int) -> Batch:
    return tx.one(Batch, "batches.accept_unmatched", batch_id=batch_id)


def inbox_stamps(tx: Transaction) -> dict[str, str]:
    return {file.name: file.stamp for file in tx.all(InboxFile, "batches.inbox")}


def note_inbox_file(tx: Transaction, name: str, stamp: str, batch_id: int) -> None:
    tx.execute("batches.note_inbox_file", name=name, stamp=stamp, batch_id=batch_id)


def announce(tx: Transaction, run: str) -> list[Batch]:
    """The inbox's bad files that no other run has failed for."""
    return sorted(tx.all(Batch, "batches.announce", run=run), key=lambda batch: batch.batch_id)
