"""The time rule: night D knows what had arrived by then, and nothing later.

Take a transaction of 1 March, with `delay_days = 7`. A 1 in its label column is known from the
night of 8 March. A chargeback dated 10 April is known from that night, or from the night after its
file arrived if that is later. Silence means genuine from 8 March, but only if the transaction came
with a label column or a label file has arrived since.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress
from typing import TypeVar

import numpy as np
import polars as pl

P = TypeVar("P")

MATURE_SHARE = 0.9
MIN_REPORTS_FOR_A_LAG = 10


@dataclass(frozen=True)
class Known:
    """What one night knows of the truth."""

    night: date
    frauds: pl.Series  # row ids
    reported: pl.Series  # those of them that a report or a label column bears out
    cleared: pl.Series  # row ids whose latest label says genuine
    covered_through: date
    arrived_by: date

    def is_fraud(self) -> pl.Expr:
        return pl.col("row_id").is_in(self.frauds.implode())

    def is_cleared(self) -> pl.Expr:
        return pl.col("row_id").is_in(self.cleared.implode())

    def is_settled(self, maturity_days: int) -> pl.Expr:
        """Mature, and covered by labels: the rows whose silence means genuine."""
        wait, day = timedelta(maturity_days), pl.col("business_day")
        # A label column may have come later than its rows, when they were sent again.
        in_time = (pl.col("labelled_night") <= self.arrived_by).fill_null(True)
        covered = (pl.col("has_labels") & in_time) | (day <= self.covered_through - wait)
        return covered & (day <= self.night - wait)

    def settled(self, parts: Sequence[P], maturity_days: int) -> list[P]:
        """The parts whose rows are settled."""
        schema = {"business_day": pl.Date, "has_labels": pl.Boolean, "labelled_night": pl.Date}
        rows = [[getattr(part, name) for name in schema] for part in parts]
        days = pl.DataFrame(rows, schema, orient="row")
        return list(compress(parts, days.select(self.is_settled(maturity_days)).to_series()))


class Labels:
    """Every stored label of some days, from which each night sees only its share."""

    def __init__(
        self,
        labels: pl.DataFrame,
        files: Sequence[tuple[date | None, date]],
        delay_days: int,
    ) -> None:
        """`files` gives each label file's first night, and the night that it covers through."""
        undated_history = pl.col("reported_day").is_null() & pl.col("first_night").is_null()
        self._labels = labels.with_columns(
            reported_day=pl.when(pl.col("from_column") | undated_history)
            .then(pl.col("business_day") + timedelta(delay_days))
            .otherwise("reported_day")
        ).sort("rank")
        self._files = files

    def with_verdicts(self, verdicts: pl.DataFrame) -> "Labels":
        """With a backtest's verdicts (row_id, is_fraud, first_night) in place of those stored."""
        other = copy(self)
        reports = self._labels.filter(~pl.col("is_verdict"))
        other._labels = pl.concat([reports, verdicts.with_columns(is_verdict=True)], how="diagonal")
        return other

    def known(self, night: date, arrived_by: date | None = None) -> Known:
        """A retraining by day also has what came since the night ran: it passes `arrived_by`."""
        arrived_by = arrived_by or night
        standing = self._labels.filter(
            (pl.col("reported_day") <= night).fill_null(True),
            (pl.col("first_night") <= arrived_by).fill_null(True),
        ).unique(["row_id", "is_verdict"], keep="first")
        frauds = standing.filter("is_fraud")
        covered = [through for first, through in self._files if (first or night) <= arrived_by]
        return Known(
            night,
            frauds["row_id"].unique(),
            frauds.filter(~pl.col("is_verdict"))["row_id"],
            standing.join(frauds, on="row_id", how="anti")["row_id"].unique(),
            min(night, max(covered, default=date(1900, 1, 1))),
            arrived_by,
        )


def maturity_days(delay_days: int, lags: Sequence[tuple[int, int, int]]) -> int:
    """`delay_days`, or the days by which nine in ten dated reports are in if that is longer.

    `lags` counts reports by their lag and their transaction's age. Young transactions can only
    show short lags, so a plain quantile would be too low. Each lag is therefore weighed only
    against the transactions that were old enough to show it (the Lynden-Bell estimator).
    """
    lag, age, count = np.array(lags, dtype=np.int64).reshape(-1, 3).T
    if count.sum() < MIN_REPORTS_FOR_A_LAG:
        return delay_days
    share_in = 1.0
    for days in np.unique(lag[lag > delay_days])[::-1]:
        at_risk = count[(lag <= days) & (age >= days)].sum()
        # Among a mere handful of old transactions, one slow report must not decide for all.
        share_in *= 1 - count[lag == days].sum() / max(at_risk, 2 * MIN_REPORTS_FOR_A_LAG)
        if share_in < MATURE_SHARE:
            return int(days)
    return delay_days
