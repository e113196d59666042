"""The mature rows as of a night, read for `training.assembly`."""

import logging
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from fraud_core.errors import CannotTrain
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.history import History, by_night
from fraud_core.jobs.timekeeping import maturity_days
from fraud_core.settings import Settings
from fraud_core.store import nights, parts, registry
from fraud_core.store.database import Transaction
from fraud_core.store.parts import Part
from fraud_core.timeline.knowledge import Labels
from fraud_core.training import assembly, short_history
from fraud_core.training.assembly import MIN_FRAUDS, MatureRows
from fraud_core.training.dataset import TrainingSet
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

AWAITS_SCORE = pl.col("state").is_in(["waiting", "due"])
PART_COLUMNS = {"part_id": int, "business_day": date, "transactions": int, "state": str}


def training_set(workspace: Workspace, as_of: date | None = None) -> TrainingSet:
    """For a model that goes into service, and so never learns from rows that it will score."""
    with workspace.transaction(snapshot=True) as tx:
        past = _Past(tx, workspace.settings, as_of)
        return past.training_set(past.mature_rows().only(~AWAITS_SCORE))


def replayed_training_set(
    tx: Transaction, settings: Settings, as_of: date, verdicts: pl.DataFrame | None = None
) -> TrainingSet:
    """For a backtest, whose simulated `verdicts` stand in for the stored ones."""
    past = _Past(tx, settings, as_of, verdicts)
    return past.training_set(past.mature_rows())


def make_history_of_backlog(workspace: Workspace, as_of: date | None) -> None:
    """With nothing else to learn from, the first model takes the mature rows that await it."""
    with workspace.transaction() as tx:
        if registry.champion_id(tx):
            return
        tx.lock("arrivals")
        mature = _Past(tx, workspace.settings, as_of).mature_rows()
        if len(mature.only(~AWAITS_SCORE).frauds) < MIN_FRAUDS <= len(mature.frauds):
            backlog = mature.only(AWAITS_SCORE)
            parts.make_history(tx, backlog.parts["part_id"].to_list())
            log.info(
                "There is no history to learn from, so %s mature transactions that awaited a score "
                "become history. They won't be scored: a model can't be judged on what it learned.",
                f"{backlog.transactions:,}",
            )


class _Past:
    """What was stored as of one night."""

    def __init__(
        self,
        tx: Transaction,
        settings: Settings,
        as_of: date | None,
        verdicts: pl.DataFrame | None = None,
    ) -> None:
        days = nights.days(tx)
        if days.first_day is None or days.last_day is None:
            raise CannotTrain(
                "No transactions are stored. Load some with `fraud ingest --history`."
            )
        self.tx, self.settings, self.verdicts = tx, settings, verdicts
        self.spec = FeatureSpec.of(settings)
        self.first_day, self.last_day = days.first_day, days.last_day
        self.night = min(as_of or date.max, days.last_day)  # no later night has happened
        # Asked for no day in particular, training also has what came in since the last night ran.
        self.arrived_by = as_of or self.night + timedelta(1)
        self.maturity_days = maturity_days(tx, settings, self.night, self.arrived_by)
        stored = parts.between(tx, date.min, self.night)
        self.parts = [part for part in stored if part.first_night <= self.arrived_by]

    def mature_rows(self) -> MatureRows:
        mature = self._settled(self.parts, self.spec.delay_days, self.maturity_days)
        is_short = short_history.is_short(self.first_day, self.last_day, self.maturity_days)
        if len(mature.frauds) >= MIN_FRAUDS or not is_short:
            return mature
        # Chargeback files and live nights are known to be incomplete at this age.
        labelled = [part for part in self.parts if part.has_labels and part.state != "scored"]
        days = short_history.assumed_delay_days(self.first_day, self.night)
        young = replace(self._settled(labelled, days, days), assumed_delay_days=days)
        return young if len(young.frauds) >= MIN_FRAUDS else mature

    def training_set(self, mature: MatureRows) -> TrainingSet:
        if len(mature.frauds) < MIN_FRAUDS:
            raise CannotTrain(self._why_too_few(mature))
        tx, history = self.tx, History(self.spec)
        mature = assembly.past_warm_up(mature, self.spec, self.first_day)
        is_assumed = mature.assumed_delay_days is not None
        labels = self._labels(self.spec.delay_days, *mature.days) if is_assumed else mature.labels
        part_ids = set(mature.parts["part_id"])
        chosen = [part for part in self.parts if part.part_id in part_ids]
        return assembly.assemble(
            mature,
            (history.read_rows(tx, night) for night in by_night(chosen)),
            lambda rows: history.features(tx, rows, labels),
            self.spec,
            self.settings,
            registry.last_batch_id(tx),
        )

    def _labels(self, delay_days: int, first_day: date, last_day: date) -> Labels:
        history = History(self.spec.model_copy(update={"delay_days": delay_days}))
        labels = history.read_labels(self.tx, first_day, last_day)
        return labels if self.verdicts is None else labels.with_verdicts(self.verdicts)

    def _settled(self, stored: list[Part], delay_days: int, maturity: int) -> MatureRows:
        """The latest `training.days` of those that are mature and covered by labels."""
        coverage = self._labels(delay_days, self.night, date.min).known(self.night, self.arrived_by)
        settled = coverage.settled(stored, maturity)
        last_day = settled[-1].business_day if settled else self.night
        first_day = last_day - timedelta(self.settings.training.days - 1)
        labels = self._labels(delay_days, first_day, last_day)
        known = labels.known(self.night, self.arrived_by)

        described = [[getattr(part, name) for name in PART_COLUMNS] for part in settled]
        frauds = known.frauds.to_frame("row_id")
        frauds = frauds.with_columns(part_id=pl.col("row_id") // parts.ROW_IDS_A_PART)
        mature = MatureRows(
            pl.DataFrame(described, PART_COLUMNS, orient="row"), frauds, labels, known, maturity
        )
        return mature.only(pl.col("business_day") >= first_day)

    def _why_too_few(self, mature: MatureRows) -> str:
        days = mature.maturity_days
        found = (
            f"Training needs {MIN_FRAUDS} mature frauds, and as of {self.night} there are "
            f"{len(mature.frauds)}."
        )
        if all(part.business_day > self.night - timedelta(days) for part in self.parts):
            shorten = days == self.settings.labels.delay_days
            return (
                f"{found} Labels take {days} days to mature, and no stored transaction is that "
                "old. Load older history with `fraud ingest --history`"
                + (", or lower labels.delay_days if your labels come sooner." if shorten else ".")
            )
        if not mature.known.settled(self.parts, days):
            return (
                f"{found} No labels cover the mature transactions. Load chargebacks with "
                "`fraud labels`, or history that has the column named in columns.label."
            )
        return (
            f"{found} A transaction matures after {days} days, and one that awaits its score is "
            "not learned from. Load more history with `fraud ingest --history`, or chargebacks "
            "with `fraud labels`."
        )
