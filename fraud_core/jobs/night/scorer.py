"""Scoring the parts that are due: for the first time, or again."""

import logging
from collections.abc import Container, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from fraud_core.decisions.policy import Policy, with_blocks
from fraud_core.decisions.reasons import explain, unexplained
from fraud_core.decisions.rule_effects import with_rules
from fraud_core.decisions.scoring import NO_MODEL, Model, decide
from fraud_core.errors import NoModel
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.desk.rule_matching import Rulebook
from fraud_core.jobs.history import History
from fraud_core.jobs.night import alerting, bookkeeping
from fraud_core.settings import Settings
from fraud_core.store import (
    blocks,
    incident_log,
    nights,
    parts,
    registry,
    rule_matches,
    rulebook,
    scores,
)
from fraud_core.store.database import Transaction
from fraud_core.store.nights import Night
from fraud_core.store.parts import Due, Part
from fraud_core.store.registry import StoredModel
from fraud_core.store.scores import Terms

log = logging.getLogger(__name__)

DRIFT_SAMPLE_ROWS = 2_000
ID = pl.col("transaction_id")
WITHOUT_A_MODEL = "with the card's other payments of that day, it is worth a review"
INCIDENT = "incident"  # the source of the cases by which reviewers confirm one, with no model
BEFORE_ANY_MODEL = "no model has been trained yet"


def usable_champion(tx: Transaction, settings: Settings) -> StoredModel | None:
    """None if there is no model yet, and nights are not to wait for one."""
    champion = registry.champion(tx)
    if champion is None and rulebook.nights_need_no_model(tx, bool(settings.columns.label)):
        return None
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
    loading: Future[Model] | None  # None for NO_MODEL

    @property
    def model(self) -> Model | None:
        return self.loading.result() if self.loading else None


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
        bare = History(FeatureSpec.of(settings).with_only([]))
        self._loaded: dict[str, _Loaded | None] = {NO_MODEL: _Loaded(bare, None)}
        self._rulebook: Rulebook | None = None

    def score(self, tx: Transaction, due: Sequence[Due]) -> int:
        """For parts that share a business day and a first night. Returns how many rows it took."""
        night, day = nights.last(tx), due[0].business_day
        assert night, "parts become due only when a night begins"
        earlier = scores.terms(tx, day=day)
        groups: dict[Terms, list[Due]] = {}
        for part in due:
            terms = earlier.get(part.part_id) or _in_step(self._new_terms(tx, day), earlier)
            groups.setdefault(terms, []).append(part)
        outcomes = {
            outcome.part.part_id: outcome
            for terms, group in groups.items()
            for outcome in self._score(tx, night, terms, group, earlier)
        }
        for part in due:
            parts.mark_scored(tx, part.part_id)
        scored = sum(len(outcome.rows) for outcome in outcomes.values())
        log.info("%s: %s transactions scored", day, f"{scored:,}")

        explained = partial(self._explained, tx, night, outcomes)
        policy = next(iter(groups)).policy
        if policy.costs.per == "alert":
            for each in outcomes.values():
                alerting.raise_alerts(tx, night, day, each.rows, each.terms.policy, explained)
        elif not scores.is_awaited(tx, day):
            whole = {id: each.rows for id, each in outcomes.items() if id not in earlier}
            rows = alerting.whole_day(tx, day, whole)
            alerting.count_shared_reviews(tx, rows, policy)
            alerting.raise_alerts(tx, night, day, rows, policy, explained)
        bookkeeping.publish_settings(tx, self._settings)
        bookkeeping.after_scoring(tx, day, night.cutoff if self._is_past else None)
        return scored

    def _new_terms(self, tx: Transaction, day: date) -> Terms:
        if (terms := self._terms_of_day.get(day)) and self._load(tx, terms.model_id):
            return terms
        if self._todays is None:
            champion = usable_champion(tx, self._settings)
            self._todays = Terms(
                champion.model_id if champion else NO_MODEL, Policy.of(self._settings)
            )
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
        self, tx: Transaction, night: Night, terms: Terms, due: list[Due], earlier: Container[int]
    ) -> Iterator["_Outcome"]:
        day = due[0].business_day
        if (loaded := self._load(tx, terms.model_id)) is None:
            log.warning("%s keeps its scores, as model %s can no longer score", day, terms.model_id)
            return
        rows, features = _described(tx, night, loaded, due)
        model = loaded.model
        decided = decide(rows, features, model, terms.policy).with_columns(
            model_id=pl.lit(terms.model_id), part_id=parts.PART_ID
        )
        if model is None:
            is_sampled = pl.col("row_id").is_in(incident_log.rows_to_review(tx, day))
            decided = decided.with_columns(override=pl.when(is_sampled).then(pl.lit(INCIDENT)))
        self._rulebook = self._rulebook or Rulebook(tx)
        matches = self._rulebook.matches(tx, due, decided, night.cutoff)
        decided = with_rules(decided, matches)
        decided = with_blocks(decided, blocks.standing(tx, due[0].first_night, night.cutoff))
        for part in due:
            own = decided["part_id"] == part.part_id
            outcome = _Outcome(part, terms, model, decided.filter(own), features.filter(own))
            outcome.save(tx, night, is_first=part.part_id not in earlier)
            rule_matches.add(tx, matches.join(outcome.rows, "transaction_id", "semi"))
            yield outcome

    def _explained(
        self,
        tx: Transaction,
        night: Night,
        outcomes: Mapping[int, "_Outcome"],
        part: Part,
        alerts: pl.DataFrame,
    ) -> pl.DataFrame:
        """Rows that another run scored have their features built again."""
        ids, outcome = alerts["transaction_id"], outcomes.get(part.part_id)
        if outcome and ids.is_in(outcome.rows["transaction_id"].implode()).all():
            return _with_reasons(alerts, outcome.rows, outcome.features, outcome.model)
        if loaded := self._load(tx, alerts["model_id"][0]):
            rows, features = _described(tx, night, loaded, [part], only=ids)
            return _with_reasons(alerts, rows, features, loaded.model)
        return alerts.with_columns(unexplained(WITHOUT_A_MODEL))


def _in_step(terms: Terms, of_day: Mapping[int, Terms]) -> Terms:
    """A case has one price, so where cases may span parts a day keeps its first policy."""
    first = next(iter(of_day.values()), terms).policy
    is_by_card = "card" in (first.costs.per, terms.policy.costs.per)
    return Terms(terms.model_id, first) if is_by_card else terms


def _described(
    tx: Transaction,
    night: Night,
    loaded: _Loaded,
    of_parts: Sequence[Part],
    only: pl.Series | None = None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of these parts, and their features."""
    if loaded.history.cutoff != night.cutoff:
        loaded.history = History(loaded.history.spec, night.cutoff)
    history, day = loaded.history, of_parts[0].business_day
    rows = history.read_rows(tx, of_parts, raised_through=date.max)
    rows = rows if only is None else rows.filter(ID.is_in(only.implode()))
    if not loaded.loading:
        return rows, rows.select("row_id")
    return rows, history.features(tx, rows, history.read_labels(tx, day, day))


def _with_reasons(
    alerts: pl.DataFrame, rows: pl.DataFrame, features: pl.DataFrame, model: Model | None
) -> pl.DataFrame:
    """`alerts` are among `rows`, which `features` describe."""
    if model is None:
        return alerts.with_columns(unexplained(BEFORE_ANY_MODEL))
    chosen = rows["transaction_id"].is_in(alerts["transaction_id"].implode())
    own_columns = rows.filter(chosen).select(ID, pl.exclude(alerts.columns))
    alerts = own_columns.join(alerts, "transaction_id", maintain_order="left")
    return alerts.with_columns(explain(alerts, features.filter(chosen), model.bundle, model.spec))


@dataclass
class _Outcome:
    """One part's scores, on their way into the store."""

    part: Due
    terms: Terms
    model: Model | None
    rows: pl.DataFrame
    features: pl.DataFrame

    def save(self, tx: Transaction, night: Night, is_first: bool) -> None:
        sampled = np.random.default_rng(0).permutation(len(self.rows))[:DRIFT_SAMPLE_ROWS]
        sample = self.features.with_columns(self.rows["probability"])[sampled]
        if is_first:
            threshold = self.terms.policy.threshold(self.model.tuned_threshold if self.model else 1)
            scores.begin(tx, self.part, night, self.terms, threshold, self.rows)
        else:
            self._replace_earlier(tx)
        is_sampled = self.model and self.part.is_due_whole
        scores.add(tx, self.part, night, self.rows, sample if is_sampled else None)

    def _replace_earlier(self, tx: Transaction) -> None:
        """An alert keeps its score, unless its amount was raised and it is not yet reviewed."""
        alerted = scores.alerted(tx, self.part.business_day)
        reviewed = [id for id, is_reviewed in alerted.items() if is_reviewed]
        is_raised = pl.col("row_id").is_in(self.part.due_rows) & ~ID.is_in(reviewed)
        is_open = ~ID.is_in(list(alerted)) & self.part.is_due_whole
        again = self.rows.select(is_raised | is_open).to_series()
        ids = self.rows["transaction_id"]
        scores.forget(tx, self.part, ids.filter(again), kept=ids.filter(~again))
        rule_matches.forget(tx, self.part, ids.filter(again), kept=ids.filter(~again))
        self.rows, self.features = self.rows.filter(again), self.features.filter(again)
        raised = self.rows.filter(ID.is_in(list(alerted)))
        raised = _with_reasons(raised, self.rows, self.features, self.model)
        scores.update_alerts(tx, alerting.naming_the_source(raised))
