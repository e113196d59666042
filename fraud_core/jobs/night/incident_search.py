"""Searching each night for attacks, with what it knew."""

import logging
from collections import Counter
from contextlib import suppress
from datetime import date

import polars as pl

from fraud_core.decisions.incidents import lookout
from fraud_core.decisions.incidents.card_testing import FEWEST_CARDS, find_testing
from fraud_core.decisions.incidents.sighting import LONGEST_PAUSE, Sighting, news
from fraud_core.errors import NoModel
from fraud_core.jobs import timekeeping
from fraud_core.jobs.night.score import plan_scoring
from fraud_core.settings import Settings
from fraud_core.store import incident_log, parts
from fraud_core.store.database import Transaction
from fraud_core.store.incident_log import Unsearched
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


def find_incidents(workspace: Workspace) -> None:
    """Begins the night, since with no model its scoring opens cases from what is found here."""
    with suppress(NoModel):  # scoring, which comes next, says so
        plan_scoring(workspace)
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        search_nights(tx, workspace.settings)


def search_nights(tx: Transaction, settings: Settings) -> None:
    """Every night that has begun and is not searched yet. The caller holds the `arrivals` lock."""
    entities = [name for name, role in settings.columns.roles.items() if role == "entity"]
    for night in incident_log.unsearched_nights(tx):
        if entities and settings.columns.card:
            _Search(tx, night, entities, settings.labels.delay_days).run()
        incident_log.mark_searched(tx, night)


class _Search:
    """One row of `fraud.nights`, which in a catch-up stands for the nights of several days."""

    def __init__(
        self, tx: Transaction, night: Unsearched, entities: list[str], delay_days: int
    ) -> None:
        self._tx, self._night, self._entities, self._delay_days = tx, night, entities, delay_days
        self._schema = lookout.row_schema(entities)
        self._held: dict[int, pl.DataFrame] = {}

    def run(self) -> None:
        arrived: Counter[tuple[date, date]] = Counter()
        for part in parts.stored(self._tx, self._night.cutoff):
            if part.batch_id > self._night.after_batch and part.state != "history":
                arrived[part.first_night, part.business_day] += part.transactions
        for (first_night, day), transactions in sorted(arrived.items()):
            if day == first_night:
                self._save(day, self._on_time(day))
            elif transactions >= FEWEST_CARDS:
                self._save(day, self._late(day, first_night))

    def _on_time(self, day: date) -> list[Sighting]:
        days = lookout.first_day_seen(day), day
        labels = timekeeping.read_labels(self._tx, *days, self._delay_days, self._night.cutoff)
        frauds = labels.known(day).frauds
        return lookout.sightings(self._rows(day, day), frauds, self._entities, day)

    def _late(self, day: date, first_night: date) -> list[Sighting]:
        """Late rows may show testing on their own day. The next night weighs them as exposure."""
        rows = self._rows(day, first_night)
        return [seen for entity in self._entities for seen in find_testing(rows, entity, day)]

    def _rows(self, day: date, arrived_by: date) -> pl.DataFrame:
        held, self._held = self._held, {}
        for part in parts.between(self._tx, lookout.first_day_seen(day), day, self._night.cutoff):
            if part.part_id in held:
                self._held[part.part_id] = held[part.part_id]
            elif part.first_night <= arrived_by:
                rows = parts.read(self._tx, part, self._schema)
                self._held[part.part_id] = rows.cast(self._schema)
        return pl.concat([self._schema.to_frame(), *self._held.values()])

    def _save(self, day: date, seen: list[Sighting]) -> None:
        if not seen:
            return
        since = min(sighting.first_day for sighting in seen) - LONGEST_PAUSE
        known, next_id = incident_log.sightings(self._tx, since), incident_log.next_id(self._tx)
        for incident_id, sighting in news(seen, known, next_id):
            incident_log.add(self._tx, self._night, day, incident_id, sighting)
            if incident_id >= next_id:
                log.warning("%s: a new incident. See `fraud incidents show %s`.", day, incident_id)
