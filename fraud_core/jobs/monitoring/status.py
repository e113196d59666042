"""The system's health at a glance."""

from dataclasses import dataclass

from fraud_core.jobs.monitoring.assessment import Assessment
from fraud_core.monitoring.checks import Check, count, needing_attention, rate
from fraud_core.store import health, report_figures
from fraud_core.workspace import Workspace


@dataclass(frozen=True)
class Status:
    night: report_figures.DayFigures | None
    open_alerts: int
    checks: list[Check]

    @property
    def headline(self) -> str:
        if (night := self.night) is None:
            return "No night has been scored yet."
        overflow = f" and {night.overflow:,} beyond capacity" if night.overflow else ""
        hindsight = f" ({night.hindsight:,} in hindsight, not counted)" if night.hindsight else ""
        return (
            f"Night of {night.business_day}: {count(night.transactions, 'transaction')}"
            f"{hindsight}, {count(night.alerts, 'alert')}{overflow}, "
            f"expected savings {night.expected_savings:,.2f} "
            f"at a recovery rate of {rate(night.recovery_rate)}. "
            f"The queue holds {count(self.open_alerts, 'alert')}."
        )


def read_status(workspace: Workspace) -> Status:
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        checks = Assessment(workspace, tx).now()
        return Status(report_figures.last_night(tx), report_figures.queue(tx).alerts, checks)


def acknowledge(workspace: Workspace) -> None:
    """The present findings stop asking for a person. New ones still do."""
    with workspace.transaction() as tx:
        for check in needing_attention(Assessment(workspace, tx).now()):
            health.acknowledge(tx, check)
