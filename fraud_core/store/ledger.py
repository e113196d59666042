"""The queue and the savings ledger.

Each function that writes holds the ledger's lock until its transaction ends, so call it last.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import polars as pl

from fraud_core.store import bulk, rule_matches
from fraud_core.store.database import Transaction
from fraud_core.timeline.clock import Cutoff

Setting = int | float | str | list[str] | list[list[str]] | None


@dataclass(frozen=True)
class Capacity:
    capacity: int | None
    erased: int  # cases within it whose rows are gone


@dataclass(frozen=True)
class Needs:
    """The first day that each kind of work still depends on."""

    unscored: date | None
    in_queue: date | None
    not_final: date | None
    last_mature: date | None


def lock(tx: Transaction) -> None:
    tx.lock("ledger")


def save_settings(tx: Transaction, **settings: Setting) -> None:
    """Those that are left out keep their values."""
    stored = tx.maybe(dict, "ledger.settings")
    if stored is None or stored | settings != stored:
        lock(tx)
        tx.execute("ledger.save_settings", settings=settings)


def open_day(tx: Transaction, day: date) -> int:
    """Enter a scored day. Returns how many of its transactions are newly found in hindsight."""
    lock(tx)
    tx.execute("ledger.open_days", days=[day])
    return tx.one(int, "ledger.mark_hindsight", days=[day])


def scored_days(tx: Transaction, days: Iterable[date]) -> list[date]:
    return tx.all(date, "ledger.scored_days", days=list(days))


def restate_payments(
    tx: Transaction, days: Iterable[date], ids: list[str] | None, cutoff: Cutoff | None
) -> None:
    """Give these days' changed payments, or only those named, the loss that they have now."""
    lock(tx)
    batch_id = cutoff and cutoff.batch_id
    tx.execute("ledger.restate_payments", days=list(days), ids=ids, batch_id=batch_id)


def capacity(tx: Transaction, day: date) -> Capacity:
    return tx.one(Capacity, "ledger.capacity", day=day)


def alerts_to_place(tx: Transaction, day: date) -> pl.DataFrame:
    """For `policy.into_cases`, with where each stands now."""
    lock(tx)
    schema = {
        "transaction_id": pl.String,
        "case": pl.String,
        "expected_saving": pl.Float64,
        "goes_first": pl.Boolean,
        "review_cost": pl.Float64,
        "in_hindsight": pl.Boolean,
        "kept_place": pl.Int64,
        "place": pl.Int64,
        "case_saving": pl.Float64,
        "case_goes_first": pl.Boolean,
    }
    return bulk.copy_out(tx, "ledger.alerts_to_place", schema, day=day)


def place_alerts(tx: Transaction, day: date, moved: pl.DataFrame) -> None:
    """`moved` has transaction_id, place, is_overflow, case_saving and case_goes_first."""
    tx.execute("ledger.place_alerts", day=day, **moved.to_dict(as_series=False))


def restore_verdicts(tx: Transaction, day: date) -> None:
    tx.execute("ledger.restore_verdicts", days=[day])


def mark_changed(
    tx: Transaction, days: Iterable[date | None], cutoff: Cutoff | None = None
) -> None:
    """Close the alerts that were charged back, and have these days counted afresh."""
    lock(tx)
    tx.execute("ledger.close_charged_back", batch_id=cutoff and cutoff.batch_id)
    tx.execute("ledger.reorder_cases")
    tx.execute("ledger.mark_changed", days=sorted({day for day in days if day}))


def tidy_queue(tx: Transaction, cutoff: Cutoff | None = None) -> int:
    """Close the alerts whose chargeback or expiry has come due. Returns how many expired."""
    mark_changed(tx, [], cutoff)
    return tx.execute("ledger.expire")


def store_tallies(tx: Transaction) -> None:
    """Changes no figure: it only spares readers from counting the changed days again."""
    lock(tx)
    tx.execute("ledger.store_tallies")


def forget_transactions(tx: Transaction, ids: list[str]) -> None:
    """Remove their scores, alerts and labels, and keep what they added to the ledger."""
    lock(tx)
    rule_matches.seal(tx, ids=ids)
    tx.execute("removal.forget_transactions", ids=ids)
    store_tallies(tx)


def first_kept_day(tx: Transaction) -> date | None:
    return tx.maybe(date, "removal.first_kept_day")


def needs(tx: Transaction, first_stored: date) -> Needs:
    return tx.one(Needs, "removal.needs", first_stored=first_stored)


def forget_days(tx: Transaction, first_stored: date, before: date) -> None:
    """Remove these days' scores, alerts and labels, and keep their figures."""
    lock(tx)
    tx.execute("removal.hold_days_before", first_stored=first_stored, day=before)
    store_tallies(tx)
    rule_matches.seal(tx, before=before)
    tx.execute("removal.forget_days_before", day=before)
