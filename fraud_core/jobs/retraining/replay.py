"""Past nights again, each with only what it knew. No live score or alert is touched."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from fraud_core.decisions.policy import Policy, with_blocks
from fraud_core.decisions.rule_effects import with_rules
from fraud_core.decisions.scoring import Model, decide
from fraud_core.errors import CannotTrain, FraudError
from fraud_core.features.aggregate import CARD
from fraud_core.jobs import timekeeping
from fraud_core.jobs.desk.rule_matching import Rulebook
from fraud_core.jobs.history import History, by_night
from fraud_core.jobs.retraining import champions
from fraud_core.jobs.retraining.training_set import replayed_training_set
from fraud_core.models.recipe import Recipe
from fraud_core.settings import Settings
from fraud_core.store import backtests, blocks, nights, parts
from fraud_core.store.backtests import Backtest
from fraud_core.store.database import Transaction
from fraud_core.store.parts import Part
from fraud_core.training import search, short_history
from fraud_core.training.backtest_figures import measure_backtest
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.leakage_guard import refuse_leaking_columns
from fraud_core.training.measures import best_amount_threshold
from fraud_core.training.promotion import Champion
from fraud_core.training.simulated_review import Reviewers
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
    verdict_error_rate: float | None = None  # unset: no verdict is simulated


def backtest(workspace: Workspace, replay: Replay) -> tuple[int, Backtest, pl.DataFrame]:
    """Returns its id, its record and its results. Scored days wait on disk, not in memory."""
    policy = Policy.of(workspace.settings)
    with TemporaryDirectory(prefix="backtest-") as folder:
        files, totals = [], []
        with workspace.transaction(snapshot=True) as tx:
            replayer = _Replayer(tx, workspace.settings, replay)
            replayer.start_backtest()
            for number, day in enumerate(replayer.days()):
                files.append(Path(folder, f"{number}.parquet"))
                day.write_parquet(files[-1])
                judged = day.filter("is_judged")
                totals.append((len(day), len(judged), judged["is_fraud"].sum()))

        def judged_days() -> Iterator[pl.DataFrame]:
            return filter(len, (pl.read_parquet(file).filter("is_judged") for file in files))

        results = measure_backtest(judged_days, policy.costs, replay.top_k)
        scored, mature, frauds = (int(sum(counts)) for counts in zip(*totals, strict=True))
        record = Backtest(
            first_day=replay.first_day,
            last_day=replay.last_day,
            models=replayer.models,
            top_k=replay.top_k,
            transactions=scored,
            judged=mature,
            frauds=frauds,
            verdict_error_rate=replay.verdict_error_rate,
            assumed_delay_days=max(replayer.assumed_delays, default=None),
        )
        with workspace.transaction() as tx:
            backtest_id = backtests.add(tx, record, policy, results)
            for file in files:
                backtests.add_scores(tx, backtest_id, pl.read_parquet(file))
    return backtest_id, record, results


def days_of_model(
    tx: Transaction, settings: Settings, model: Model, first_day: date, last_day: date
) -> Iterator[pl.DataFrame]:
    """One model's days. Nothing is trained or written, and only mature days are judged."""
    replayer = _Replayer(tx, settings, Replay(first_day, last_day, retrain_every=0))
    replayer.serve(model, first_day)
    return replayer.days()


class _Replayer:
    def __init__(self, tx: Transaction, settings: Settings, replay: Replay) -> None:
        self.tx, self.settings, self.replay, self.policy = tx, settings, replay, Policy.of(settings)
        self.models: dict[str, str] = {}
        self.assumed_delays: list[int] = []  # see `short_history`
        self.champion: Champion | None = None
        seed = settings.training.seed
        self.reviewers = Reviewers(self.policy, replay.verdict_error_rate, seed)
        self.amount_reviewers = Reviewers(self.policy, None, seed)
        self.parts = parts.between(tx, replay.first_day, replay.last_day)
        self.rulebook = Rulebook(tx)
        self.amount_threshold = float("inf")
        self._read_truth()

    def start_backtest(self) -> None:
        self._allow_short_history()
        self._retrain(self.replay.first_day)

    def serve(self, model: Model, day: date) -> None:
        self.model, self.history = model, History(model.spec)
        self.labels = self.history.read_labels(self.tx, day, self.replay.last_day)
        self.models[day.isoformat()] = model.recipe.name

    def days(self) -> Iterator[pl.DataFrame]:
        every = 0 if self.replay.stored_model else self.replay.retrain_every
        for day, its_parts in groupby(self.parts, lambda part: part.business_day):
            if 0 < every <= (day - self.trained_for).days:
                self._retrain(day)
            yield self._score(list(its_parts))

    def _read_truth(self) -> None:
        """Which rows are fraud, and which parts can be judged, by today's labels."""
        tx, replay, stored = self.tx, self.replay, nights.days(self.tx)
        if not self.parts or stored.first_day is None or stored.last_day is None:
            days = f"{stored.first_day} to {stored.last_day}" if stored.last_day else "none yet"
            raise FraudError(f"No transactions are stored for those days. The stored days: {days}.")
        delay_days = self.settings.labels.delay_days
        labels = timekeeping.read_labels(tx, replay.first_day, replay.last_day, delay_days)
        self.stored_days = stored.first_day, stored.last_day
        self.today = labels.known(stored.last_day, arrived_by=date.max)
        self.maturity = timekeeping.maturity_days(tx, self.settings)
        self.judged = self.today.settled(self.parts, self.maturity)
        self.is_fraud = labels.known(date.max).is_fraud()

    def _allow_short_history(self) -> None:
        if not self.judged and short_history.is_short(*self.stored_days, self.maturity):
            days_assumed = short_history.assumed_delay_days(*self.stored_days)
            labelled = [part for part in self.parts if part.has_labels]
            self.judged = self.today.settled(labelled, days_assumed)
            self.assumed_delays += [days_assumed] if self.judged else []

    def _retrain(self, day: date) -> None:
        stored = self._stored_model() if self.replay.stored_model else None
        data = self._data_before(day)
        self.trained_for = day
        self.amount_threshold = best_amount_threshold(data.rows, self.policy.costs)
        if model := stored or self._new_champion(data):
            self.serve(model, day)

    def _stored_model(self) -> Model:
        stored = champions.find(self.tx, self.replay.stored_model or "champion")
        if stored.trained_as_of >= self.replay.first_day:
            raise FraudError(
                f"That model was trained as of {stored.trained_as_of}, so it has seen those "
                "nights. Start the backtest after that day."
            )
        return champions.load(self.tx, self.settings, stored)

    def _data_before(self, day: date) -> TrainingSet:
        as_of, verdicts = day - timedelta(1), self.reviewers.verdicts
        serving = self.model.spec if self.champion else None
        try:
            data = replayed_training_set(self.tx, self.settings, as_of, verdicts, serving)
        except CannotTrain as error:
            raise CannotTrain(f"No model could have scored {day}; start later. {error}") from None
        if data.provenance.assumed_delay_days is not None:
            self.assumed_delays.append(data.provenance.assumed_delay_days)
        return data

    def _new_champion(self, data: TrainingSet) -> Model | None:
        refuse_leaking_columns(data, self.settings)
        old = self.champion
        end, self.champion = search.retrain(data, self.settings, old, self.replay.recipes)
        if end.doubts:
            log.warning("The refit as of %s is held: %s.", data.as_of, "; ".join(end.doubts))
        return self.champion.model if self.champion and self.champion is not old else None

    def _score(self, its_parts: list[Part]) -> pl.DataFrame:
        """One business day, over the nights that its rows arrived for."""
        day = pl.DataFrame()
        for night in by_night(its_parts):
            verdicts = self.reviewers.verdicts
            labels = self.labels if verdicts is None else self.labels.with_verdicts(verdicts)
            rows = self.history.read_rows(self.tx, night, raised_through=date.max)
            features = self.history.features(self.tx, rows, labels)
            rows = decide(rows.drop(list(self.model.spec.roles)), features, self.model, self.policy)
            rows = with_rules(rows, self.rulebook.matches(self.tx, night, rows, verdicts=verdicts))
            rows = with_blocks(rows, blocks.standing(self.tx, night[0].first_night))
            day = day.vstack(rows.with_columns(is_fraud=self.is_fraud, is_alert=False))
            # Late rows may make a case of their card's earlier ones. An alert, once raised, stays.
            day = day.with_columns(pl.col("is_alert") | self.policy.raised(day))
            self.reviewers.review(day)
        loss = pl.col("loss")
        log.info("%s: %s transactions replayed", its_parts[0].business_day, f"{len(day):,}")
        is_large = (loss >= self.amount_threshold) & (loss > 0)
        by_amount = day.with_columns(
            is_alert=is_large,
            expected_saving=loss - self.policy.costs.review,
            override=pl.lit(None, pl.String),
        )
        return day.select(
            *("row_id", "transaction_id", "business_day", "probability", "loss", "is_fraud"),
            card=pl.coalesce(CARD, pl.format("row {}", "row_id")),
            is_raised="is_alert",
            is_alert=self.reviewers.reached(day),
            above_threshold=self.amount_reviewers.reached(by_amount),
            is_judged=parts.PART_ID.is_in([part.part_id for part in self.judged]),
        )
