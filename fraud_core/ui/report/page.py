"""The report: one HTML page that needs nothing outside itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from statistics import fmean
from typing import Any, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined

from fraud_core.decisions.costs import Savings
from fraud_core.monitoring import checks
from fraud_core.settings import Settings
from fraud_core.store import report_figures as figures
from fraud_core.store.report_figures import ChartedDay
from fraud_core.store.runs import LeaderboardRow
from fraud_core.store.statements import Statement
from fraud_core.ui import statement_layout
from fraud_core.ui.report import axes, wording
from fraud_core.ui.report.anonymity import reasons_without_values

CHART_DAYS = 91
CHART_POINTS = 150


@dataclass(frozen=True)
class Period:
    """Days of the ledger, summed."""

    days: Sequence[ChartedDay]

    def sum(self, column: str) -> float:
        return float(sum(getattr(day, column) for day in self.days))

    @property
    def recovery_rate(self) -> float:
        weights = [day.transactions - day.hindsight for day in self.days]
        return fmean([float(day.recovery_rate) for day in self.days], weights)

    @property
    def savings(self) -> Savings:
        return Savings(
            *map(self.sum, ("modelled_savings", "cost_of_no_alerts", "cost_of_all_alerts"))
        )


@dataclass(frozen=True)
class ShownModel:
    name: str
    trained_as_of: date
    importance: dict[str, float]
    curves: dict[str, Any]
    descriptions: dict[str, str]  # of its features


@dataclass(frozen=True)
class Contents:
    settings: Settings
    written_at: datetime
    checks: list[checks.Check]
    days: Sequence[ChartedDay]
    weeks: Sequence[figures.WeekFigures]
    total: figures.TotalFigures | None
    statements: Sequence[Statement]
    queue: figures.Queue
    top_alerts: Sequence[figures.TopAlert]
    capacity: Sequence[figures.AtCapacity]
    champion: ShownModel | None
    retraining: figures.LastSearch | None
    leaderboard: Sequence[LeaderboardRow]
    drift: Sequence[figures.DriftHistory]
    files: Sequence[figures.RecentFile]
    file_totals: figures.FileTotals

    @property
    def _claimed_days(self) -> list[ChartedDay]:
        return [day for day in self.days if day.transactions > day.hindsight]

    @property
    def labelled(self) -> Period:
        return Period([day for day in self._claimed_days if day.is_settled])

    @property
    def unlabelled(self) -> Period:
        return Period([day for day in self._claimed_days if not day.is_settled])

    @property
    def final(self) -> Period:
        return Period([day for day in self._claimed_days if day.is_final])

    @property
    def charted_days(self) -> list[ChartedDay]:
        first = self.days[-1].business_day - timedelta(CHART_DAYS - 1)
        return [day for day in self.days if day.business_day >= first]

    @property
    def charted_runs(self) -> list[list[ChartedDay]]:
        """Stretches of consecutive days, so that no line crosses a day with no data."""
        numbered = enumerate(self.charted_days)
        runs = groupby(numbered, lambda each: each[1].business_day.toordinal() - each[0])
        return [[day for _, day in run] for _, run in runs]

    @property
    def charted_capacity(self) -> list[figures.AtCapacity]:
        return [*self.capacity[:: len(self.capacity) // CHART_POINTS + 1], self.capacity[-1]]

    @property
    def drift_nights(self) -> list[date]:
        nights = {night for row in self.drift for night in row.severities}
        return sorted(map(date.fromisoformat, nights))

    def state_of_week(self, monday: date) -> str:
        days = [day for day in self.days if 0 <= (day.business_day - monday).days < 7]
        if all(day.is_final for day in days):
            return "Final"
        return "Labels in" if all(day.is_settled for day in days) else "Awaiting labels"

    def describe(self, feature: str) -> str:
        descriptions = self.champion.descriptions if self.champion else {}
        words = descriptions.get(feature, feature).removeprefix("the ")
        return words[:1].upper() + words[1:]


class Printable(Protocol):
    @property
    def settings(self) -> Settings: ...


def render(contents: Printable, template: str = "report.html") -> str:
    """The whole page, or "sections.html" for its body alone."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(axes=axes, count=checks.count, conclusion=checks.conclusion)
    environment.globals.update(basis=statement_layout.basis, causes=statement_layout.CAUSES)
    environment.filters.update(
        wording.filters(contents.settings), without_values=reasons_without_values
    )
    return environment.get_template(template).render(report=contents)
