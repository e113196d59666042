"""Keep the queue and the savings ledger in step with scores and labels.

Each function holds the ledger's lock until its transaction ends, so call it last.
"""

import json
import logging
from collections.abc import Iterable
from datetime import date
from typing import Any

from fraud_core.store.database import Transaction

log = logging.getLogger(__name__)


def lock(tx: Transaction) -> None:
    tx.lock("ledger")


def save_settings(tx: Transaction, **settings: Any) -> None:
    """Those that are left out keep their values."""
    stored = tx.row("ledger.settings")
    if stored is None or any(getattr(stored, name) != settings[name] for name in settings):
        lock(tx)
        tx.execute("ledger.save_settings", settings=json.dumps(settings))


def after_scoring(tx: Transaction, days: Iterable[date]) -> None:
    """Fill these days' capacity with their best alerts, and restate them."""
    days = sorted(set(days))
    lock(tx)
    tx.execute("ledger.open_days", days=days)
    if hindsight := tx.value("ledger.mark_hindsight", days=days):
        log.warning(
            "The ledger claims no savings for %s transactions of %s, since their model has learned "
            "from that day or later ones. `fraud backtest` judges old days.",
            f"{hindsight:,}",
            ", ".join(map(str, days)),
        )
    for day in days:
        tx.execute("ledger.fill_capacity", day=day)
    after_labels(tx, days)


def after_labels(tx: Transaction, days: Iterable[date | None]) -> None:
    """Close the alerts that were charged back, and restate these days."""
    lock(tx)
    tx.execute("ledger.close_charged_back")
    tx.execute("ledger.mark_changed", days=sorted({day for day in days if day}))


def tidy_queue(tx: Transaction) -> int:
    """Close the alerts whose chargeback or expiry has come due. Returns how many expired."""
    lock(tx)
    tx.execute("ledger.close_charged_back")
    return tx.execute("ledger.expire")


def store_tallies(tx: Transaction) -> None:
    """Changes no figure: it only spares readers from counting the changed days again."""
    lock(tx)
    tx.execute("ledger.store_tallies")


def forget_transactions(tx: Transaction, ids: list[str]) -> None:
    """Remove their scores, alerts and labels, and keep what they added to the ledger."""
    lock(tx)
    tx.execute("removal.forget_transactions", ids=ids)
    store_tallies(tx)


def forget_days(tx: Transaction, first_stored: date, before: date) -> None:
    """Remove these days' scores, alerts and labels, and keep their figures."""
    lock(tx)
    tx.execute("removal.hold_days_before", first_stored=first_stored, day=before)
    store_tallies(tx)
    tx.execute("removal.forget_days_before", day=before)
