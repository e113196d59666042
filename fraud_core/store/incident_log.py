"""Incidents, and the sightings that they are made of."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from fraud_core.decisions.incidents.sighting import Kind, Sighting
from fraud_core.monitoring.incident_check import Incident
from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.store.nights import Night

# Enough for reviewers to confirm an attack, and too few to flood their queue.
CARDS_TO_REVIEW = 10


@dataclass(frozen=True)
class Unsearched(Night):
    after_batch: int  # the cut-off of the night before it


@dataclass(frozen=True)
class IncidentCard:
    card_id: str
    last_day: date
    payments: int
    declines: int
    is_defrauded: bool


@dataclass(frozen=True)
class _Stored:
    sighting_id: int
    incident_id: int
    kind: Kind
    entity: str
    value: str
    first_day: date
    last_day: date
    expected: float
    evidence: float

    def with_cards(self, cards: pl.DataFrame) -> Sighting:
        place, dates = (self.entity, self.value), (self.first_day, self.last_day)
        return Sighting(self.kind, *place, *dates, self.expected, self.evidence, cards)


def unsearched_nights(tx: Transaction) -> list[Unsearched]:
    return tx.all(Unsearched, "incidents.unsearched_nights")


def mark_searched(tx: Transaction, night: Night) -> None:
    tx.execute("incidents.mark_searched", night_id=night.night_id)


def next_id(tx: Transaction) -> int:
    return tx.one(int, "incidents.next_id")


def sightings(tx: Transaction, since: date) -> list[tuple[int, Sighting]]:
    """Those whose dates reach to `since` or later, oldest first, each with its incident's id."""
    stored = tx.all(_Stored, "incidents.sightings", since=since)
    schema = {"sighting_id": pl.Int64, "card_id": pl.String, "row_id": pl.Int64}
    schema |= {"last_day": pl.Date, "payments": pl.Int32, "declines": pl.Int32}
    schema |= {"is_defrauded": pl.Boolean}
    ids = [each.sighting_id for each in stored]
    cards = bulk.copy_out(tx, "incidents.sighted_cards", schema, sighting_ids=ids)
    return [
        (each.incident_id, each.with_cards(cards.filter(sighting_id=each.sighting_id)))
        for each in stored
    ]


def add(tx: Transaction, night: Night, day: date, incident_id: int, sighting: Sighting) -> None:
    seen = {"incident_id": incident_id, "night_id": night.night_id, "business_day": day}
    sighting_id = tx.one(int, "incidents.add", **seen, **vars(sighting))
    cards = sighting.cards.with_columns(sighting_id=pl.lit(sighting_id, pl.Int64))
    bulk.copy_in(tx, "fraud.sighted_cards", cards)


def recent(tx: Transaction, since: date = date.min) -> list[Incident]:
    """The latest first."""
    return tx.all(Incident, "incidents.recent", since=since)


def find(tx: Transaction, incident_id: int) -> Incident | None:
    return tx.maybe(Incident, "incidents.find", incident_id=incident_id)


def cards(tx: Transaction, incident_id: int) -> list[IncidentCard]:
    return tx.all(IncidentCard, "incidents.cards", incident_id=incident_id)


def rows_to_review(tx: Transaction, day: date) -> list[int]:
    """A few payments of each card testing that began on this day."""
    return tx.all(int, "incidents.rows_to_review", day=day, cards=CARDS_TO_REVIEW)


def erase_card(tx: Transaction, card_id: str) -> None:
    tx.execute("incidents.erase_card", card_id=card_id)
    tx.execute("incidents.blank_places")


def drop_days_before(tx: Transaction, day: date) -> None:
    tx.execute("incidents.drop_days_before", day=day)
    tx.execute("incidents.blank_places")
