"""What the rule of time needs from the store."""

from datetime import date

from fraud_core.settings import Settings
from fraud_core.store import labels, nights
from fraud_core.store.database import Transaction
from fraud_core.timeline import knowledge
from fraud_core.timeline.clock import Cutoff


def read_labels(
    tx: Transaction, first_day: date, last_day: date, delay_days: int, cutoff: Cutoff | None = None
) -> knowledge.Labels:
    """The labels of these days' transactions."""
    stored = labels.between(tx, first_day, last_day)
    return knowledge.Labels(stored, tx.rows("labels.arrivals"), delay_days)


def maturity_days(
    tx: Transaction, settings: Settings, night: date | None = None, arrived_by: date | None = None
) -> int:
    """The age at which a row's label can be trusted, as a night knew it; by default, as of now."""
    night = night or nights.days(tx).last_day
    if night is None:
        return settings.labels.delay_days
    lags = tx.rows("labels.lags", night=night, arrived_by=arrived_by or date.max)
    return knowledge.maturity_days(settings.labels.delay_days, lags)
