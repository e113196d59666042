"""The night's step for the queue and the ledger."""

import logging

from fraud_core.jobs.timekeeping import maturity_days
from fraud_core.settings import Settings
from fraud_core.store import ledger
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

# More numeric columns than this are model inputs, such as V1 to V28, not something to read.
READABLE_NUMBERS = 5


def publish_settings(tx: Transaction, settings: Settings) -> None:
    """Copy what the database's own views and functions need of `fraud.toml`."""
    columns = settings.columns
    show_numbers = len(columns.numeric) <= READABLE_NUMBERS
    named = [name for name, role in columns.roles.items() if role != "numeric" or show_numbers]
    ledger.save_settings(
        tx,
        **settings.review.model_dump(),
        delay_days=settings.labels.delay_days,
        final_days=settings.labels.final_days,
        timezone=settings.timezone,
        context_columns=[*named, "currency", "original_amount"],
    )


def update_ledger(workspace: Workspace) -> None:
    with workspace.transaction() as tx:
        maturity = maturity_days(tx, workspace.settings)
        publish_settings(tx, workspace.settings)
        ledger.save_settings(tx, maturity_days=maturity)
        expired = ledger.tidy_queue(tx)
        ledger.store_tallies(tx)
    if expired:
        log.info("%s alerts expired without a review.", f"{expired:,}")
