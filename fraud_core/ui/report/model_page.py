"""What the page for a model-risk review shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from fraud_core.features.aggregate import key_in_words
from fraud_core.features.catalogue import catalogue
from fraud_core.monitoring import group_rates
from fraud_core.monitoring.checks import Check
from fraud_core.monitoring.evidence import StoredDay
from fraud_core.settings import Settings
from fraud_core.store.registry import Promotion, StoredModel
from fraud_core.store.runs import LeaderboardRow
from fraud_core.ui.report.page import Period


@dataclass(frozen=True)
class ByGroup:
    """Either the groups and the days that were replayed for them, or why there are none."""

    groups: Sequence[group_rates.Group] = ()
    days: tuple[date, date] | None = None
    too_varied: Sequence[str] = ()
    why_none: str | None = None
    fewest_cards = group_rates.FEWEST_CARDS

    @property
    def comparisons(self) -> int:
        return sum(len(group.rates) for group in self.groups)

    @property
    def differing(self) -> int:
        return sum(any(rate.differs for rate in group.rates.values()) for group in self.groups)


@dataclass(frozen=True)
class ModelContents:
    settings: Settings
    written_at: datetime
    model: StoredModel
    stored_days: Sequence[StoredDay]
    curves: dict[str, Any]
    leaderboard: Sequence[LeaderboardRow]
    choice: str | None  # its retraining's conclusion
    served: Period
    findings: Sequence[Check]  # only the champion has any
    promotions: Sequence[Promotion]
    by_group: ByGroup

    @property
    def training_days(self) -> list[StoredDay]:
        data = self.model.provenance
        return [d for d in self.stored_days if data.first_day <= d.business_day <= data.last_day]

    @property
    def judged(self) -> Period:
        return Period([day for day in self.served.days if day.is_settled])

    @property
    def links(self) -> list[str]:
        return [key_in_words(link) for link in self.model.spec.links]

    @property
    def features(self) -> list[tuple[str, str, float]]:
        """Each one's name, words and importance, the most important first."""
        words = {each.name: each.description for each in catalogue(self.model.spec)}
        found = []
        for name in self.model.features:
            text = words.get(name, name).removeprefix("the ")
            found.append((name, text[:1].upper() + text[1:], self.model.importance.get(name, 0.0)))
        return sorted(found, key=lambda feature: -feature[2])
