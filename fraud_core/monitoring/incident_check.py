"""Each recent incident as one finding, which needs attention only on the night that raises it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from zlib import crc32

from fraud_core.monitoring.checks import Check, count

RECENT_DAYS = 14
MOST_SHOWN = 10


@dataclass(frozen=True)
class Incident:
    """A row of `fraud.incidents`."""

    incident_id: int
    kind: str
    entity: str
    value: str | None
    business_day: date
    first_day: date
    last_day: date
    cards: int
    defrauded_cards: int
    expected: float
    raised_on: date
    is_new: bool

    @property
    def dates(self) -> str:
        first, last = self.first_day, self.last_day
        return f"on {first}" if first == last else f"from {first} to {last}"


def sentence(incident: Incident, is_named: bool = True) -> str:
    entity, value = incident.entity, incident.value
    place = f"{entity} {value}" if is_named and value else f"one {entity}"
    cards, expected = count(incident.cards, "card"), f"{max(incident.expected, 1):,.0f}"
    if incident.kind == "card_testing":
        return (
            f"Card testing at {place} {incident.dates}: {cards} new to it had a decline or a tiny "
            f"payment, where a usual day has about {expected}."
        )
    return (
        f"A common point of purchase at {place} {incident.dates}: of {cards} used there, "
        f"{incident.defrauded_cards:,} were later defrauded elsewhere, where chance gives about "
        f"{expected}."
    )


def incidents(recent: Sequence[Incident], is_business: Callable[[str], bool]) -> list[Check]:
    """`recent` has the latest first. Only a business is named in what is forwarded."""
    shown, rest = recent[:MOST_SHOWN], recent[MOST_SHOWN:]
    checks = [_of_incident(each, is_business(each.entity)) for each in shown]
    if rest:
        new = tuple(_subject(each) for each in rest if each.is_new)
        message = f"{len(rest):,} more in the last {RECENT_DAYS} days: `fraud incidents list`."
        checks.append(Check("more_incidents", "attention" if new else "notice", message, new))
    return checks


def _of_incident(incident: Incident, is_business: bool) -> Check:
    advice = f"See `fraud incidents show {incident.incident_id}`."
    return Check(
        f"incident_{incident.incident_id}",
        "attention" if incident.is_new else "notice",
        f"{sentence(incident)} {advice}",
        (_subject(incident),),
        without_values=f"{sentence(incident, is_business)} {advice}",
    )


def _subject(incident: Incident) -> str:
    """Tells it from another that gets its id after a retraction, and gives no value away."""
    checksum = crc32(f"{incident.entity} {incident.value}".encode()) % 1000
    return f"{incident.kind} {incident.business_day} {checksum}"
