"""A dossier, arranged for the page."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import groupby, zip_longest
from zoneinfo import ZoneInfo

from fraud_core.settings import Settings
from fraud_core.store.casework import Context
from fraud_core.store.dossiers import Alert, Dossier, PastPayment, Payment, RelatedPayment
from fraud_core.ui.report import axes

MOST_COLUMNS = 3  # of context, in the table of the card's history
SHORTEST_TIMELINE = timedelta(7)
DAY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Stem:
    """A payment on the timeline."""

    payment: PastPayment
    day: float  # as `date.toordinal`, which is at noon
    kind: str


@dataclass(frozen=True)
class CaseView:
    dossier: Dossier
    settings: Settings

    @cached_property
    def others(self) -> list[PastPayment]:
        alerted = {alert.transaction_id for alert in self.dossier.alerts}
        return [each for each in self.dossier.history if each.transaction_id not in alerted]

    @cached_property
    def payments(self) -> list[Payment]:
        return [*self.dossier.alerts, *self.others]

    @cached_property
    def charged_back(self) -> list[PastPayment]:
        return [each for each in self.dossier.history if each.charged_back]

    @cached_property
    def fingerprint(self) -> str:
        """It changes when an alert is added or closed, or somebody gives the card a verdict."""
        alerts = [(alert.transaction_id, alert.status) for alert in self.dossier.alerts]
        verdicts = [event.happened_at for event in self.dossier.events if event.payments]
        return hashlib.sha256(repr((alerts, verdicts)).encode()).hexdigest()

    @property
    def ticked_at_first(self) -> list[str]:
        """The alerts that await a verdict. With none, a verdict is a correction of them all."""
        alerts = self.dossier.alerts
        waiting = [alert for alert in alerts if alert.status in ("open", "overflow", "expired")]
        return [alert.transaction_id for alert in waiting or alerts]

    @cached_property
    def constants(self) -> Context:
        """What every payment has in common, such as the holder's name, is said once."""
        first, *rest = [each.context or {} for each in self.payments] or [{}]
        return {
            name: first[name]
            for name in self._in_order(set(first))
            if all(other.get(name) == first[name] for other in rest)
        }

    @cached_property
    def varying(self) -> list[str]:
        names = {name for each in self.payments for name in each.context or {}}
        return self._in_order(names - set(self.constants))

    @property
    def columns(self) -> list[str]:
        return self.varying[:MOST_COLUMNS]

    @cached_property
    def stems(self) -> list[Stem]:
        """Those that matter most come last, and so are drawn on top."""
        zone, stems = ZoneInfo(self.settings.timezone), []
        for each in self.dossier.history:
            local = each.occurred_at.astimezone(zone)
            from_noon = local - local.replace(hour=12, minute=0, second=0)
            day = local.toordinal() + from_noon.total_seconds() / DAY_SECONDS
            stems.append(Stem(each, day, self._kind(each)))
        return sorted(stems, key=lambda stem: stem.kind in ("alerted", "defrauded"))

    @property
    def day_axis(self) -> axes.Axis:
        zone, history = ZoneInfo(self.settings.timezone), self.dossier.history
        first, last = (history[end].occurred_at.astimezone(zone).date() for end in (-1, 0))
        return axes.day_axis(min(first, last - SHORTEST_TIMELINE), last)

    @property
    def amount_axis(self) -> axes.Axis:
        return axes.number_axis(each.amount for each in self.dossier.history)

    @staticmethod
    def reasons(alert: Alert) -> list[tuple[str, float | None]]:
        """Each with its size, if it has one. A rule or a block comes first, and has none."""
        *source, text = alert.reasons.split(": ", alert.source != "model")
        sentences, sizes = text.split("; "), alert.reason_sizes or []
        # Old alerts have no sizes, and a value may hold a semicolon.
        sized = zip_longest(sentences, sizes if len(sizes) == len(sentences) else [])
        return [*zip_longest(source, []), *sized]

    def _kind(self, payment: PastPayment) -> str:
        if payment.charged_back or payment.status == "fraud":
            return "defrauded"
        if any(alert.transaction_id == payment.transaction_id for alert in self.dossier.alerts):
            return "alerted"
        return "paid" if payment.approved else "declined"

    def _in_order(self, names: set[str]) -> list[str]:
        """Entities first, since a merchant says most."""
        roles = self.settings.columns.stored
        return sorted(names, key=lambda name: (roles.get(name) != "entity", name))


def in_groups(related: list[RelatedPayment]) -> list[list[RelatedPayment]]:
    alike = groupby(related, lambda each: (each.shared, each.shared_values, each.payments))
    return [list(group) for _, group in alike]
