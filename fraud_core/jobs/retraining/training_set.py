"""The mature rows as of a night: sampled, weighted, and described as their own nights saw them."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from fraud_core.decisions import costs
from fraud_core.errors import CannotTrain
from fraud_core.features.catalogue import catalogue
from fraud_core.features.spec import COVERAGE, FeatureSpec
from fraud_core.jobs.history import History, by_night, card_numbers
from fraud_core.jobs.timekeeping import maturity_days
from fraud_core.settings import Settings
from fraud_core.store import parts as part_store
from fraud_core.store.database import Transaction
from fraud_core.timeline.knowledge import Known, Labels
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.folds import forward_folds
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

MIN_FRAUDS = 12
MAX_CELLS = 50_000_000  # rows x features, which bounds memory for wide files
MAX_FRAUD_SHARE = 0.2  # of the sample
# The first days stored have little history behind them. They go where frauds are this plentiful.
PLENTY_OF_FRAUDS = 1_000


@dataclass(frozen=True)
class _Mature:
    """The parts that a night may learn from."""

    parts: list[Any]
    labels: Labels
    known: Known
    maturity_days: int

    def frauds_in(self, parts: list[Any]) -> pl.Series:
        part_id = self.known.frauds // part_store.ROW_IDS_A_PART
        return self.known.frauds.filter(part_id.is_in([part.part_id for part in parts])).sort()


def training_set(workspace: Workspace, as_of: date | None = None) -> TrainingSet:
    """For a model that goes into service, and so never learns from rows that it will score."""
    with workspace.transaction() as tx:
        if not tx.value("parts.any_model"):
            _make_history_of_backlog(tx, workspace.settings, as_of)
    with workspace.transaction(snapshot=True) as tx:
        mature = _find_mature(tx, workspace.settings, as_of)
        return _assemble(tx, workspace.settings, mature, _not_awaiting_scores(mature.parts))


def replayed_training_set(tx: Transaction, settings: Settings, as_of: date) -> TrainingSet:
    mature = _find_mature(tx, settings, as_of)
    return _assemble(tx, settings, mature, mature.parts)


def _not_awaiting_scores(parts: list[Any]) -> list[Any]:
    return [part for part in parts if part.state in ("history", "scored")]


def _make_history_of_backlog(tx: Transaction, settings: Settings, as_of: date | None) -> None:
    """With nothing else to learn from, the first model takes the mature rows that await it."""
    tx.lock("arrivals")
    mature = _find_mature(tx, settings, as_of)
    waiting = [part for part in mature.parts if part.state == "waiting"]
    without = len(mature.frauds_in(_not_awaiting_scores(mature.parts)))
    if without < MIN_FRAUDS <= len(mature.frauds_in(mature.parts)):
        tx.execute("parts.make_history", part_ids=[part.part_id for part in waiting])
        log.info(
            "There is no history to learn from, so %s mature transactions that awaited a score "
            "become history. They won't be scored: a model can't be judged on what it learned.",
            f"{sum(part.transactions for part in waiting):,}",
        )


def _find_mature(tx: Transaction, settings: Settings, as_of: date | None) -> _Mature:
    clock = tx.row("facts.clock")
    if clock.last_day is None:
        raise CannotTrain("No transactions are stored. Load some with `fraud ingest --history`.")
    night = min(as_of or date.max, clock.last_day)  # no later night has happened
    # Asked for no day in particular, training also has what came in since the last night ran.
    arrived_by = as_of or night + timedelta(1)
    maturity = maturity_days(tx, settings, night, arrived_by)

    stored = tx.rows(
        "parts.between", batch_id=None, first_day=date.min, last_day=night - timedelta(maturity)
    )
    stored = [part for part in stored if part.first_night <= arrived_by]
    history = History(FeatureSpec.of(settings))
    coverage = history.read_labels(tx, night, date.min).known(night, arrived_by)
    days = pl.DataFrame(
        [[getattr(part, name) for name in COVERAGE] for part in stored], COVERAGE, orient="row"
    )
    settled = list(compress(stored, days.select(coverage.is_settled(maturity)).to_series()))
    last_day = settled[-1].business_day if settled else night
    first_day = last_day - timedelta(settings.training.days - 1)
    labels = history.read_labels(tx, first_day, last_day)
    recent = [part for part in settled if part.business_day >= first_day]
    return _Mature(recent, labels, labels.known(night, arrived_by), maturity)


def _assemble(
    tx: Transaction, settings: Settings, mature: _Mature, parts: list[Any]
) -> TrainingSet:
    if len(mature.frauds_in(parts)) < MIN_FRAUDS:
        raise CannotTrain(_why_too_few(tx, settings, mature, parts))
    history = History(FeatureSpec.of(settings))
    parts = _past_warm_up(tx, history.spec, mature, parts)
    frauds = mature.frauds_in(parts)
    total = sum(part.transactions for part in parts)
    if len(frauds) == total:
        raise CannotTrain("Every mature transaction is labelled fraud. Check columns.label.")

    budget = min(settings.training.max_rows, MAX_CELLS // len(catalogue(history.spec)))
    fraud_rate = min(1, budget * MAX_FRAUD_SHARE / len(frauds))
    genuine_rate = min(1, (budget - len(frauds) * fraud_rate) / (total - len(frauds)))
    log.info(
        "Building features from %s mature transactions with %s frauds, %s to %s",
        *(f"{total:,}", f"{len(frauds):,}", parts[0].business_day, parts[-1].business_day),
    )
    samples, matrices = [], []
    for group in by_night(parts):
        rows = history.read_rows(tx, group).sort("occurred_at", "transaction_id")
        rows = rows.with_columns(is_fraud=mature.known.is_fraud())
        rate = np.where(rows["is_fraud"], fraud_rate, genuine_rate)
        random = np.random.default_rng([settings.training.seed, group[0].business_day.toordinal()])
        rows = rows.with_columns(weight=1 / rate).filter(random.random(len(rows)) < rate)
        if len(rows):
            matrices.append(history.features(tx, rows, mature.labels))
            samples.append(rows.drop(list(history.spec.roles)))

    rows = pl.concat(samples)
    order = rows.select(pl.arg_sort_by("occurred_at", "transaction_id")).to_series()
    rows = rows[order].with_columns(card=card_numbers())
    loss = costs.loss(rows["amount"].to_numpy(), rows["approved"].to_numpy(), settings.costs)
    folds, gap = forward_folds(rows, mature.labels, mature.maturity_days, settings.training.folds)
    content = repr([(part.part_id, part.transactions) for part in parts] + frauds.to_list())
    return TrainingSet(
        pl.concat(matrices)[order],
        rows.select("occurred_at", "business_day", "is_fraud", "weight", "card", loss=loss),
        folds,
        mature.known.night,
        history.spec.model_dump(),
        {
            "first_day": parts[0].business_day.isoformat(),
            "last_day": parts[-1].business_day.isoformat(),
            "mature_rows": total,
            "frauds": len(frauds),
            "maturity_days": mature.maturity_days,
            "gap_days": gap,
            "fingerprint": hashlib.sha256(content.encode()).hexdigest()[:16],
        },
    )


def _past_warm_up(
    tx: Transaction, spec: FeatureSpec, mature: _Mature, parts: list[Any]
) -> list[Any]:
    """Leave out the first days stored: the longest window, or a third of the span if less."""
    first_stored = tx.row("facts.clock").first_day
    days = min(spec.lookback_days, (parts[-1].business_day - first_stored).days // 3)
    later = [part for part in parts if (part.business_day - first_stored).days >= days]
    return later if spec.keys and len(mature.frauds_in(later)) >= PLENTY_OF_FRAUDS else parts


def _why_too_few(tx: Transaction, settings: Settings, mature: _Mature, parts: list[Any]) -> str:
    night, days = mature.known.night, mature.maturity_days
    old_enough = tx.rows(
        "parts.between", batch_id=None, first_day=date.min, last_day=night - timedelta(days)
    )
    found = (
        f"Training needs {MIN_FRAUDS} mature frauds, and as of {night} there are "
        f"{len(mature.frauds_in(parts))}."
    )
    if not old_enough:
        shorten = days == settings.labels.delay_days
        return (
            f"{found} Labels take {days} days to mature, and no stored transaction is that old. "
            "Load older history with `fraud ingest --history`"
            + (", or lower labels.delay_days if your labels come sooner." if shorten else ".")
        )
    if not mature.parts:
        return (
            f"{found} No labels cover the mature transactions. Load chargebacks with "
            "`fraud labels`, or history that has the column named in columns.label."
        )
    return (
        f"{found} A transaction matures after {days} days, and one that awaits its score is not "
        "learned from. Load more history with `fraud ingest --history`, or chargebacks with "
        "`fraud labels`."
    )
