"""A file of transactions is read, validated and stored, whole or not at all."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fraud_core.errors import FraudError, Refused
from fraud_core.intake import validation
from fraud_core.intake.isolation import isolated
from fraud_core.intake.transaction_file import read_transactions
from fraud_core.jobs.loading import batches, secrets, stored_ids
from fraud_core.jobs.night.bookkeeping import publish_settings
from fraud_core.settings import Settings
from fraud_core.store import facts, flags, labels, ledger, parts, repeats, transactions
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

LONGEST_LEAP_DAYS = 20


def ingest_file(
    workspace: Workspace, path: Path, history: bool = False, accept: bool = False
) -> Any:
    """Returns the file's row of `fraud.batches`. `accept` overrides a failed validation."""
    with batches.arrival(workspace) as (tx, scratch):
        loader = partial(store_transactions, workspace, history=history, accept=accept)
        kind = "history" if history else "daily"
        row = batches.load(tx, workspace.settings, path, scratch, kind, loader)
        if history and (moved := tx.value("batches.make_history", batch_id=row.batch_id)):
            log.info("  %s transactions that awaited a score are now history", f"{moved:,}")
    return batches.raise_problem(row)


def store_transactions(
    workspace: Workspace,
    tx: Transaction,
    batch: batches.Batch,
    history: bool = False,
    accept: bool = False,
) -> None:
    settings = workspace.settings
    _check_identity(tx, settings, accept)
    transactions.add_columns(tx, settings.columns.stored)
    key = secrets.checked_card_key(workspace, tx)
    recent = [row.profile for row in tx.rows("batches.recent_profiles")]

    # Great Expectations is slow to start, so it works beside the reading and the COPY.
    with ThreadPoolExecutor(1) as checker:
        checker.submit(validation.preload)
        formats = facts.recall(tx, "transaction_formats") or {}
        read = isolated(read_transactions, settings.file.max_gigabytes)
        reading = read(batch.path, settings, key, formats, batch.scratch)
        reading = stored_ids.for_transactions(tx, reading, settings, key)
        found = repeats.sort_out(tx, reading.rows.drop(settings.columns.life))
        batch.reading = reading = reading.rejecting(found.rejects)
        if not accept:
            _refuse_leap_into_future(tx, found.new)
        checking = checker.submit(validation.validate, reading, settings, recent)
        transactions.add(
            tx, found.new, batch.batch_id, history=history, has_labels=reading.has_labels
        )
        checked = checking.result()

    batch.validation, batch.profile = checked.result, checked.profile
    if checked.failures and not accept:
        raise Refused(
            " ".join(checked.failures)
            + " If the file is right as it is, load it with `fraud ingest --accept`."
        )
    flags.flag(tx, batch.batch_id, checked.flags)
    batch.notes += checked.flags
    batch.status = "accepted" if checked.failures else "loaded"
    batch.stored, batch.duplicates = len(found.new), found.duplicates
    if reading.has_labels and len(found.repeated):
        _label_repeats(tx, settings, found.repeated, batch.batch_id)
    facts.remember(tx, "transaction_formats", reading.formats)
    has_token = pl.col(pl.String).str.contains("tok_", literal=True).any()
    if any(found.new.select(has_token).row(0)):
        secrets.pin_card_key(tx, key)


def _label_repeats(tx: Transaction, settings: Settings, rows: pl.DataFrame, batch_id: int) -> None:
    """Stored rows that are sent again with a label column bring their labels."""
    night = tx.row("facts.clock").next_night
    frauds = labels.not_yet_from_column(tx, rows.filter("is_fraud").drop("is_fraud"))
    labels.add_from_column(tx, frauds, batch_id, night)
    days = parts.add_label_column(tx, rows["row_id"], night)
    publish_settings(tx, settings)
    ledger.after_labels(tx, [*days, *frauds["business_day"].unique()])


def _refuse_leap_into_future(tx: Transaction, rows: pl.DataFrame) -> None:
    """The data is the clock, and a clock that has leapt ahead can't be turned back."""
    last_day = tx.row("facts.clock").last_day
    if last_day and len(rows):
        day = transactions.main_last_day(rows)
        if day > max(last_day + timedelta(LONGEST_LEAP_DAYS), date.today() + timedelta(2)):
            raise Refused(
                f"It is dated {day}, which is in the future and long after the last stored day, "
                f"{last_day}. Correct its dates or file.day_first, or use `fraud ingest --accept`."
            )


def _check_identity(tx: Transaction, settings: Settings, accept: bool) -> None:
    """Refuse settings under which the same transaction, card or day would be another one."""
    columns = settings.columns
    current = {
        "timezone": settings.timezone,
        "columns.id": list(columns.id),
        "columns.card": list(columns.card),
        "file.plain_ids": settings.file.plain_ids,
        # With no id column, a row's id is made from all its columns.
        "[columns]": [] if columns.id else sorted(columns.roles),
    }
    stored = facts.recall(tx, "identity") if tx.row("facts.clock").last_day else None
    for name, before in (stored or {}).items():
        if before == current[name] or (name == "columns.card" and not before):
            continue
        if name == "timezone":
            raise FraudError(
                f"The stored business days are those of {before}. Set timezone back to that, or "
                "load your files into a new workspace."
            )
        if not accept:
            raise FraudError(
                f"{name} was {before} for the stored transactions, so new rows would not match "
                "them. Change it back, or load your files into a new workspace. If the values mean "
                "the same, and no stored day will be sent again, use `fraud ingest --accept` once."
            )
    facts.remember(tx, "identity", current)
