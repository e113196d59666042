"""Taking back a file, so that all is as it would have been without it.

The nights that knew the file are undone, the file is taken out, and the same nights are run again,
each with its own cut-off. Rows of later files that only repeated it are loaded in its place.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

import polars as pl

from fraud_core.decisions.scoring import NO_MODEL
from fraud_core.errors import FraudError
from fraud_core.jobs import timekeeping
from fraud_core.jobs.history import by_night
from fraud_core.jobs.loading import batches, storing
from fraud_core.jobs.monitoring.monitor import monitor
from fraud_core.jobs.night import bookkeeping
from fraud_core.jobs.night.incident_search import search_nights
from fraud_core.jobs.night.scorer import Scorer, can_score
from fraud_core.privacy import scrub
from fraud_core.settings import Settings
from fraud_core.store import (
    amendments,
    erasure,
    facts,
    files,
    labels,
    ledger,
    nights,
    parts,
    registry,
    repeats,
    retractions,
    rule_matches,
    scores,
    statements,
    transactions,
)
from fraud_core.store.database import Transaction
from fraud_core.store.files import Batch
from fraud_core.store.nights import Night
from fraud_core.store.registry import StoredModel
from fraud_core.store.repeats import Repeat
from fraud_core.store.retractions import Money, Reach
from fraud_core.timeline.clock import Cutoff
from fraud_core.workspace import Workspace


@dataclass(frozen=True)
class Preview:
    batch: Batch
    reach: Reach
    models: list[StoredModel]  # that learned from it
    money: Money


def preview(workspace: Workspace, batch_id: int) -> Preview:
    with workspace.transaction(snapshot=True) as tx:
        return _preview(tx, batch_id)


def retract(workspace: Workspace, batch_id: int, note: str | None = None) -> tuple[Money, Money]:
    """Returns the ledger's totals before and after."""
    settings = workspace.settings
    with batches.arrival(workspace) as tx:
        erasure.wait_for_scoring(tx)
        ledger.lock(tx)
        found = _preview(tx, batch_id)
        retractions.mark(tx, batch_id, note and scrub(note), [m.model_id for m in found.models])
        terms = scores.terms(tx)
        of_day = {p.business_day: terms[p.part_id] for p in parts.stored(tx) if p.part_id in terms}

        undone = _undo_nights(tx, batch_id, settings)
        days = {*found.reach.days, *found.reach.days_to_rescore}
        if found.batch.kind == "labels":
            _take_out_labels(tx, batch_id)
        else:
            days |= _take_out_transactions(tx, batch_id, found.reach, settings)
        retractions.reopen_alerts(tx, found.reach.days)
        _run_again(tx, undone, days, Scorer(settings, of_day), settings)

        retractions.forget_figures(tx, days)
        bookkeeping.publish_settings(tx, settings)
        timekeeping.judge_days(tx, settings)
        bookkeeping.restate(tx, days)
        ledger.mark_changed(tx, days)
        ledger.tidy_queue(tx)
        ledger.store_tallies(tx)
        statements.book(tx, "retraction", batch_id)
        after = retractions.money(tx)
    monitor(workspace)
    return found.money, after


def _preview(tx: Transaction, batch_id: int) -> Preview:
    batch = files.find(tx, batch_id)
    if batch is None:
        raise FraudError(f"There is no batch {batch_id}. See `fraud batches list`.")
    if batch.status in ("refused", "retracted"):
        raise FraudError(f"Batch {batch_id} is {batch.status}, so nothing of it is stored.")
    reach, models = retractions.reach(tx, batch_id), registry.models(tx)

    kept_from = facts.kept_from(tx)
    scored_with = {terms.model_id for terms in scores.terms(tx).values()}
    lookback = max((m.spec.memory_days for m in models if m.model_id in scored_with), default=1)
    needed = [*reach.own_days, *(day - timedelta(lookback - 1) for day in reach.days_to_rescore)]
    if min(needed, default=kept_from) < kept_from:
        raise FraudError(
            f"Batch {batch_id} can't be retracted: retention has removed the days before "
            f"{kept_from}, which it or the nights that knew it rest on."
        )

    def has_learned(model: StoredModel) -> bool:
        first = model.provenance.first_day - timedelta(model.spec.memory_days)
        was_read = batch_id <= model.provenance.last_batch_id
        return was_read and any(first <= day <= model.provenance.last_day for day in reach.days)

    return Preview(batch, reach, list(filter(has_learned, models)), retractions.money(tx))


def _undo_nights(tx: Transaction, batch_id: int, settings: Settings) -> list[Night]:
    raised = amendments.raised_rows(tx, Cutoff(batch_id - 1, 0), Cutoff(batch_id, 0))
    undone = nights.take_back(tx, batch_id)
    if undone:
        usable = [model.model_id for model in registry.models(tx) if can_score(model, settings)]
        retractions.unscore(tx, undone[0], nights.position(tx)[1], [*usable, NO_MODEL])
        parts.make_rows_due(tx, raised)
    return undone


def _take_out_labels(tx: Transaction, batch_id: int) -> None:
    for later in retractions.remove_reports(tx, batch_id):
        reports = labels.add_reports(tx, later.affected, files.get(tx, later.batch_id), later.feed)
        duplicates = reports.filter(~pl.col("is_new")).select(labels.REPORT)
        labels.describe_file(tx, later.batch_id, pl.concat([later.other_duplicates, duplicates]))
        retractions.recount(tx, later.batch_id, len(reports) - len(duplicates))


def _take_out_transactions(
    tx: Transaction, batch_id: int, reach: Reach, settings: Settings
) -> set[date]:
    """Returns the days on which later files' rows have taken the place of its own."""
    own = [part.part_id for part in parts.stored(tx) if part.batch_id == batch_id]
    repeated = repeats.parts_of(tx, batch_id)
    later = []
    for repeat in repeats.take_back(tx, [*own, *repeated], batch_id):
        if repeat.batch_id == batch_id:
            _empty_filled_columns(tx, repeat)
        else:
            later.append((repeat.batch_id, _as_read(tx, repeat)))

    amended = retractions.remove_changes(tx, batch_id, [*own, *repeated])
    amendments.show_latest(tx, [each.transaction_id for each in amended])
    retractions.remove_parts(tx, batch_id, own, reach.own_days)
    rule_matches.remove_parts(tx, own)
    parts.count_column_frauds(tx, repeated)

    days = {each.business_day for each in amended if each.business_day}
    were_stored = Counter(each.batch_id for each in amended if each.kind == "version")
    for later_id, group in groupby(later, lambda pair: pair[0]):
        rows = pl.concat([rows for _, rows in group], how="diagonal_relaxed").sort("line")
        found = storing.sort_out(tx, rows, settings)
        storing.store(tx, found, files.get(tx, later_id), settings)
        rejected = retractions.replace_rejects(tx, later_id, rows["line"], found.rejects)
        retractions.recount(tx, later_id, found.stored - were_stored[later_id], rejected)
        days |= set(rows["business_day"])
    retractions.redate_later_files(tx, batch_id, reach.own_days)
    return days


def _as_read(tx: Transaction, repeat: Repeat) -> pl.DataFrame:
    (part,) = parts.with_ids(tx, [repeat.part_id])
    stored = parts.read_whole(tx, part.part_id).with_columns(business_day=part.business_day)
    same = repeat.same.drop("is_filled").join(stored, on="row_id").drop("row_id")
    return same if repeat.changed is None else pl.concat([same, repeat.changed], how="diagonal")


def _empty_filled_columns(tx: Transaction, repeat: Repeat) -> None:
    if repeat.filled:
        stored = parts.read_whole(tx, repeat.part_id, ["row_id", *repeat.filled])
        rows = stored.join(repeat.same.filter("is_filled"), on="row_id", how="semi")
        blank = (pl.lit(None, rows.schema[name]).alias(name) for name in repeat.filled)
        transactions.fill_in(tx, repeat.part_id, rows.with_columns(blank))


def _run_again(
    tx: Transaction, undone: list[Night], days: set[date], scorer: Scorer, settings: Settings
) -> None:
    def score_due(cutoff: Cutoff) -> None:
        for together in by_night(parts.due(tx)):
            scorer.score(tx, together)
        ledger.tidy_queue(tx, cutoff)

    if undone:
        known = nights.position(tx)[1]
        bookkeeping.restate(tx, days, cutoff=known)
        score_due(known)
    for night in undone:
        timekeeping.begin_night(tx, night.cutoff)
        search_nights(tx, settings)
        score_due(night.cutoff)
    clock, known = nights.position(tx)
    first_night = timekeeping.expected_first_night(tx, ())
    nights.date_arrivals(tx, known, nights.cutoff_now(tx), first_night, clock)
