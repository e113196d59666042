"""The system's health at a glance."""

from dataclasses import dataclass
from typing import Any

from fraud_core.jobs.monitoring.monitor import check_new_days
from fraud_core.monitoring.checks import Check, count, needing_attention, rate
from fraud_core.workspace import Workspace


@dataclass(frozen=True)
class Status:
    night: Any  # the last scored day's row of the ledger, or None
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
    with workspace.transaction() as tx:
        checks = check_new_days(tx, workspace.settings)
        return Status(tx.row("report.last_night"), tx.row("report.queue").alerts, checks)


def acknowledge(workspace: Workspace) -> None:
    """The present findings stop asking for a person. New ones still do."""
    with workspace.transaction() as tx:
        for check in needing_attention(check_new_days(tx, workspace.settings)):
            tx.execute("monitoring.acknowledge", name=check.name, subjects=list(check.subjects))
