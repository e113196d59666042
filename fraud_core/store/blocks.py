"""Blocked cards, as each night knew them.

A block is known from the first night that begins after it is committed. That night stamps it with
its cut-off, which it keeps when a retraction has the nights run again.
"""

from datetime import date

from fraud_core.store.database import Transaction
from fraud_core.timeline.clock import Cutoff


def stamp(tx: Transaction, cutoff: Cutoff) -> None:
    """For a live night, just before it begins."""
    tx.execute("blocks.stamp", batch_id=cutoff.batch_id)


def date_arrivals(tx: Transaction, known: Cutoff, cutoff: Cutoff, night: date) -> None:
    """Those stamped between the two cut-offs are known from this night."""
    tx.execute("blocks.date", after_batch=known.batch_id, batch_id=cutoff.batch_id, night=night)


def standing(tx: Transaction, night: date, cutoff: Cutoff | None = None) -> list[str]:
    """The cards that were blocked, as far as that night knew."""
    return tx.all(str, "blocks.standing", night=night, batch_id=cutoff and cutoff.batch_id)
