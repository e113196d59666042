"""Which night gave each transaction its score."""

from collections.abc import Sequence

import polars as pl

from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.timeline.arrivals import Part
from fraud_core.timeline.clock import Cutoff


def of_parts(tx: Transaction, of_day: Sequence[Part], only_id: str | None) -> pl.DataFrame:
    """Each row's `row_id` and `night_id`, which is null if it has no score."""
    return bulk.copy_out(
        tx,
        "score_nights.of_parts",
        {"row_id": pl.Int64, "night_id": pl.Int64},
        day=of_day[0].business_day,
        part_ids=[part.part_id for part in of_day],
        only_id=only_id,
    )


def cutoff(tx: Transaction, night_id: int | None) -> Cutoff | None:
    """None for no night, or for one that a retraction has undone."""
    return tx.maybe(Cutoff, "score_nights.cutoff", night_id=night_id)
