"""From mature rows to a training set: sampled, weighted, described by features, and folded."""

import hashlib
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from fraud_core.decisions import costs
from fraud_core.errors import CannotTrain
from fraud_core.features.catalogue import catalogue
from fraud_core.features.spec import CARD, FeatureSpec
from fraud_core.models.provenance import Provenance
from fraud_core.settings import Settings
from fraud_core.timeline.knowledge import Known, Labels
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.folds import forward_folds

log = logging.getLogger(__name__)

MIN_FRAUDS = 12
MAX_CELLS = 50_000_000  # rows x features, which bounds memory for wide files
MAX_FRAUD_SHARE = 0.2  # of the sample
PLENTY_OF_FRAUDS = 1_000  # with this many later on, the first days stored can be spared


@dataclass(frozen=True)
class MatureRows:
    """The rows that a night may learn from, counted but not yet read."""

    parts: pl.DataFrame  # part_id, business_day and transactions, oldest first
    frauds: pl.DataFrame  # row_id and part_id
    labels: Labels
    known: Known
    maturity_days: int
    assumed_delay_days: int | None = None  # see `short_history`

    def only(self, wanted: pl.Expr) -> "MatureRows":
        parts = self.parts.filter(wanted)
        return replace(self, parts=parts, frauds=self.frauds.join(parts, "part_id", "semi"))

    @property
    def transactions(self) -> int:
        return int(self.parts["transactions"].sum())

    @property
    def days(self) -> tuple[date, date]:
        return self.parts["business_day"][0], self.parts["business_day"][-1]

    @property
    def fingerprint(self) -> str:
        parts = self.parts.select("part_id", "transactions").rows()
        content = repr([*parts, *self.frauds["row_id"].sort()])
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def past_warm_up(mature: MatureRows, spec: FeatureSpec, first_stored: date) -> MatureRows:
    """Leave out the first days stored, whose features have little history behind them.

    They are the longest window, or a third of the span if that is less.
    """
    days = min(spec.lookback_days, (mature.days[1] - first_stored).days // 3)
    later = mature.only(pl.col("business_day") >= first_stored + timedelta(days))
    return later if spec.keys and len(later.frauds) >= PLENTY_OF_FRAUDS else mature


def assemble(
    mature: MatureRows,
    nights: Iterable[pl.DataFrame],
    features_of: Callable[[pl.DataFrame], pl.DataFrame],
    spec: FeatureSpec,
    settings: Settings,
    last_batch_id: int,
) -> TrainingSet:
    """`nights` yields the mature rows a night at a time. `features_of` takes some of one."""
    first_day, last_day = mature.days
    fraud_rate, genuine_rate = _sampling_rates(mature, spec, settings.training.max_rows)
    log.info(
        "Building features from %s mature transactions with %s frauds, %s to %s",
        *(f"{mature.transactions:,}", f"{len(mature.frauds):,}", first_day, last_day),
    )
    samples, matrices = [], []
    for rows in nights:
        rows = rows.sort("occurred_at", "transaction_id")
        rows = rows.with_columns(is_fraud=mature.known.is_fraud())
        rate = np.where(rows["is_fraud"], fraud_rate, genuine_rate)
        seed = [settings.training.seed, rows["business_day"][0].toordinal()]
        is_drawn = np.random.default_rng(seed).random(len(rows)) < rate
        rows = rows.with_columns(weight=1 / rate).filter(is_drawn)
        if len(rows):
            matrices.append(features_of(rows))
            samples.append(rows.drop(list(spec.roles)))

    rows = pl.concat(samples)
    order = rows.select(pl.arg_sort_by("occurred_at", "transaction_id")).to_series()
    rows = rows[order].with_columns(card=card_numbers())
    loss = costs.loss(rows["amount"].to_numpy(), rows["approved"].to_numpy(), settings.costs)
    folds, gap = forward_folds(rows, mature.labels, mature.maturity_days, settings.training.folds)
    provenance = Provenance(
        first_day=first_day,
        last_day=last_day,
        last_instant=rows["occurred_at"][-1],
        last_batch_id=last_batch_id,
        mature_rows=mature.transactions,
        frauds=len(mature.frauds),
        rows=len(rows),
        maturity_days=mature.maturity_days,
        assumed_delay_days=mature.assumed_delay_days,
        gap_days=gap,
        fingerprint=mature.fingerprint,
    )
    kept = ["transaction_id", "occurred_at", "business_day", "is_fraud", "weight", "card"]
    features, night = pl.concat(matrices)[order], mature.known.night
    return TrainingSet(features, rows.select(*kept, loss=loss), folds, night, spec, provenance)


def card_numbers() -> pl.Expr:
    """A small integer for each card. A row with no card gets one of its own."""
    of_cards = pl.col(CARD).rank("dense").cast(pl.Int64)
    return pl.coalesce(of_cards, pl.len() + pl.int_range(1, pl.len() + 1))


def _sampling_rates(mature: MatureRows, spec: FeatureSpec, max_rows: int) -> tuple[float, float]:
    """The shares of the frauds, and of the genuine rows, that fit in the sample."""
    frauds = len(mature.frauds)
    if frauds == mature.transactions:
        raise CannotTrain("Every mature transaction is labelled fraud. Check columns.label.")
    budget = min(max_rows, MAX_CELLS // len(catalogue(spec)))
    fraud_rate = min(1, budget * MAX_FRAUD_SHARE / frauds)
    return fraud_rate, min(1, (budget - frauds * fraud_rate) / (mature.transactions - frauds))
