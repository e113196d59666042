"""A common point of purchase: a place and dates whose cards were later defrauded beyond chance.

Say that 60 cards paid at a shop from 3 to 5 March, and 20 of them have since been defrauded
elsewhere. Of the cards that paid at other places on those dates, one in 30 has. Chance would give
the shop 2. A popular shop has more victims only because it has more cards, and is not named.

Every place is tried with every run of days, and the evidence must be enough for so many tries.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fraud_core.decisions.incidents.sighting import Sighting, cards_of

LONGEST_BREACH = 30  # days
# Stolen cards are used in a burst, which older frauds would hide. So the victims of the last so
# many days are tried by themselves too.
RECENT_DAYS = (7, 11, 16, 24)
# A card is judged by its latest theft, which begins with a fraud that follows such a pause.
PAUSE_BETWEEN_THEFTS = timedelta(3)
FEWEST_BAD_DAYS = 3
FEWEST_VICTIMS = 8
LEAST_TIMES_CHANCE = 2.5
LEAST_EVIDENCE = 7.0  # plus the logarithm of the number of places

Counts = NDArray[np.int32]
DAY = pl.col("business_day")


@dataclass(frozen=True)
class _Table:
    """Cards and victims at a place on some dates, and at all other places on the same dates."""

    cards: NDArray
    victims: NDArray
    other_cards: NDArray
    other_victims: NDArray

    @property
    def expected(self) -> NDArray:
        return self.cards * (self.other_victims + 1) / (self.other_cards + 1)

    @property
    def evidence(self) -> NDArray:
        """The log-likelihood ratio of two fraud rates against one, if the place stands out."""
        apart = _fit(self.victims, self.cards) + _fit(self.other_victims, self.other_cards)
        pooled = _fit(self.victims + self.other_victims, self.cards + self.other_cards)
        enough = np.maximum(FEWEST_VICTIMS, LEAST_TIMES_CHANCE * self.expected)
        return np.where(self.victims >= enough, apart - pooled, 0)


def _fit(victims: ArrayLike, cards: ArrayLike) -> NDArray:
    """The binomial log-likelihood at the observed rate."""
    counts = np.array([victims, np.subtract(cards, victims)])
    return (counts * np.log(np.maximum(counts, 1) / np.maximum(cards, 1))).sum(axis=0)


@dataclass(frozen=True)
class _Suspect:
    evidence: float
    value: str
    first_day: date
    last_day: date
    defrauded_from: date
    table: _Table


def find_common_points(
    rows: pl.DataFrame, frauds: pl.Series, entity: str, night: date
) -> list[Sighting]:
    """`frauds` are the row ids that the night knows to be frauds."""
    rows = rows.select("row_id", "business_day", "card_id", "approved", value=entity)
    known = rows.filter(pl.col("row_id").is_in(frauds.implode()), pl.col("card_id").is_not_null())
    if known["card_id"].n_unique() < FEWEST_VICTIMS:
        return []
    known = known.join(_gone_bad(rows, known), on=["value", "business_day"], how="anti")
    thefts = (
        known.sort(DAY)
        .filter((DAY.diff().over("card_id") > PAUSE_BETWEEN_THEFTS).fill_null(True))
        .group_by("card_id")
        .agg(defrauded_on=DAY.max())
    )
    # Where a card was defrauded is where the thief spent, which the model's features follow.
    spent_at = known.select("card_id", "value", was_spent_there=True).unique()
    rows = rows.drop_nulls(["card_id", "value"])
    is_victim = pl.col("card_id").is_in(thefts["card_id"].implode())
    before_fraud = (
        rows.filter(is_victim)
        .join(thefts, on="card_id")
        .filter(pl.col("defrauded_on") > DAY)
        .join(spent_at, on=["card_id", "value"], how="anti")
    )
    visits = pl.concat([rows.filter(~is_victim), before_fraud], how="diagonal")

    least = LEAST_EVIDENCE + np.log(max(visits["value"].n_unique(), 1))
    found: list[Sighting] = []
    explained: set[str] = set()
    for suspect in _suspects(visits, night, least):
        dates = suspect.first_day, suspect.last_day
        there = visits.filter(DAY.is_between(*dates), value=suspect.value)
        victims = set(there.filter(pl.col("defrauded_on") >= suspect.defrauded_from)["card_id"])
        # One breach's victims share other places too, such as the shop next door.
        table, shared = suspect.table, len(victims & explained)
        alone = replace(table, cards=table.cards - shared, victims=table.victims - shared)
        if alone.evidence >= least:
            defrauded = there.drop_nulls("defrauded_on")["card_id"].to_list()
            explained.update(defrauded)
            exposed = rows.filter(DAY.is_between(*dates), value=suspect.value)
            cards = cards_of(exposed, defrauded)
            first, last = there.select(DAY.min(), last=DAY.max()).row(0)
            figures = float(table.expected), suspect.evidence
            found.append(
                Sighting("common_point", entity, suspect.value, first, last, *figures, cards)
            )
    return found


def _gone_bad(rows: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The places and days on which an otherwise honest place took nothing but frauds.

    Its victims are its own customers, who share the shops around it without any breach there.
    """
    place_and_day = ["value", "business_day"]
    frauds = known.group_by(place_and_day).agg(frauds=pl.len())
    payments = rows.filter("approved", pl.col("value").is_in(frauds["value"].implode()))
    is_bad = (pl.col("frauds") >= pl.col("payments")).fill_null(False)
    return (
        payments.group_by(place_and_day)
        .agg(payments=pl.len())
        .join(frauds, on=place_and_day, how="left")
        .filter(is_bad, ((is_bad.sum() >= FEWEST_BAD_DAYS) & ~is_bad.all()).over("value"))
    )


def _suspects(visits: pl.DataFrame, night: date, least: float) -> list[_Suspect]:
    """The places that stand out, each with its most telling dates, the strongest first."""
    places = (
        visits.drop_nulls("defrauded_on")
        .group_by("value")
        .agg(victims=pl.col("card_id").n_unique())
        .filter(pl.col("victims") >= FEWEST_VICTIMS)["value"]
    )
    if places.is_empty():
        return []
    start: date = visits.select(DAY.min()).item()
    days = (night - start).days + 1
    sinces = [night - timedelta(recent) for recent in RECENT_DAYS if recent < days] + [start]
    groups = [visits, *(visits.filter(pl.col("defrauded_on") >= since) for since in sinces)]
    counts = zip(*(_cards_by_run(group, places, start, days) for group in groups), strict=True)

    best: dict[int, _Suspect] = {}
    for length, (cards, *victims_since) in enumerate(counts, 1):
        all_cards = cards.sum(axis=0)
        for since, victims in zip(sinces, victims_since, strict=True):
            all_victims = victims.sum(axis=0)
            # No place has a lower rate to compare with, so this cheaply rules out nearly all.
            lowest_rate = (all_victims - victims[:-1].max(axis=0)) / (all_cards + 1)
            at = np.nonzero(victims[:-1] >= FEWEST_VICTIMS)
            may_stand_out = victims[at] >= LEAST_TIMES_CHANCE * lowest_rate[at[1]] * cards[at]
            place, first = at = at[0][may_stand_out], at[1][may_stand_out]
            others = all_cards[first] - cards[at], all_victims[first] - victims[at]
            columns = np.array([cards[at], victims[at], *others])
            evidence = _Table(*columns).evidence
            for cell in np.flatnonzero(evidence >= least):
                index, first_day = int(place[cell]), start + timedelta(int(first[cell]))
                if index not in best or evidence[cell] > best[index].evidence:
                    dates = first_day, first_day + timedelta(length - 1), since
                    table = _Table(*columns[:, cell])
                    best[index] = _Suspect(float(evidence[cell]), places[index], *dates, table)
    return sorted(best.values(), key=lambda suspect: (-suspect.evidence, suspect.value))


def _cards_by_run(
    visits: pl.DataFrame, places: pl.Series, start: date, days: int
) -> Iterator[Counts]:
    """For runs of 1, 2, 3... days: how many cards came, by place and by the run's first day.

    A last row sums all other places. A card counts once in a run, at its first visit: on the run's
    third day, say, only if it had stayed away for the two days before.
    """
    value, card = (
        visits[name].to_physical().to_numpy().astype(np.int64) for name in ("value", "card_id")
    )
    day = visits.select((DAY - start).dt.total_days()).to_series().to_numpy()
    # One sortable number for a visit. A new card or place leaves a gap longer than any run.
    days_apart, cards = days + LONGEST_BREACH, card.max(initial=0) + 1
    visit = np.sort((value * cards + card) * days_apart + day)
    away = np.diff(visit, prepend=-LONGEST_BREACH).clip(max=LONGEST_BREACH).astype(np.int8)

    codes = places.to_physical().to_numpy()
    row_of = np.full(max(value.max(initial=0), codes.max()) + 1, len(places))
    row_of[codes] = np.arange(len(places))
    cell = row_of[visit // (cards * days_apart)] * days + visit % days_apart

    first_visits = np.bincount(cell, minlength=(len(places) + 1) * days).astype(np.int32)
    first_visits = first_visits.reshape(-1, days)
    is_return = away < LONGEST_BREACH
    cell, away = cell[is_return], away[is_return]
    in_run = np.zeros_like(first_visits)
    for offset in range(min(days, LONGEST_BREACH)):
        np.subtract.at(first_visits.ravel(), cell[away == offset], np.int32(1))
        in_run = in_run[:, : days - offset] + first_visits[:, offset:]
        yield in_run
