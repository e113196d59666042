"""The night's monitoring, and its call for a retraining."""

import json
import logging
from dataclasses import asdict
from datetime import date, timedelta

from fraud_core.jobs.monitoring.assessment import Assessment
from fraud_core.monitoring.checks import Check, needing_attention
from fraud_core.settings import Settings
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


def monitor(workspace: Workspace) -> None:
    """Findings are recorded and logged. They never fail the night."""
    with workspace.transaction() as tx:
        checks = check_new_days(tx, workspace.settings)
    for check in needing_attention(checks):
        log.warning("%s needs attention. %s", check.title, check.message)


def check_new_days(tx: Transaction, settings: Settings) -> list[Check]:
    """Record the checks of each day scored since last time, and return the present ones."""
    tx.lock("monitoring")
    new_days = _measure_new_days(tx, settings)
    assessment = Assessment(tx, settings)
    for night in new_days:
        if night != assessment.night:
            _save(tx, night, assessment.of_night(night))
    checks = assessment.now()
    if assessment.night:
        _save(tx, assessment.night, checks)
    return checks


def claim_retraining(workspace: Workspace, run: str) -> bool:
    """Whether this run should trigger one: drift or decay lasts, and its first day has matured."""
    with workspace.transaction() as tx:
        tx.lock("monitoring")
        assessment = Assessment(tx, workspace.settings)
        if (night := assessment.night) is None:
            return False
        mature = assessment.clock(night).last_mature_day
        due = [
            check.message
            for check in assessment.of_night(night)
            if check.wants_retraining and check.since and check.since <= mature
        ]
        if due:
            gap_days = workspace.settings.monitoring.retrain_gap_days
            tx.execute(
                "monitoring.claim_retraining",
                night=night,
                run=run,
                reason=due[0],
                gap_days=gap_days,
            )
        return tx.value("monitoring.has_claimed", run=run)


def _measure_new_days(tx: Transaction, settings: Settings) -> list[date]:
    days = tx.rows("monitoring.new_days")
    if not days:
        return []
    from fraud_core.jobs.monitoring.drift_meter import POOLED_DAYS, DriftMeter

    meter = DriftMeter(tx, settings.monitoring.drift_threshold)
    for day in days:
        tx.execute("monitoring.save_day", day=day.business_day, parts=day.parts)
        # A few late rows for an old day, whose samples are gone, say nothing of that day.
        if day.has_samples:
            meter.measure(day.business_day, day.model_id)
    through = days[-1].business_day - timedelta(POOLED_DAYS)
    tx.execute("monitoring.drop_old_samples", through=through)
    return [day.business_day for day in days if day.has_samples]


def _save(tx: Transaction, night: date, checks: list[Check]) -> None:
    found = json.dumps([asdict(check) for check in checks], default=str)
    tx.execute("monitoring.save_checks", night=night, checks=found)
