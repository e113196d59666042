"""The night's monitoring, and its call for a retraining."""

import logging
from datetime import date, timedelta

from fraud_core.jobs.monitoring.assessment import Assessment
from fraud_core.monitoring.checks import needing_attention
from fraud_core.settings import Settings
from fraud_core.store import health
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


def monitor(workspace: Workspace) -> None:
    """Record the checks of each day scored since last time. Findings never fail the night."""
    with workspace.transaction() as tx:
        tx.lock("monitoring")
        new_days = _measure_new_days(tx, workspace.settings)
        assessment = Assessment(workspace, tx)
        for night in new_days:
            if night != assessment.night:
                health.save_checks(tx, night, assessment.of_night(night))
        checks = assessment.of_data()
        if assessment.night:
            health.save_checks(tx, assessment.night, checks)
    for check in needing_attention(checks):
        log.warning("%s needs attention. %s", check.title, check.message)


def claim_retraining(workspace: Workspace, run: str) -> bool:
    """Whether this run should trigger one: drift or decay lasts, and its first day has matured."""
    with workspace.transaction() as tx:
        tx.lock("monitoring")
        assessment = Assessment(workspace, tx)
        if (night := assessment.night) is None:
            return False
        mature = assessment.as_of(night).last_mature_day
        due = [
            check.message
            for check in assessment.of_data()
            if check.wants_retraining and check.since and check.since <= mature
        ]
        if due:
            gap_days = workspace.settings.monitoring.retrain_gap_days
            health.claim_retraining(tx, night, run, due[0], gap_days)
        return health.has_claimed(tx, run)


def _measure_new_days(tx: Transaction, settings: Settings) -> list[date]:
    days = health.new_days(tx)
    if not days:
        return []
    from fraud_core.jobs.monitoring.drift_meter import POOLED_DAYS, DriftMeter

    meter = DriftMeter(tx, settings.monitoring.drift_threshold)
    for day in days:
        health.save_day(tx, day)
        # A few late rows for an old day, whose samples are gone, say nothing of that day.
        if day.has_samples:
            meter.measure(day.business_day, day.model_id)
    health.drop_samples(tx, through=days[-1].business_day - timedelta(POOLED_DAYS))
    return [day.business_day for day in days if day.has_samples]
