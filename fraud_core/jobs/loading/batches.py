"""Loading any file: one transaction, one row in `batches`, and every row accounted for."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
from psycopg2.extras import Json

from fraud_core.errors import FraudError, Refused
from fraud_core.intake.reading import Reading
from fraud_core.privacy import scrub
from fraud_core.settings import Settings
from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass
class Batch:
    """A file being loaded. A loader fills it in as it goes, so a refusal keeps what was found."""

    batch_id: int
    path: Path
    scratch: Path
    seen_before: bool
    reading: Reading | None = None
    status: str = "loaded"
    problem: str | None = None
    stored: int = 0
    duplicates: int = 0
    validation: dict[str, Any] | None = None
    profile: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)


Loader = Callable[[Transaction, Batch], None]


@contextmanager
def arrival(workspace: Workspace) -> Iterator[tuple[Transaction, Path]]:
    """One file's transaction, and the folder for its scratch files. Files load one at a time.

    A scratch file may hold card numbers, so it is given no name and cannot outlast a crash.
    """
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        yield tx, workspace.state


def reading_settings(settings: Settings) -> str:
    """A hash of the settings that decide how a file is read."""
    dump = settings.model_dump_json(
        include={
            "timezone": True,
            "columns": True,
            "file": True,
            "labels": True,
            "expectations": True,
        },
        exclude={"labels": {"delay_days", "final_days"}},
        exclude_unset=True,  # writing `plain_ids = false` answers a refusal
    )
    return hashlib.sha256(dump.encode()).hexdigest()[:16]


def shown_name(name: str) -> str:
    """A file's name may hold a card number, or bytes that are no text."""
    return scrub(os.fsencode(name).decode(errors="replace"))


def load(
    tx: Transaction,
    settings: Settings,
    path: Path,
    scratch: Path,
    kind: str,
    loader: Loader,
    name: str | None = None,
) -> Any:
    """Load a file unless it was loaded before. Returns its row of `fraud.batches` either way."""
    real_name = name or path.name
    name, read_under = shown_name(real_name), reading_settings(settings)
    if not path.is_file():
        raise FraudError(f"There is no file {shown_name(str(path))}.")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()

    earlier = tx.rows("batches.by_digest", digest=digest, kind=kind)
    loaded = [row for row in earlier if row.status != "refused" and row.read_under == read_under]
    # A label file with a new name is news even if it repeats the last: the feed is alive.
    # A masked name is like no other, since long numbers may be all that tells two apart.
    for row in loaded:
        if kind != "labels" or row.file_name == real_name:
            log.info("%s: already loaded as batch %s, so nothing is added", name, row.batch_id)
            return row

    refused = (row for row in earlier if row.status == "refused" and row.file_name == name)
    retried = next((row.batch_id for row in refused), None)
    identity = {"kind": kind, "file_name": name, "digest": digest, "read_under": read_under}
    batch_id = tx.value("batches.begin", batch_id=retried, **identity)
    batch = Batch(batch_id, path, scratch, seen_before=bool(loaded))
    log.info("%s: reading", name)
    tx.cursor.execute("SAVEPOINT batch")
    try:
        loader(tx, batch)
    except Refused as refusal:
        tx.cursor.execute("ROLLBACK TO SAVEPOINT batch")
        batch.status, batch.problem = "refused", scrub(str(refusal))
        batch.stored = batch.duplicates = 0
    return _finish(tx, batch)


def _finish(tx: Transaction, batch: Batch) -> Any:
    reading = batch.reading
    read, skipped = (reading.rows_read, reading.rows_skipped) if reading else (0, 0)
    if reading:
        rejects = reading.rejects.select(
            "line", "reason", batch_id=pl.lit(batch.batch_id, pl.Int64)
        )
        bulk.copy_in(tx, "fraud.rejected_rows", rejects.sort("line"))
    row = tx.row(
        "batches.finish",
        batch_id=batch.batch_id,
        status=batch.status,
        refusal=batch.problem,
        rows_read=read,
        rows_stored=batch.stored,
        rows_duplicate=batch.duplicates,
        rows_skipped=skipped,
        rows_rejected=len(reading.rejects)
        if reading and batch.status != "refused"
        else read - skipped,
        has_labels=bool(reading and reading.has_labels),
        validation=batch.validation and Json(batch.validation),
        profile=batch.profile and Json(batch.profile),
    )
    if batch.status != "refused":
        log.info(
            "%s: %s read = %s stored + %s duplicate + %s skipped + %s rejected",
            row.file_name,
            *(f"{n:,}" for n in (read, batch.stored, batch.duplicates, skipped, row.rows_rejected)),
        )
    for line, reason in tx.rows("batches.first_rejects", batch_id=batch.batch_id):
        log.info("  line %s: %s", line, reason)
    for note in batch.notes:
        log.info("  %s", note)
    return row


def problem_of(row: Any) -> str | None:
    """What a person must be told about a row of `fraud.batches`, if anything."""
    if row.status == "refused":
        return f"{row.file_name} is refused, and nothing of it is stored. {row.refusal}"
    return f"{row.file_name}: {row.refusal}" if row.status == "unmatched" else None


def raise_problem(row: Any) -> Any:
    if problem := problem_of(row):
        raise Refused(problem)
    return row
