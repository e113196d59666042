"""The rule of time, applied to the store: what is known, which days are covered, and the clock."""

from collections.abc import Collection, Sequence
from datetime import date

from fraud_core.settings import Settings
from fraud_core.store import amendments, blocks, labels, ledger, nights, parts
from fraud_core.store.database import Transaction
from fraud_core.timeline import coverage, knowledge, maturity
from fraud_core.timeline.arrivals import Part
from fraud_core.timeline.clock import Clock, Cutoff


def read_labels(
    tx: Transaction, first_day: date, last_day: date, delay_days: int, cutoff: Cutoff | None = None
) -> knowledge.Labels:
    """The labels of these days' transactions."""
    stored = labels.between(tx, first_day, last_day, cutoff)
    return knowledge.Labels(stored, labels.files(tx, cutoff), delay_days, parts.stored(tx, cutoff))


def maturity_days(
    tx: Transaction, settings: Settings, night: date | None = None, arrived_by: date | None = None
) -> int:
    """The age at which a row's label can be trusted, as a night knew it; by default, as of now."""
    night = night or nights.days(tx).last_day
    lags = labels.lags(tx, night, arrived_by or date.max) if night else []
    return maturity.maturity_days(settings.labels.delay_days, lags)


def begin_night(tx: Transaction, cutoff: Cutoff) -> None:
    """Record a night that knows all up to the cut-off, and make due what it is to score.

    The caller holds the `arrivals` lock.
    """
    clock, known = nights.position(tx)
    stored = parts.stored(tx, cutoff)
    to_score = _days_to_score(stored, known)
    if cutoff.batch_id <= known.batch_id or not (to_score or clock.night):
        return
    moved = _moved(clock, known, stored)
    first_night = clock.first_night(moved, to_score)
    parts.make_due(tx, cutoff, (day for day in to_score if day >= (first_night or date.max)))
    parts.make_rows_due(tx, amendments.raised_rows(tx, known, cutoff))
    nights.add(tx, moved, cutoff)
    nights.date_arrivals(tx, known, cutoff, first_night, moved)
    blocks.date_arrivals(tx, known, cutoff, first_night or min(to_score))


def expected_first_night(tx: Transaction, days: Collection[date]) -> date | None:
    """The first night to know rows of these days that arrive now, if nothing else arrives."""
    clock, known = nights.position(tx)
    stored = parts.stored(tx)
    to_score = {*days, *_days_to_score(stored, known)}
    all_days = sorted({*days, *(part.business_day for part in stored)})
    return clock.first_night(clock.after(to_score, all_days), to_score)


def judge_days(tx: Transaction, settings: Settings) -> None:
    """Store what SQL needs to know of each day: whether it is ahead of the clock, and covered."""
    ledger.lock(tx)
    stored = parts.stored(tx)
    last_day = _moved(*nights.position(tx), stored).night
    wait = maturity_days(tx, settings, last_day)
    feeds = coverage.sources(labels.files(tx), date.max, settings.labels.delay_days)
    covered = coverage.covered_parts(stored, feeds, wait)
    bare = {part.business_day for part in stored if part.part_id not in covered}
    nights.save_days(tx, {p.business_day: p.business_day not in bare for p in stored}, last_day)
    ledger.save_settings(tx, maturity_days=wait)


def _days_to_score(stored: Sequence[Part], known: Cutoff) -> set[date]:
    return {p.business_day for p in stored if p.batch_id > known.batch_id and p.state != "history"}


def _moved(clock: Clock, known: Cutoff, stored: Sequence[Part]) -> Clock:
    arrived = {part.business_day for part in stored if part.batch_id > known.batch_id}
    return clock.after(arrived, sorted({part.business_day for part in stored}))
