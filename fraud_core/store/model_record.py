"""What a model has done in service."""

from datetime import date

from fraud_core.store.database import Transaction


def days_served(tx: Transaction, model_id: str) -> list[date]:
    """The days that it alone scored, none of them in hindsight."""
    return tx.all(date, "model_record.days_served", model_id=model_id)
