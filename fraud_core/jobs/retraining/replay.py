"""Past nights again, each with only what it knew. No live score or alert is touched."""

import logging
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl
from psycopg2.extras import Json

from fraud_core.decisions.scoring import Model, decide, within_capacity
from fraud_core.errors import CannotTrain, FraudError
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.history import History, by_night, card_numbers
from fraud_core.jobs.retraining.champions import find_fit_for_service
from fraud_core.jobs.retraining.training_set import replayed_training_set
from fraud_core.jobs.timekeeping import maturity_days
from fraud_core.models.recipe import Recipe
from fraud_core.settings import Settings
from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.training import search
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.judging import judge_replay
from fraud_core.training.leakage_guard import refuse_giveaways
from fraud_core.training.measures import best_threshold
from fraud_core.training.promotion import Champion, InService
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Replay:
    first_day: date
    last_day: date
    retrain_every: int = 7  # days; 0 trains once
    top_k: int = 100
    recipes: list[Recipe] | None = None  # unset: those that `fraud train` tries
    stored_model: str | None = None  # its id, or "champion": nothing is trained


@dataclass(frozen=True)
class _Serving:
    model: Model
    amount_threshold: float
    # Of a model that the replay trained:
    recipe: Recipe | None = None
    fingerprint: str = ""
    last_instant: datetime = datetime.min

    def champion(self, data: TrainingSet) -> Champion | None:
        seen_rows = data.rows_through(self.last_instant)
        fitted = InService(self.model.bundle, self.model.tuned_threshold, seen_rows)
        is_current = self.fingerprint == data.facts["fingerprint"]
        return Champion(self.recipe, is_current, in_service=fitted) if self.recipe else None


def backtest(workspace: Workspace, replay: Replay) -> tuple[Any, pl.DataFrame]:
    """Returns its row of `fraud.backtests`, and its results."""
    settings = workspace.settings
    with workspace.transaction(snapshot=True) as tx:
        rows, models = _replay(tx, settings, replay)
    judged = rows.filter("is_judged").with_columns(card=card_numbers())
    results = judge_replay(judged, settings.costs, replay.top_k) if len(judged) else pl.DataFrame()
    with workspace.transaction() as tx:
        record = tx.row(
            "backtests.add",
            first_day=replay.first_day,
            last_day=replay.last_day,
            models=Json(models),
            **settings.costs.model_dump(),
            daily_capacity=settings.review.daily_capacity,
            top_k=replay.top_k,
            transactions=len(rows),
            judged=len(judged),
            frauds=judged["is_fraud"].sum(),
        )
        its_id = pl.lit(record.backtest_id, pl.Int64).alias("backtest_id")
        scores = rows.select(its_id, "transaction_id", "business_day", "probability", "is_alert")
        bulk.copy_in(tx, "fraud.backtest_scores", scores)
        if len(results):
            bulk.copy_in(tx, "fraud.backtest_results", results.with_columns(its_id))
    return record, results


def _replay(
    tx: Transaction, settings: Settings, replay: Replay
) -> tuple[pl.DataFrame, dict[str, str]]:
    parts = tx.rows(
        "parts.between", batch_id=None, first_day=replay.first_day, last_day=replay.last_day
    )
    clock = tx.row("facts.clock")
    if not parts:
        stored = f"{clock.first_day} to {clock.last_day}" if clock.last_day else "none yet"
        raise FraudError(f"No transactions are stored for those days. The stored days: {stored}.")

    serving = _first_model(tx, settings, replay)
    history = History(serving.model.spec)
    labels = history.read_labels(tx, replay.first_day, replay.last_day)
    trained_for = replay.first_day
    models, nights = {trained_for.isoformat(): serving.model.name}, []
    for night in by_night(parts):
        day = night[0].business_day
        if not replay.stored_model and 0 < replay.retrain_every <= (day - trained_for).days:
            trained_for = day
            serving = _train(settings, _data_before(tx, settings, day), replay, serving)
            models[day.isoformat()] = serving.model.name
        rows = history.read_rows(tx, night)
        features = history.features(tx, rows, labels)
        rows = decide(rows, features, serving.model, settings)
        above = (pl.col("loss") >= serving.amount_threshold) & (pl.col("loss") > 0)
        nights.append(rows.drop(list(history.spec.roles)).with_columns(above_threshold=above))
        log.info("%s: %s transactions replayed", day, f"{len(rows):,}")

    truth = History(FeatureSpec.of(settings)).read_labels(tx, replay.first_day, replay.last_day)
    today = truth.known(clock.last_day, arrived_by=date.max)
    capacity = settings.review.daily_capacity
    rows = pl.concat(nights).with_columns(
        is_alert=within_capacity("is_alert", "expected_saving", capacity),
        above_threshold=within_capacity("above_threshold", "loss", capacity),
        is_fraud=truth.known(date.max).is_fraud(),
        is_judged=today.is_settled(maturity_days(tx, settings)),
    )
    return rows, models


def _first_model(tx: Transaction, settings: Settings, replay: Replay) -> _Serving:
    if not replay.stored_model:
        return _train(settings, _data_before(tx, settings, replay.first_day), replay, None)
    stored = find_fit_for_service(tx, settings, replay.stored_model)
    if stored.trained_as_of >= replay.first_day:
        raise FraudError(
            f"That model was trained as of {stored.trained_as_of}, so it has seen those nights. "
            "Start the backtest after that day."
        )
    data = _data_before(tx, settings, replay.first_day)
    return _Serving(Model.load(stored), _amount_threshold(data, settings))


def _data_before(tx: Transaction, settings: Settings, day: date) -> TrainingSet:
    try:
        return replayed_training_set(tx, settings, day - timedelta(1))
    except CannotTrain as error:
        raise CannotTrain(f"No model could have scored {day}; start later. {error}") from None


def _train(settings: Settings, data: TrainingSet, replay: Replay, old: _Serving | None) -> _Serving:
    refuse_giveaways(data, settings)
    found = search.retrain(data, settings, old.champion(data) if old else None, replay.recipes)
    threshold = _amount_threshold(data, settings)
    if old and not found.promote:
        return replace(old, amount_threshold=threshold)
    spec = FeatureSpec(**data.feature_spec)
    model = Model(found.recipe.name, found.bundle, found.tuned_threshold, settings.costs, spec)
    return _Serving(model, threshold, found.recipe, data.facts["fingerprint"], data.last_instant)


def _amount_threshold(data: TrainingSet, settings: Settings) -> float:
    """The loss above which alerting on everything would have saved most on the training rows."""
    is_fraud, loss, weight = (data.rows[name].to_numpy() for name in ("is_fraud", "loss", "weight"))
    # The search takes scores below 1, and answers 1 for "never".
    level = best_threshold(loss / (1 + loss), is_fraud, loss, weight, settings.costs)
    return level / (1 - level) if level < 1 else float("inf")
