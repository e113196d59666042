"""The time rule: night D knows what had arrived by then, and nothing later.

Take a transaction of 1 March, with `delay_days = 7`. A 1 in its label column is known from the
night of 8 March. A chargeback dated 10 April is known from that night, or from the night after its
file arrived if that is later. Silence means genuine from 8 March, but only if labels cover it.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import polars as pl

from fraud_core.timeline import coverage
from fraud_core.timeline.arrivals import ROW_IDS_A_PART, LabelFile, Part


@dataclass(frozen=True)
class Known:
    """What one night knows of the truth."""

    night: date
    arrived_by: date
    frauds: pl.Series  # row ids
    reported: pl.Series  # those of them that a report or a label column bears out
    cleared: pl.Series  # row ids that have a label, and none that stands says fraud
    _labels: "Labels"

    def is_fraud(self) -> pl.Expr:
        return pl.col("row_id").is_in(self.frauds.implode())

    def is_cleared(self) -> pl.Expr:
        return pl.col("row_id").is_in(self.cleared.implode())

    def is_settled(self, maturity_days: int) -> pl.Expr:
        """Mature, and covered by labels: the rows whose silence means genuine."""
        part_ids = pl.Series(list(self._settled(maturity_days)), dtype=pl.Int64)
        return (pl.col("row_id") // ROW_IDS_A_PART).is_in(part_ids.implode())

    def settled(self, parts: Sequence[Part], maturity_days: int) -> list[Part]:
        """The parts whose rows are settled."""
        part_ids = self._settled(maturity_days)
        return [part for part in parts if part.part_id in part_ids]

    @cached_property
    def _sources(self) -> list[coverage.Source]:
        files = [file for file in self._labels.files if self._has_come(file.first_night)]
        return coverage.sources(files, self.night, self._labels.delay_days)

    def _settled(self, maturity_days: int) -> set[int]:
        mature = [
            part if self._has_come(part.labelled_night) else replace(part, has_labels=False)
            for part in self._labels.parts
            if (self.night - part.business_day).days >= maturity_days
            and self._has_come(part.first_night)
        ]
        return coverage.covered_parts(mature, self._sources, maturity_days)

    def _has_come(self, first_night: date | None) -> bool:
        return first_night is None or first_night <= self.arrived_by


class Labels:
    """Every stored label of some days, from which each night sees only its share."""

    def __init__(
        self,
        labels: pl.DataFrame,
        files: Sequence[LabelFile],
        delay_days: int,
        parts: Sequence[Part] = (),
    ) -> None:
        """`files` and `parts` are all that are stored, oldest first, whatever their days."""
        # A date before the transaction is mistyped, and as good as none.
        is_undated = (pl.col("reported_day") < pl.col("business_day")).fill_null(True)
        undated_history = is_undated & pl.col("first_night").is_null()
        self._labels = labels.with_columns(
            reported_day=pl.when(pl.col("from_column") | undated_history)
            .then(pl.col("business_day") + timedelta(delay_days))
            .otherwise("reported_day")
        ).sort("rank")
        self.files, self.parts, self.delay_days = files, parts, delay_days

    def with_verdicts(self, verdicts: pl.DataFrame) -> "Labels":
        """With a backtest's verdicts (row_id, is_fraud, first_night) in place of those stored."""
        other = copy(self)
        reports = self._labels.filter(~pl.col("is_verdict"))
        other._labels = pl.concat([reports, verdicts.with_columns(is_verdict=True)], how="diagonal")
        return other

    def known(self, night: date, arrived_by: date | None = None) -> Known:
        """A retraining by day also has what came since the night ran: it passes `arrived_by`.

        A row is fraud if its latest report says so, or else if its latest verdict does.
        """
        arrived_by = arrived_by or night
        latest = self._labels.filter(
            (pl.col("reported_day") <= night).fill_null(True),
            (pl.col("first_night") <= arrived_by).fill_null(True),
        ).unique(["row_id", "is_verdict"], keep="first")
        frauds = latest.filter("is_fraud")
        return Known(
            night,
            arrived_by,
            frauds["row_id"].unique(),
            frauds.filter(~pl.col("is_verdict"))["row_id"],
            latest.join(frauds, on="row_id", how="anti")["row_id"].unique(),
            self,
        )
