"""Remove the rows of days that nothing needs any more. The ledger and the verdicts stay."""

import logging
from datetime import date, timedelta

from fraud_core.features.aggregate import MEMORY_DAYS
from fraud_core.features.spec import FeatureSpec
from fraud_core.settings import Settings
from fraud_core.store import incident_log, ledger, nights, transactions
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


def apply_retention(workspace: Workspace) -> None:
    settings = workspace.settings
    if settings.retention.days is None:
        return
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        last_night, first_stored = nights.days(tx).last_night, ledger.first_kept_day(tx)
        if last_night is None or first_stored is None:
            return
        wanted = last_night - timedelta(settings.retention.days - 1)
        if wanted <= first_stored:
            return
        needed, reason = _first_day_needed(tx, settings, first_stored)
        if needed < wanted:
            log.info("Retention keeps the days from %s on, %s.", needed, reason)
        kept_from = min(needed, wanted)
        if kept_from <= first_stored:
            return
        ledger.forget_days(tx, first_stored, kept_from)
        transactions.drop_days_before(tx, kept_from)
        incident_log.drop_days_before(tx, kept_from)
    log.info("Retention removed the transactions before %s.", kept_from)


def _first_day_needed(tx: Transaction, settings: Settings, first_stored: date) -> tuple[date, str]:
    first = ledger.needs(tx, first_stored)
    if first.last_mature is None:
        return first_stored, "since no labels cover them yet"
    lookback = max(FeatureSpec.of(settings).lookback_days, MEMORY_DAYS) - 1
    needs = [
        (first.last_mature, settings.training.days - 1 + lookback, "for training (training.days)"),
        (first.unscored, lookback, "for transactions that await a score"),
        (first.in_queue, 0, "for alerts in the queue"),
        (first.not_final, 0, "since their savings are not final (labels.final_days)"),
    ]
    return min(
        (day - timedelta(min(earlier, (day - first_stored).days)), reason)
        for day, earlier, reason in needs
        if day
    )
