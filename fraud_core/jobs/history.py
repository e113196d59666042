"""Stored transactions and labels, read as the nights that they belong to."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import groupby
from typing import Any

import polars as pl

from fraud_core.features import matrix, window
from fraud_core.features.spec import CARD, FeatureSpec
from fraud_core.settings import Settings
from fraud_core.store import labels, parts
from fraud_core.store.database import Transaction
from fraud_core.timeline import knowledge


class History:
    """Builds features day after day, holding no more than the longest window in memory."""

    def __init__(self, spec: FeatureSpec) -> None:
        self.spec = spec
        self._held: dict[int, pl.DataFrame] = {}

    def first_day_seen_from(self, day: date) -> date:
        return day - timedelta(self.spec.lookback_days - 1)

    def read_labels(self, tx: Transaction, first_day: date, last_day: date) -> knowledge.Labels:
        """Every label that the nights of these days could use."""
        stored = labels.between(tx, self.first_day_seen_from(first_day), last_day)
        return knowledge.Labels(stored, tx.rows("labels.arrivals"), self.spec.delay_days)

    def read_rows(self, tx: Transaction, of_parts: Iterable[Any]) -> pl.DataFrame:
        return pl.concat(parts.read(tx, part, self.spec.row_schema) for part in of_parts)

    def read_window(self, tx: Transaction, day: date) -> pl.DataFrame:
        needed = tx.rows("parts.between", first_day=self.first_day_seen_from(day), last_day=day)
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


def by_night(of_parts: Iterable[Any]) -> Iterator[list[Any]]:
    """Parts that are scored together: those of one business day and one first night."""

    def key(part: Any) -> tuple[date, date]:
        return part.business_day, part.first_night

    return (list(group) for _, group in groupby(sorted(of_parts, key=key), key))


def card_numbers() -> pl.Expr:
    """A small integer for each card. A row with no card gets one of its own."""
    of_cards = pl.col(CARD).rank("dense").cast(pl.Int64)
    return pl.coalesce(of_cards, pl.len() + pl.int_range(1, pl.len() + 1))


def maturity_days(
    tx: Transaction, settings: Settings, night: date | None = None, arrived_by: date | None = None
) -> int:
    """The age at which a row's label can be trusted, as a night knew it; by default, as of now."""
    night = night or tx.row("facts.clock").last_day
    if night is None:
        return settings.labels.delay_days
    lags = tx.rows("labels.lags", night=night, arrived_by=arrived_by or date.max)
    return knowledge.maturity_days(settings.labels.delay_days, lags)
