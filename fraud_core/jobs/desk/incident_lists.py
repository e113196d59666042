"""An incident's cards, to read or to put on a list."""

from datetime import date

from fraud_core.errors import FraudError
from fraud_core.jobs.desk import list_editing
from fraud_core.monitoring.incident_check import Incident
from fraud_core.store import incident_log
from fraud_core.store.database import Transaction
from fraud_core.store.incident_log import IncidentCard
from fraud_core.workspace import Workspace


def every_incident(workspace: Workspace) -> list[Incident]:
    with workspace.transaction(read_only=True) as tx:
        return incident_log.recent(tx)


def read(tx: Transaction, incident_id: int) -> tuple[Incident, list[IncidentCard]]:
    incident = incident_log.find(tx, incident_id)
    if incident is None:
        raise FraudError(f"There is no incident {incident_id}. See `fraud incidents list`.")
    return incident, incident_log.cards(tx, incident_id)


def to_list(tx: Transaction, incident_id: int, name: str, until: date | None = None) -> int:
    """Returns how many cards were added."""
    _, cards = read(tx, incident_id)
    if not cards:
        raise FraudError(f"Erasure or retention has removed every card of incident {incident_id}.")
    card_ids = [card.card_id for card in cards]
    return list_editing.add_stored(tx, name, card_ids, until, f"From incident {incident_id}")
