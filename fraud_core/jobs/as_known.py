"""Features built again, each under the cut-off of the night that scored its row."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import polars as pl

from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.history import History, by_night
from fraud_core.store import parts, score_nights
from fraud_core.store.database import Transaction


@dataclass(frozen=True)
class AsKnown:
    """Rows of one day as they were decided on, and their features in the same order."""

    rows: pl.DataFrame
    features: pl.DataFrame


def as_known(
    tx: Transaction, spec: FeatureSpec, first_day: date, last_day: date, only_id: str | None = None
) -> Iterator[AsKnown]:
    """Rows that no night has scored, such as history, come as a backtest would see them.

    One part's rows can belong to several nights: an alert keeps its score when more of its day
    arrives, and a payment whose amount is raised is scored again alone.
    """
    history = History(spec)
    for together in by_night(parts.between(tx, first_day, last_day)):
        day = together[0].business_day
        night_ids = score_nights.of_parts(tx, together, only_id)
        for (night_id,), its in night_ids.group_by("night_id", maintain_order=True):
            history = history.at(score_nights.cutoff(tx, night_id))
            its_parts = [part for part in together if part.part_id in parts.of_rows(its["row_id"])]
            rows = history.read_rows(tx, its_parts, raised_through=date.max)
            rows = rows.filter(pl.col("row_id").is_in(its["row_id"].implode()))
            yield AsKnown(rows, history.features(tx, rows, history.read_labels(tx, day, day)))
