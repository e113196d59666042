"""Stored transactions and labels, read as the nights that they belong to."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import TypeVar

import polars as pl

from fraud_core.features import matrix, window
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs import timekeeping
from fraud_core.store import amendments, frauds, parts
from fraud_core.store.database import Transaction
from fraud_core.store.parts import Part
from fraud_core.timeline import knowledge, versions
from fraud_core.timeline.clock import Cutoff

P = TypeVar("P", bound=Part)


class History:
    """Builds features day after day, holding the longest window and the frauds before it."""

    def __init__(self, spec: FeatureSpec, cutoff: Cutoff | None = None) -> None:
        self.spec = spec
        self.cutoff = cutoff  # of a live night, which sees nothing that arrived after it began
        self._schema = window.history_schema(spec)
        self._held: dict[int, pl.DataFrame] = {}
        self._old_frauds = window.compact(pl.DataFrame(schema=self._schema), spec)
        self._old_days: set[date] = set()

    def at(self, cutoff: Cutoff | None) -> "History":
        """The same under another cut-off. The parts that are held are not read again."""
        if cutoff == self.cutoff:
            return self
        other = History(self.spec, cutoff)
        other._held = self._held
        return other

    def read_labels(self, tx: Transaction, first_day: date, last_day: date) -> knowledge.Labels:
        """Every label that the nights of these days could use."""
        first_seen = first_day - timedelta(self.spec.memory_days - 1)
        return timekeeping.read_labels(tx, first_seen, last_day, self.spec.delay_days, self.cutoff)

    def read_rows(
        self, tx: Transaction, of_parts: Sequence[Part], raised_through: date = date.min
    ) -> pl.DataFrame:
        """As their own night knew them, or as a later raise of their amount had them decided."""
        rows = pl.concat(parts.read(tx, part, self.spec.row_schema) for part in of_parts)
        changes = amendments.versions(tx, {part.business_day for part in of_parts}, self.cutoff)
        return versions.as_decided(rows, changes, raised_through)

    def features(
        self, tx: Transaction, rows: pl.DataFrame, labels: knowledge.Labels, as_if_behind: int = 0
    ) -> pl.DataFrame:
        """For rows that share a business day and a first night.

        Late rows see the transactions that have arrived by then, but only the labels of their own
        day's night, so that they look to the model like the rows it learned from. Training asks
        for history's labels `as_if_behind` by some days, as they are between weekly files.
        """
        day, night = rows.select("business_day", "first_night").row(0)
        as_if_behind = min(as_if_behind, window.MOST_DAYS_BEHIND)
        known = labels.known(day - timedelta(as_if_behind))
        recent = self._window_parts(tx, day) if self.spec.keys else []
        seen = pl.concat([self._read_old_frauds(tx, day), *self._read_window(tx, recent)])
        behind = min(as_if_behind + self._days_behind(recent, known), window.MOST_DAYS_BEHIND)
        return matrix.build(rows, seen, known, self.spec, day, night, behind)

    def days_behind(self, tx: Transaction, labels: knowledge.Labels, night: date) -> int:
        """How many days of labels that night should have had, and was still waiting for."""
        return self._days_behind(self._window_parts(tx, night), labels.known(night))

    def _days_behind(self, recent: list[Part], known: knowledge.Known) -> int:
        if self.spec.version == 1:
            return 0
        lag = self.spec.label_lag
        settled = known.settled(recent, self.spec.delay_days)
        last = max((part.business_day for part in settled), default=date.min)
        ages = [
            (known.night - part.business_day).days for part in recent if part.business_day > last
        ]
        return max(0, max(ages, default=0) - lag + 1)

    def _window_parts(self, tx: Transaction, day: date) -> list[Part]:
        return parts.between(tx, day - timedelta(self.spec.lookback_days - 1), day, self.cutoff)

    def _read_window(self, tx: Transaction, recent: list[Part]) -> Iterable[pl.DataFrame]:
        held, self._held = self._held, {}
        for part in recent:
            if part.part_id not in held:
                held[part.part_id] = window.compact(parts.read(tx, part, self._schema), self.spec)
            self._held[part.part_id] = held[part.part_id]
        return self._held.values()

    def _read_old_frauds(self, tx: Transaction, day: date) -> pl.DataFrame:
        ages = range(self.spec.lookback_days, self.spec.memory_days)
        days = {day - timedelta(age) for age in ages}
        if new := sorted(days - self._old_days):
            read = frauds.of_days(tx, new, self._schema, self.cutoff)
            kept = self._old_frauds.filter(pl.col("business_day").is_in(sorted(days)))
            self._old_frauds = pl.concat([kept, window.compact(read, self.spec)], rechunk=True)
            self._old_days = days
        return self._old_frauds


def by_night(of_parts: Iterable[P]) -> Iterator[list[P]]:
    """Parts that are scored together: those of one business day and one first night."""

    def key(part: Part) -> tuple[date, date]:
        return part.business_day, part.first_night

    return (list(group) for _, group in groupby(sorted(of_parts, key=key), key))
