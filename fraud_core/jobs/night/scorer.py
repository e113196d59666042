"""Scoring the parts that are due: for the first time, or again."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from fraud_core.decisions.policy import Policy
from fraud_core.decisions.reasons import explain
from fraud_core.decisions.scoring import Model, decide
from fraud_core.errors import NoModel
from fraud_core.jobs.history import History
from fraud_core.jobs.night import bookkeeping
from fraud_core.settings import Settings
from fraud_core.store import nights, parts, registry, scores
from fraud_core.store.database import Transaction
from fraud_core.store.nights import Night
from fraud_core.store.parts import Due
from fraud_core.store.registry import StoredModel
from fraud_core.store.scores import Terms

log = logging.getLogger(__name__)

DRIFT_SAMPLE_ROWS = 2_000
ID = pl.col("transaction_id")


def usable_champion(tx: Transaction, settings: Settings) -> StoredModel:
    champion = registry.champion(tx)
    waiting = f"{parts.count_unscored(tx):,} transactions are waiting"
    if champion is None:
        raise NoModel(f"There is no model yet, so {waiting}. Run `fraud train`.")
    if why := champion.spec.why_unusable(settings):
        raise NoModel(f"The champion {why}, so {waiting}. Run `fraud train`, or undo the change.")
    return champion


def can_score(model: StoredModel, settings: Settings) -> bool:
    return model.is_kept and not model.spec.why_unusable(settings)


@dataclass
class _Loaded:
    history: History
    loading: Future[Model]


class Scorer:
    """A part that was scored before keeps its model and costs. Any other gets the champion's.

    A scorer stays with the champion that it first met.
    """

    def __init__(
        self, settings: Settings, terms_of_day: Mapping[date, Terms] | None = None
    ) -> None:
        """`terms_of_day` stands in for the champion's, when past nights are run again."""
        self._settings, self._terms_of_day = settings, terms_of_day or {}
        self._is_past = terms_of_day is not None
        self._todays: Terms | None = None
        self._loaded: dict[str, _Loaded | None] = {}

    def score(self, tx: Transaction, due: Sequence[Due]) -> int:
        """For parts that share a business day and a first night. Returns how many rows it took."""
        night, day = nights.last(tx), due[0].business_day
        assert night, "parts become due only when a night begins"
        earlier = scores.terms(tx, [part.part_id for part in due])
        groups: dict[Terms, list[Due]] = {}
        for part in due:
            groups.setdefault(earlier.get(part.part_id) or self._new_terms(tx, day), []).append(
                part
            )
        first_time = [part.part_id for part in due if part.part_id not in earlier]
        scored = sum(
            self._score(tx, night, terms, group, first_time) for terms, group in groups.items()
        )
        for part in due:
            parts.mark_scored(tx, part.part_id)
        bookkeeping.publish_settings(tx, self._settings)
        bookkeeping.after_scoring(tx, day, night.cutoff if self._is_past else None)
        return scored

    def _new_terms(self, tx: Transaction, day: date) -> Terms:
        if (terms := self._terms_of_day.get(day)) and self._load(tx, terms.model_id):
            return terms
        if self._todays is None:
            champion = usable_champion(tx, self._settings)
            self._todays = Terms(champion.model_id, Policy.of(self._settings))
        return self._todays

    def _load(self, tx: Transaction, model_id: str) -> _Loaded | None:
        if model_id not in self._loaded:
            (stored,) = registry.models(tx, model_id)
            self._loaded[model_id] = None
            if can_score(stored, self._settings):
                # The model's library is imported on one core while the other reads history.
                loader = ThreadPoolExecutor(1)
                loading = loader.submit(stored.load, registry.bundle(tx, model_id))
                loader.shutdown(wait=False)
                self._loaded[model_id] = _Loaded(History(stored.spec), loading)
        return self._loaded[model_id]

    def _score(
        self, tx: Transaction, night: Night, terms: Terms, due: list[Due], first_time: list[int]
    ) -> int:
        day = due[0].business_day
        if (loaded := self._load(tx, terms.model_id)) is None:
            log.warning("%s keeps its scores, as model %s can no longer score", day, terms.model_id)
            return 0
        if loaded.history.cutoff != night.cutoff:
            loaded.history = History(loaded.history.spec, night.cutoff)
        history = loaded.history
        rows = history.read_rows(tx, due, raised_through=date.max)
        features = history.features(tx, rows, history.read_labels(tx, day, day))
        model = loaded.loading.result()
        decided = decide(rows, features, model, terms.policy).with_columns(
            model_id=pl.lit(terms.model_id), part_id=parts.PART_ID
        )
        scored = alerts = 0
        for part in due:
            own = decided["part_id"] == part.part_id
            outcome = _Outcome(tx, night, part, model, decided.filter(own), features.filter(own))
            if part.part_id in first_time:
                outcome.begin(terms)
            else:
                outcome.replace_earlier()
            scored, alerts = scored + len(outcome.rows), alerts + outcome.save()
        log.info("%s: %s transactions scored, %s alerts", day, f"{scored:,}", f"{alerts:,}")
        return scored


class _Outcome:
    """One part's decisions, on their way into the store."""

    def __init__(
        self,
        tx: Transaction,
        night: Night,
        part: Due,
        model: Model,
        rows: pl.DataFrame,
        features: pl.DataFrame,
    ) -> None:
        self.tx, self.night, self.part, self.model = tx, night, part, model
        self.rows, self.features = rows, features
        self.alerted: dict[str, bool] = {}
        sampled = np.random.default_rng(0).permutation(len(rows))[:DRIFT_SAMPLE_ROWS]
        self.sample = features.with_columns(rows["probability"])[sampled]

    def begin(self, terms: Terms) -> None:
        threshold = terms.policy.threshold(self.model.tuned_threshold)
        scores.begin(self.tx, self.part, self.night, terms, threshold, self.rows)

    def replace_earlier(self) -> None:
        """An alert keeps its score, unless its amount was raised and it is not yet reviewed."""
        self.alerted = scores.alerted(self.tx, self.part)
        reviewed = [id for id, is_reviewed in self.alerted.items() if is_reviewed]
        is_raised = pl.col("row_id").is_in(self.part.due_rows) & ~ID.is_in(reviewed)
        is_open = ~ID.is_in(list(self.alerted)) & self.part.is_due_whole
        again = self.rows.select(is_raised | is_open).to_series()
        ids = self.rows["transaction_id"]
        scores.forget(self.tx, self.part, ids.filter(again), kept=ids.filter(~again))
        self.rows, self.features = self.rows.filter(again), self.features.filter(again)

    def save(self) -> int:
        """Returns how many alerts are new."""
        tx, part, rows = self.tx, self.part, self.rows
        scores.add(tx, part, self.night, rows, self.sample if part.is_due_whole else None)
        # A transaction that comes back after a retraction needs an alert to hold its verdict.
        known = [*self.alerted, *scores.with_verdicts(tx, part.business_day)]
        chosen = rows.select(pl.col("is_alert") | ID.is_in(known)).to_series()
        alerts = rows.filter(chosen)
        reasons = explain(alerts, self.features.filter(chosen), self.model.bundle, self.model.spec)
        alerts, is_old = alerts.with_columns(reasons), ID.is_in(list(self.alerted))
        scores.update_alerts(tx, alerts.filter(is_old))
        scores.add_alerts(tx, part, self.night, new := alerts.filter(~is_old))
        return len(new)
