"""Stored transactions and labels, read as the nights that they belong to."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import groupby

import polars as pl

from fraud_core.features import matrix, window
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs import timekeeping
from fraud_core.store import parts
from fraud_core.store.database import Transaction
from fraud_core.store.parts import Part
from fraud_core.timeline import knowledge
from fraud_core.timeline.clock import Cutoff


class History:
    """Builds features day after day, holding no more than the longest window in memory."""

    def __init__(self, spec: FeatureSpec, cutoff: Cutoff | None = None) -> None:
        self.spec = spec
        self.cutoff = cutoff  # of a live night, which sees nothing that arrived after it began
        self._held: dict[int, pl.DataFrame] = {}

    def first_day_seen_from(self, day: date) -> date:
        return day - timedelta(self.spec.lookback_days - 1)

    def read_labels(self, tx: Transaction, first_day: date, last_day: date) -> knowledge.Labels:
        """Every label that the nights of these days could use."""
        first_seen = self.first_day_seen_from(first_day)
        return timekeeping.read_labels(tx, first_seen, last_day, self.spec.delay_days, self.cutoff)

    def read_rows(self, tx: Transaction, of_parts: Iterable[Part]) -> pl.DataFrame:
        return pl.concat(parts.read(tx, part, self.spec.row_schema) for part in of_parts)

    def read_window(self, tx: Transaction, day: date) -> pl.DataFrame:
        needed = parts.between(tx, self.first_day_seen_from(day), day, self.cutoff)
        held, self._held = self._held, {}
        for part in needed if self.spec.keys else []:
            if part.part_id not in held:
                rows = parts.read(tx, part, self.spec.history_schema)
                held[part.part_id] = window.compact(rows, self.spec)
            self._held[part.part_id] = held[part.part_id]
        return pl.concat(self._held.values()) if self._held else pl.DataFrame()

    def features(
        self, tx: Transaction, rows: pl.DataFrame, known: knowledge.Labels
    ) -> pl.DataFrame:
        """For rows that share a business day and a first night."""
        day, night = rows.select("business_day", "first_night").row(0)
        return matrix.build(rows, self.read_window(tx, day), known, self.spec, day, night)


def by_night(of_parts: Iterable[Part]) -> Iterator[list[Part]]:
    """Parts that are scored together: those of one business day and one first night."""

    def key(part: Part) -> tuple[date, date]:
        return part.business_day, part.first_night

    return (list(group) for _, group in groupby(sorted(of_parts, key=key), key))
