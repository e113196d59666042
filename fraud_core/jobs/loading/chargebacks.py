"""A file of chargebacks and other late reports is appended to the labels."""

from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.isolation import isolated
from fraud_core.intake.label_file import read_labels
from fraud_core.intake.profiles import too_many_bad_rows
from fraud_core.intake.reading import Faults
from fraud_core.jobs.loading import batches, secrets, stored_ids
from fraud_core.jobs.night.bookkeeping import publish_settings
from fraud_core.store import facts, labels, ledger
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

# Fewer unmatched labels than this are more likely early than wrong.
MIN_LABELS_TO_DOUBT = 3
# A label counts from its date on, so one that is mistyped as later than these would never count.
MAX_AHEAD = timedelta(30)
MAX_LAG = timedelta(730)


def load_labels(workspace: Workspace, path: Path, accept: bool = False) -> Any:
    """Returns the file's row of `fraud.batches`. `accept` vouches for labels that match little."""
    with batches.arrival(workspace) as (tx, scratch):
        loader = partial(store_labels, workspace, accept=accept)
        row = batches.load(tx, workspace.settings, path, scratch, "labels", loader)
        if accept and row.status == "unmatched":
            row = tx.row("labels.accept_unmatched", batch_id=row.batch_id)
    return batches.raise_problem(row)


def store_labels(
    workspace: Workspace, tx: Transaction, batch: batches.Batch, accept: bool = False
) -> None:
    settings = workspace.settings
    key = secrets.checked_card_key(workspace, tx)
    formats = facts.recall(tx, "label_formats") or {}
    last_day = tx.row("facts.clock").last_day
    read = isolated(read_labels, settings.file.max_gigabytes)
    reading = read(batch.path, settings, key, formats, batch.scratch)
    reading = stored_ids.for_labels(tx, reading, key)
    day = pl.col("reported_at").dt.convert_time_zone(settings.timezone).dt.date()
    ahead = reading.rows.with_columns(day=day).filter(pl.col("day") > (last_day or date.min))
    batch.reading = reading = reading.rejecting(_misdated(tx, ahead, last_day))
    # A file that counts as arrived turns silence into genuine, and so each fraud that it drops.
    bad = too_many_bad_rows(reading, settings.file.max_bad_share)
    if bad and not accept:
        raise Refused(f"{bad} Correct it, or load the rest with `fraud labels --accept`.")

    added, matches = labels.add_reports(tx, reading.rows, batch.batch_id, batch.seen_before)
    batch.stored, batch.duplicates = added.stored, len(reading.rows) - added.stored
    found = f"{matches.matched:,} of {matches.labels:,} labels match a stored transaction"
    few_match = matches.matched < labels.ENOUGH_MATCHED * matches.labels
    if few_match and matches.labels >= MIN_LABELS_TO_DOUBT and last_day:
        batch.status = "unmatched"
        batch.problem = (
            f"only {found}. Check that its key column (transaction_id, or the one mapped under "
            "[labels]) holds the ids of columns.id. The labels are kept, and apply if their "
            "transactions arrive; `fraud labels --accept` says that the file is right."
        )
    elif matches.matched:
        half, most = matches.days_late
        batch.notes.append(f"{found}; half came within {half} days, nine in ten within {most}")
    if batch.status == "loaded" and (early := matches.labels - matches.matched):
        batch.notes.append(f"{early:,} labels are kept until their transactions arrive")
    days = ahead.join(reading.rows, on="line", how="semi")["day"]
    if last_day and len(days):
        batch.notes.append(
            f"{len(days):,} labels are dated after the last stored day, up to {days.max()!s}; "
            "training uses each from its date on"
        )
    facts.remember(tx, "label_formats", reading.formats)
    publish_settings(tx, settings)
    ledger.after_labels(tx, added.days)


def _misdated(tx: Transaction, ahead: pl.DataFrame, last_day: date | None) -> pl.DataFrame:
    """The rejects among the labels whose `day` has not come yet on the data's clock."""
    faults = Faults(ahead["line"])
    now = max(date.today(), last_day or date.min)
    faults.add(ahead["day"] > now + MAX_AHEAD, "its date is in the future")
    lag = ahead["day"] - labels.business_days(tx, ahead["transaction_id"])
    faults.add(lag > MAX_LAG, "its date is over two years after its transaction")
    return faults.rejects()
