"""A file of transactions is read, validated and stored, whole or not at all."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.intake import payments, plausibility, sorting, validation
from fraud_core.intake.isolation import isolated
from fraud_core.intake.reading import Faults, Reading
from fraud_core.intake.transaction_file import read_transactions
from fraud_core.jobs import timekeeping
from fraud_core.jobs.loading import batches, secrets, stored_ids, storing
from fraud_core.jobs.loading.batches import Delivery, Load
from fraud_core.jobs.night import bookkeeping
from fraud_core.settings import Settings
from fraud_core.store import files, flags, ledger, nights, transactions
from fraud_core.store.database import Transaction
from fraud_core.store.files import Batch, Json
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


def ingest_file(
    workspace: Workspace, path: Path, history: bool = False, accept: bool = False
) -> Batch:
    """`accept` loads it despite the checks that it fails."""
    kind: files.Kind = "history" if history else "daily"
    delivery = Delivery(path, kind, path.name, history, accept, is_by_hand=True)
    with batches.arrival(workspace) as tx:
        batch = batches.load(workspace, tx, delivery, store_transactions)
        if history and (moved := files.make_history(tx, batch.batch_id)):
            log.info("  %s transactions that awaited a score are now history", f"{moved:,}")
    return batches.raise_problem(batch)


def today(settings: Settings) -> date:
    return datetime.now(ZoneInfo(settings.timezone)).date()


def store_transactions(workspace: Workspace, tx: Transaction, load: Load) -> None:
    settings, before = workspace.settings, files.last_standing(tx, of_labels=False)
    _check_mapping(tx, settings, load, before)
    transactions.add_columns(tx, settings.columns.stored)
    key = secrets.checked_card_key(workspace, tx)
    recent = files.recent(tx)

    # Great Expectations is slow to start, so it works beside the reading and the COPY.
    with ThreadPoolExecutor(1) as checker:
        checker.submit(validation.preload)
        read = isolated(read_transactions, settings.file.max_gigabytes)
        formats = (before and before.formats) or {}
        reading = read(load.delivery.path, settings, key, formats, load.scratch)
        reading = _without_future(stored_ids.for_transactions(tx, reading, settings, key), settings)
        life = {name: payments.LIFE[name] for name in settings.columns.life}
        found = storing.sort_out(tx, reading.rows.rename(life), settings)
        load.reading = reading = reading.rejecting(found.rejects)
        profiles = [batch.profile for batch in recent if batch.profile]
        checking = checker.submit(validation.validate, reading, settings, profiles)

        load.record(has_labels=reading.has_labels, formats=reading.formats)
        load.record(rows_stored=found.stored, rows_duplicate=found.duplicates)
        if not load.batch.is_history:
            night = timekeeping.expected_first_night(tx, set(found.new["business_day"].unique()))
            load.record(first_night=night)
            files.set_first_night(tx, load.batch.batch_id, night)
        touched = storing.store(tx, found, load.batch, settings)
        checked = checking.result()

    load.record(validation=checked.result, profile=checked.profile)
    load.object_if(*checked.failures, _repeated_file(tx, found, settings))
    _check_amendments(load, found, recent)
    load.settle_objections()
    flags.flag(tx, load.batch.batch_id, checked.flags)
    load.notes += checked.flags
    load.notes += _notes(found)
    has_token = pl.col(pl.String).str.contains("tok_", literal=True).any()
    if any(found.new.select(has_token).row(0)):
        secrets.pin_card_key(tx, key)
    bookkeeping.publish_settings(tx, settings)
    amended = touched.payments
    if len(amended):
        bookkeeping.restate(
            tx, amended["business_day"].unique(), amended["transaction_id"].to_list()
        )
    if touched.days:
        ledger.mark_changed(tx, touched.days)


def _without_future(reading: Reading, settings: Settings) -> Reading:
    faults = Faults(reading.rows["line"])
    faults.add(reading.rows["business_day"] > today(settings), "its date is in the future")
    return reading.rejecting(faults.rejects())


def _repeated_file(tx: Transaction, found: storing.Sorted, settings: Settings) -> str | None:
    days = found.same_days["business_day"].unique().implode()
    new = found.new.filter(pl.col("business_day").is_in(days))
    repeats = sorting.repeats_under_other_ids(new, found.same_days, storing.entities(settings))
    if repeats.is_empty():
        return None
    earlier = files.get(tx, repeats["batch_id"].mode().sort()[0])
    return plausibility.repeated_file(
        repeats["rows"], len(new), earlier.file_name, earlier.batch_id
    )


def _check_amendments(load: Load, found: storing.Sorted, recent: list[Batch]) -> None:
    days = found.amounts_changed()
    load.record(rows_amended=days["amended"].sum(), rows_amended_much=days["large"].sum())
    usual = [(b.rows_amended / b.rows_read, b.rows_amended_much / b.rows_read) for b in recent]
    load.object_if(plausibility.unusual_amendments(days, len(found.read), usual))


def _notes(found: storing.Sorted) -> list[str]:
    counts = {
        "rows amend a payment": len(found.versions),
        "stored rows gain the columns that were named since": sum(map(len, found.filled.values())),
    }
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def _check_mapping(tx: Transaction, settings: Settings, load: Load, before: Batch | None) -> None:
    """Under some settings the same transaction, card or day would be another one."""
    columns = settings.columns
    current: Json = {
        "timezone": settings.timezone,
        "columns.id": list(columns.id),
        "columns.card": list(columns.card),
        "file.plain_ids": settings.file.plain_ids,
        # With no id column, a row's id is made from all its columns.
        "[columns]": [] if columns.id else [*sorted(columns.roles)],
    }
    load.record(mapping=current)
    stored = before.mapping if before and nights.days(tx).first_day else None
    for name, was in (stored or {}).items():
        if was == current[name] or (name == "columns.card" and not was):
            continue
        if name == "timezone":
            raise FraudError(
                f"The stored business days are those of {was}. Set timezone back to that, or "
                "load your files into a new workspace."
            )
        change = f"{name} was {was} for the stored transactions, so new rows would not match them."
        # The fault is the settings' and not the file's, so the file is not recorded as refused.
        if not load.delivery.accept:
            raise FraudError(
                f"{change} Change it back, or load your files into a new workspace. If the values "
                "mean the same, and no stored day will be sent again, use `fraud ingest --accept` "
                "once."
            )
        load.object_if(change)
