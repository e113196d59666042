"""Loading any file: one transaction, one row in `batches`, and every row accounted for."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fraud_core.errors import FraudError, Refused
from fraud_core.intake.profiles import commonest_reasons
from fraud_core.intake.reading import Reading
from fraud_core.jobs import month_end, timekeeping
from fraud_core.jobs.night.bookkeeping import publish_settings
from fraud_core.privacy import scrub
from fraud_core.settings import Settings
from fraud_core.store import files, statements
from fraud_core.store.database import Transaction
from fraud_core.store.files import Batch, Kind
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Delivery:
    """A file, and how it is to be loaded."""

    path: Path
    kind: Kind
    name: str
    is_history: bool = False
    accept: bool = False
    # A person asked for it, so it loads even if it was retracted.
    is_by_hand: bool = False
    # A person says something new about it, so it is read even if it was before.
    is_restated: bool = False
    # What loads it by hand, if not `fraud ingest` or `fraud labels`.
    command: str | None = None

    @property
    def accepting(self) -> str:
        usual = "labels" if self.kind == "labels" else "ingest"
        return f"`fraud {self.command or usual} --accept`"


@dataclass
class Load:
    """A file being loaded. A loader fills it in as it goes, so a refusal keeps what was found."""

    delivery: Delivery
    batch: Batch
    scratch: Path
    copy_of: Batch | None  # a label file with the same content, under another name
    reading: Reading | None = None
    objections: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, **fields: Any) -> None:
        self.batch = replace(self.batch, **fields)

    def object_if(self, *objections: str | None) -> None:
        self.objections += filter(None, objections)

    def settle_objections(self) -> None:
        """Refuse the file for them, unless a person has accepted it."""
        reading = self.reading
        if reading and len(reading.rejects) and reading.rows.is_empty():
            rejected = f"All its {len(reading.rejects):,} rows are bad"
            raise Refused(f"{rejected}: {commonest_reasons(reading)}.")
        if self.objections and not self.delivery.accept:
            remedy = f"If the file is right as it is, load it with {self.delivery.accepting}."
            raise Refused(" ".join([*self.objections, remedy]))
        waived = [scrub(objection) for objection in self.objections]
        self.record(status="accepted" if waived else "loaded", waived=waived)


Loader = Callable[[Workspace, Transaction, Load], None]


@contextmanager
def arrival(workspace: Workspace) -> Iterator[Transaction]:
    """One file's transaction. Files load one at a time."""
    month_end.book_verdicts(workspace)
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        yield tx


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
    ).encode()
    if isinstance(rates := settings.file.rates, Path) and rates.is_file():
        dump += rates.read_bytes()
    return hashlib.sha256(dump).hexdigest()[:16]


def shown_name(name: str) -> str:
    """A file's name may hold a card number, or bytes that are no text."""
    return scrub(os.fsencode(name).decode(errors="replace"))


def load(workspace: Workspace, tx: Transaction, delivery: Delivery, loader: Loader) -> Batch:
    """Load a file unless it was loaded before. Returns its row of `fraud.batches` either way."""
    name, read_under = shown_name(delivery.name), reading_settings(workspace.settings)
    if not delivery.path.is_file():
        raise FraudError(f"There is no file {shown_name(str(delivery.path))}.")
    with delivery.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()

    earlier = files.with_digest(tx, digest, delivery.kind)
    stored = [batch for batch in earlier if batch.status != "refused"]
    if (
        stored
        and stored[0].status == "retracted"
        and stored[0].rows_read
        and not delivery.is_by_hand
    ):
        log.info("%s: retracted as batch %s, so it is not loaded again", name, stored[0].batch_id)
        return stored[0]
    is_labels = delivery.kind == "labels"
    same = [
        batch
        for batch in stored
        if batch.status != "retracted" and batch.read_under == read_under
        # Labels that were loaded as news, and come again as history, become known sooner.
        if not (is_labels and delivery.is_history and batch.first_night)
    ]
    for batch in same:
        # A label file that has only a header says, under each new name, that nothing was reported.
        # A masked name is like no other, since long numbers may be all that tells two apart.
        if not is_labels or (batch.file_name == delivery.name and not delivery.is_restated):
            log.info("%s: already loaded as batch %s, so nothing is added", name, batch.batch_id)
            return batch

    batch = files.begin(tx, delivery.kind, delivery.is_history, name, digest, read_under)
    for refused in earlier:
        if refused.status == "refused" and refused.file_name == name:
            files.supersede(tx, refused.batch_id, batch.batch_id)
    # A scratch file may hold card numbers, so it is given no name and cannot outlast a crash.
    loading = Load(delivery, batch, workspace.state, copy_of=same[-1] if same else None)
    log.info("%s: reading", name)
    try:
        with tx.savepoint():
            loader(workspace, tx, loading)
    except Refused as refusal:
        loading.record(status="refused", refusal=scrub(str(refusal)), waived=[], formats=None)
        loading.record(rows_stored=0, rows_duplicate=0)
    batch = _finish(tx, loading)
    if batch.status != "refused":
        publish_settings(tx, workspace.settings)
        timekeeping.judge_days(tx, workspace.settings)
        statements.book(tx, "loading", batch.batch_id)
    return batch


def _finish(tx: Transaction, loading: Load) -> Batch:
    if reading := loading.reading:
        files.add_rejects(tx, loading.batch.batch_id, reading.rejects)
        kept = reading.rows_read - reading.rows_skipped
        loading.record(
            rows_read=reading.rows_read,
            rows_skipped=reading.rows_skipped,
            rows_rejected=kept if loading.batch.status == "refused" else len(reading.rejects),
        )
    batch = files.finish(tx, loading.batch)
    if batch.status != "refused":
        counts = (batch.rows_stored, batch.rows_duplicate, batch.rows_skipped, batch.rows_rejected)
        log.info(
            "%s: %s read = %s stored + %s duplicate + %s skipped + %s rejected",
            *(batch.file_name, *(f"{count:,}" for count in (batch.rows_read, *counts))),
        )
        for note in loading.notes:
            log.info("  %s", note)
    for reject in files.first_rejects(tx, batch.batch_id):
        log.info("  line %s: %s", reject.line, reject.reason)
    for objection in batch.waived:
        log.warning("  Waived: %s", objection)
    return batch


def accept_unmatched(workspace: Workspace, tx: Transaction, batch: Batch) -> Batch:
    log.warning("  Waived: %s", (batch.refusal or "").partition(". ")[0])
    accepted = files.accept_unmatched(tx, batch.batch_id)
    timekeeping.judge_days(tx, workspace.settings)
    return accepted


def list_batches(workspace: Workspace, count: int | None = None) -> list[Batch]:
    """Newest first."""
    with workspace.transaction() as tx:
        return files.latest(tx, count)


def problem_of(batch: Batch) -> str | None:
    """What a person must be told about a file, if anything."""
    if batch.status == "refused":
        return f"{batch.file_name} is refused, and nothing of it is stored. {batch.refusal}"
    return f"{batch.file_name}: {batch.refusal}" if batch.status == "unmatched" else None


def raise_problem(batch: Batch) -> Batch:
    if problem := problem_of(batch):
        raise Refused(problem)
    return batch
