"""A file of chargebacks and other late reports is appended to the labels."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.intake import plausibility
from fraud_core.intake.isolation import isolated
from fraud_core.intake.label_file import read_labels
from fraud_core.intake.profiles import too_many_bad_rows
from fraud_core.intake.reading import Faults
from fraud_core.jobs.loading import batches, secrets, stored_ids
from fraud_core.jobs.loading.batches import Delivery, Load
from fraud_core.jobs.loading.ingest import today
from fraud_core.jobs.night.bookkeeping import publish_settings
from fraud_core.settings import Settings
from fraud_core.settings.data import MAIN_SOURCE
from fraud_core.store import files, labels, ledger, nights, parts
from fraud_core.store.database import Transaction
from fraud_core.store.files import Batch
from fraud_core.workspace import Workspace

# Fewer unmatched labels than this are more likely early than wrong.
MIN_LABELS_TO_DOUBT = 3
# A label counts from its date on, so one that is mistyped as later than these would never count.
MAX_AHEAD = timedelta(30)
MAX_LAG = timedelta(730)


@dataclass(frozen=True)
class Stated:
    """The report dates that a person says a file covers."""

    first: date | None = None
    last: date | None = None


UNSTATED = Stated()


def load_labels(
    workspace: Workspace,
    path: Path,
    accept: bool = False,
    history: bool = False,
    stated: Stated = UNSTATED,
) -> Batch:
    """`accept` loads it despite the checks that it fails. `history` is known from its own dates."""
    if stated.last and not (stated.first or date.min) <= stated.last <= today(workspace.settings):
        raise FraudError("--through can be neither before --from nor after today.")
    delivery = Delivery(
        path, "labels", path.name, history, accept, is_by_hand=True, is_restated=stated != UNSTATED
    )
    with batches.arrival(workspace) as tx:
        batch = batches.load(workspace, tx, delivery, partial(store_labels, stated=stated))
        if accept and batch.status == "unmatched":
            batch = batches.accept_unmatched(workspace, tx, batch)
    return batches.raise_problem(batch)


def store_labels(
    workspace: Workspace, tx: Transaction, load: Load, stated: Stated = UNSTATED
) -> None:
    settings, last_day = workspace.settings, nights.days(tx).last_day
    key = secrets.checked_card_key(workspace, tx)
    before = files.last_standing(tx, of_labels=True)
    read = isolated(read_labels, settings.file.max_gigabytes)
    formats = (before and before.formats) or {}
    reading = read(load.delivery.path, settings, key, formats, load.scratch, load.delivery.name)
    reading = stored_ids.for_labels(tx, reading, key)
    load.reading = reading = reading.rejecting(_misdated(tx, reading.rows, settings, last_day))

    feed = reading.source or MAIN_SOURCE
    copy_of = load.copy_of.batch_id if load.copy_of else None
    usual_rate, usual_reversals = labels.usual_fraud_rate(tx), labels.recent_reversals(tx, feed)
    reports = labels.add_reports(tx, reading.rows, load.batch, feed, is_copy=bool(copy_of))
    reports = reports.with_columns(day=_report_day(settings))
    new = reports.filter("is_new")
    frauds = new.filter("is_fraud", ~pl.col("was_fraud")).unique("transaction_id")
    reversals = new.filter("was_fraud", ~pl.col("is_fraud"))["transaction_id"].n_unique()
    load.object_if(
        # A file that counts as arrived turns silence into genuine, and so each fraud that it drops.
        too_many_bad_rows(reading, settings.file.max_bad_share),
        plausibility.unusual_fraud_rate(_by_day(tx, frauds), usual_rate),
        plausibility.unusual_reversals(reversals, len(frauds), usual_reversals),
    )
    load.settle_objections()

    # A date before the transaction is mistyped, and says nothing of what the file spans.
    dated = reports.filter((pl.col("day") >= pl.col("business_day")).fill_null(True))
    first, last = dated.select(pl.col("day").min(), last=pl.col("day").max()).row(0)
    span = (first, last, stated.first, stated.last)
    labels.add_file(tx, labels.FileRecord(load.batch.batch_id, feed, copy_of, *span, reversals))
    duplicates = reports.clear() if copy_of else reports.filter(~pl.col("is_new"))
    labels.describe_file(tx, load.batch.batch_id, duplicates)
    load.record(has_labels=True, formats=reading.formats)
    load.record(rows_stored=len(new), rows_duplicate=len(reading.rows) - len(new))
    if last_day:
        _tell_of_matches(load, reports, last_day, stated)
    publish_settings(tx, settings)
    ledger.mark_changed(tx, new["business_day"].unique())


def _report_day(settings: Settings) -> pl.Expr:
    return pl.col("reported_at").dt.convert_time_zone(settings.timezone).dt.date()


def _misdated(
    tx: Transaction, rows: pl.DataFrame, settings: Settings, last_day: date | None
) -> pl.DataFrame:
    """The rejects among the labels whose day has not come yet on the data's clock."""
    ahead = rows.with_columns(day=_report_day(settings))
    ahead = ahead.filter(pl.col("day") > (last_day or date.min))
    faults = Faults(ahead["line"])
    faults.add(ahead["day"] > today(settings) + MAX_AHEAD, "its date is in the future")
    lag = ahead["day"] - labels.business_days(tx, ahead["transaction_id"])
    faults.add(lag > MAX_LAG, "its date is over two years after its transaction")
    return faults.rejects()


def _by_day(tx: Transaction, frauds: pl.DataFrame) -> pl.DataFrame:
    sizes: Counter[date] = Counter()
    for part in parts.stored(tx):
        sizes[part.business_day] += part.transactions
    days = frauds.drop_nulls("business_day").group_by("business_day").agg(frauds=pl.len())
    size = pl.col("business_day").replace_strict(sizes, default=0, return_dtype=pl.Int64)
    return days.with_columns(transactions=size)


def _has_wrong_keys(reports: pl.DataFrame, stated: Stated) -> bool:
    """A cumulative export repeats disputes older than the history. Its new rows can clear it."""

    def few_match(rows: pl.DataFrame) -> bool:
        return rows["business_day"].count() < labels.ENOUGH_MATCHED * len(rows)

    new = reports.filter("is_new")
    # With no new rows, it covers nothing unless a person says so.
    is_cleared = not few_match(new) if len(new) else stated == UNSTATED
    return len(reports) >= MIN_LABELS_TO_DOUBT and few_match(reports) and not is_cleared


def _tell_of_matches(load: Load, reports: pl.DataFrame, last_day: date, stated: Stated) -> None:
    matched, total = reports["business_day"].count(), len(reports)
    found = f"{matched:,} of {total:,} labels match a stored transaction"
    if _has_wrong_keys(reports, stated):
        load.record(
            status="unmatched",
            refusal=f"only {found}. Check that its key column (transaction_id, or the one mapped "
            "under [labels]) holds the ids of columns.id. The labels are kept, and apply if their "
            "transactions arrive; `fraud labels --accept` says that the file is right.",
        )
        return
    if matched:
        # An undated label is as late as the last stored day.
        lags = (reports["day"].fill_null(last_day) - reports["business_day"]).dt.total_days()
        half, most = (int(lags.quantile(share, "higher") or 0) for share in (0.5, 0.9))
        load.notes.append(f"{found}; half came within {half} days, nine in ten within {most}")
    if matched < total:
        load.notes.append(f"{total - matched:,} labels are kept until their transactions arrive")
    if len(ahead := reports["day"].filter(reports["day"] > last_day)):
        load.notes.append(
            f"{len(ahead):,} labels are dated after the last stored day, up to {ahead.max()!s}; "
            "training uses each from its date on"
        )
