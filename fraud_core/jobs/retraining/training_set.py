"""The mature rows as of a night, read for `training.assembly`."""

import logging
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from fraud_core.errors import CannotTrain
from fraud_core.features.aggregate import MEMORY_DAYS
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.history import History, by_night
from fraud_core.jobs.timekeeping import maturity_days, read_labels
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

WEEK = 7  # days
AWAITS_SCORE = pl.col("state").is_in(["waiting", "due"])
PART_COLUMNS = {"part_id": int, "business_day": date, "transactions": int, "state": str}


def training_set(workspace: Workspace, as_of: date | None = None) -> TrainingSet:
    """For a model that goes into service, and so never learns from rows that it will score."""
    with workspace.transaction(snapshot=True) as tx:
        past = _Past(tx, workspace.settings, as_of)
        mature, champion = past.mature_rows().only(~AWAITS_SCORE), registry.champion(tx)
        return past.training_set(mature, champion.spec if champion else None, for_service=True)


def replayed_training_set(
    tx: Transaction,
    settings: Settings,
    as_of: date,
    verdicts: pl.DataFrame | None = None,
    champion_spec: FeatureSpec | None = None,
) -> TrainingSet:
    """For a backtest, whose simulated `verdicts` stand in for the stored ones."""
    past = _Past(tx, settings, as_of, verdicts)
    return past.training_set(past.mature_rows(), champion_spec, for_service=False)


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

    def training_set(
        self, mature: MatureRows, champion_spec: FeatureSpec | None, for_service: bool
    ) -> TrainingSet:
        if len(mature.frauds) < MIN_FRAUDS:
            raise CannotTrain(self._why_too_few(mature))
        self._tell_of_uncovered(mature)
        labels = self._labels(self.spec.delay_days, mature.days[0], self.night)
        part_ids = set(mature.parts["part_id"])
        chosen = [part for part in self.parts if part.part_id in part_ids]
        newer_than = max(mature.days[1], self.night - timedelta(WEEK))
        young = [part for part in self.parts if part.business_day > newer_than]
        as_if_behind = self._as_if_behind(chosen, labels, for_service)

        def describer(spec: FeatureSpec) -> assembly.Describe:
            history = History(spec)
            return lambda rows: history.features(
                self.tx, rows, labels, as_if_behind.get(rows["business_day"][0], 0)
            )

        if champion_spec and champion_spec.why_unusable(self.settings):
            champion_spec = None
        reader = History(self.spec)
        return assembly.assemble(
            mature,
            (reader.read_rows(self.tx, night) for night in by_night(chosen)),
            (reader.read_rows(self.tx, night) for night in by_night(young)),
            describer,
            self.settings,
            registry.last_batch_id(self.tx),
            champion_spec,
        )

    def _as_if_behind(
        self, chosen: list[Part], labels: Labels, for_service: bool
    ) -> dict[date, int]:
        """How late the labels of each day of history are taken to be: as on the latest nights.

        History's reports count from their own dates, while live nights wait for the next label
        file. Until nights show how often that comes, history is given waits of up to a week.
        """
        scored = sorted({part.business_day for part in self.parts if part.state == "scored"})
        if len(scored) >= WEEK:
            history = History(self.spec)
            waits = [history.days_behind(self.tx, labels, night) for night in scored[-5 * WEEK :]]
        else:
            by_file = for_service and not all(part.has_labels for part in chosen)
            waits = list(range(WEEK + 1)) if by_file else [0]
        days = (part.business_day for part in self.parts if part.state == "history")
        return {day: waits[day.toordinal() % len(waits)] for day in days}

    def _tell_of_uncovered(self, mature: MatureRows) -> None:
        last = self.night - timedelta(mature.maturity_days)
        first = mature.days[1] - timedelta(self.settings.training.days - 1)
        old = [part for part in self.parts if first <= part.business_day <= last]
        bare = set(old) - set(mature.known.settled(old, mature.maturity_days))
        if days := sorted({part.business_day for part in bare}):
            log.warning(
                "Labels don't cover %s mature day(s), from %s to %s, which are not learned from.",
                *(len(days), days[0], days[-1]),
            )

    def _labels(self, delay_days: int, first_day: date, last_day: date) -> Labels:
        """Those of these days, and of the frauds that their features remember."""
        remembered = timedelta(max(MEMORY_DAYS, self.spec.lookback_days))
        labels = read_labels(self.tx, first_day - remembered, last_day, delay_days)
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
                f"{found} No labels cover the mature transactions. Load their chargebacks with "
                "`fraud labels --history`, or history that has the column named in columns.label. "
                "If a file's reports don't span all that it covers, add --from DAY --through DAY."
            )
        return (
            f"{found} A transaction matures after {days} days, and one that awaits its score is "
            "not learned from. Load more history with `fraud ingest --history`, or chargebacks "
            "with `fraud labels --history`."
        )
