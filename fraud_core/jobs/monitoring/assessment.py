"""Every check, run on what the database holds. Nothing here writes."""

from datetime import date, timedelta

from fraud_core.jobs.desk.rule_matching import rule_checks
from fraud_core.jobs.loading.secrets import key_state
from fraud_core.jobs.monitoring import run_log
from fraud_core.monitoring import (
    champion_check,
    incident_check,
    model_checks,
    run_checks,
    upkeep_checks,
)
from fraud_core.monitoring.checks import Check, needing_attention
from fraud_core.monitoring.evidence import AsOf
from fraud_core.store import flags, health, incident_log, nights, runs
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace


class Assessment:
    def __init__(self, workspace: Workspace, tx: Transaction) -> None:
        self._workspace, self._tx, self._limits = workspace, tx, workspace.settings.monitoring
        progress = health.progress(tx, workspace.settings.labels.delay_days)
        self.night, self.maturity_days = progress.night, progress.maturity_days
        self._learned_through = progress.learned_through
        self._ledger = health.judged_days(tx)
        self._stored = health.stored_days(tx)
        self._days = [day.business_day for day in self._stored]
        self._clock, _ = nights.position(tx)
        self._acknowledged = health.acknowledged(tx)

    def as_of(self, night: date) -> AsOf:
        return AsOf(night, self.maturity_days, self._learned_through)

    def of_night(self, night: date) -> list[Check]:
        """The checks that can still be made for an earlier night, as in a catch-up."""
        tx, limits, as_of = self._tx, self._limits, self.as_of(night)
        decay_since = health.decay_since(tx, night)
        return self._given(
            *model_checks.drift_checks(health.drift(tx, night), as_of),
            model_checks.alert_volume(self._ledger, night, limits.volume_factor),
            model_checks.calibration(self._ledger, as_of, limits.calibration_factor, decay_since),
            self._missing_days(night),
            upkeep_checks.labels(self._stored, as_of.last_mature_day, limits.max_label_gap_days),
        )

    def of_data(self) -> list[Check]:
        """The latest night's checks, and those of the model and the files as they stand now."""
        tx, limits = self._tx, self._limits
        champion, arrivals = health.champion(tx), health.arrivals(tx)
        retrained = health.last_retraining_as_of(tx)
        night = self.night or max(self._days, default=None)
        return (self.of_night(night) if night else []) + self._given(
            upkeep_checks.model_age(champion, retrained, night, limits.max_model_age_days),
            champion_check.champion(runs.standing(tx)),
            upkeep_checks.feed(self._days, arrivals.silent_hours, limits.max_silence_hours),
            upkeep_checks.files(health.troubled_files(tx, upkeep_checks.RECENT_DAYS)),
            *upkeep_checks.flagged_files(flags.recent(tx, upkeep_checks.RECENT_DAYS)),
            upkeep_checks.waiting(arrivals, has_model=champion is not None),
            *rule_checks(tx, self._workspace.settings),
        )

    def about_labels(self) -> list[Check]:
        """The findings that put the labels in doubt. Retraining can't mend them."""
        night = self.night or max(self._days, default=None)
        found = needing_attention(self.of_night(night) if night else [])
        return [c for c in found if c.name in ("labels", "calibration") and not c.wants_retraining]

    def now(self) -> list[Check]:
        last = run_log.read(self._workspace, self._tx)
        key = key_state(self._workspace, self._tx)
        return (
            self._incidents()
            + self.of_data()
            + self._given(
                run_checks.last_night(last.get("night"), last.get("scoring")),
                run_checks.last_training(last.get("training")),
                *run_checks.airflow(last.get("airflow")),
                run_checks.webhook(last.get("webhook")),
                run_checks.card_key(key.problem, key.is_elsewhere),
            )
        )

    def _incidents(self) -> list[Check]:
        """Never recorded among a night's checks, where an erasure would not reach their values."""
        night = self._clock.night
        since = night - timedelta(incident_check.RECENT_DAYS - 1) if night else date.max
        recent = incident_log.recent(self._tx, since)
        return self._given(*incident_check.incidents(recent, self._limits.is_business))

    def _missing_days(self, night: date) -> Check:
        clock = self._clock
        if clock.night and clock.provisional and night >= (self.night or night):
            return upkeep_checks.jump(self._days, clock.night, clock.provisional)
        return upkeep_checks.missing_days(self._days, night)

    def _given(self, *checks: Check) -> list[Check]:
        return [check.given(self._acknowledged) for check in checks]
