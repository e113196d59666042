"""Every check, run on what the database holds."""

from datetime import date

from fraud_core.monitoring import model_checks, upkeep_checks
from fraud_core.monitoring.checks import Check
from fraud_core.settings import Settings
from fraud_core.store.database import Transaction

# Findings this many nights apart, or fewer, belong to one episode.
EPISODE_GAP = 7


class Assessment:
    def __init__(self, tx: Transaction, settings: Settings) -> None:
        self._tx, self._limits = tx, settings.monitoring
        clock = tx.row("monitoring.clock", delay_days=settings.labels.delay_days)
        self.night: date | None = clock.night
        self.maturity_days: int = clock.maturity_days
        self._learned_through = clock.learned_through
        self._ledger = tx.rows("monitoring.ledger")
        self._stored = tx.rows("monitoring.stored_days", maturity_days=self.maturity_days)
        self._days = [day.business_day for day in self._stored]
        self._acknowledged = set(tx.rows("monitoring.acknowledgements"))

    def clock(self, night: date) -> model_checks.Clock:
        return model_checks.Clock(night, self.maturity_days, self._learned_through)

    def of_night(self, night: date) -> list[Check]:
        """The checks that can still be made for an earlier night, as in a catch-up."""
        tx, limits, clock = self._tx, self._limits, self.clock(night)
        decay_since = tx.value("monitoring.decay_since", night=night, episode_gap=EPISODE_GAP)
        checks = [
            *model_checks.drift_checks(tx.rows("monitoring.drift", night=night), clock),
            model_checks.alert_volume(self._ledger, night, limits.volume_factor),
            model_checks.calibration(self._ledger, clock, limits.calibration_factor, decay_since),
            upkeep_checks.missing_days(self._days, night),
            upkeep_checks.labels(self._stored, clock.last_mature_day, limits.max_label_gap_days),
        ]
        return [check.given(self._acknowledged) for check in checks]

    def now(self) -> list[Check]:
        tx, limits = self._tx, self._limits
        champion, arrivals = tx.row("monitoring.champion"), tx.row("monitoring.arrivals")
        last_retraining = tx.row("monitoring.last_retraining")
        night = self.night or max(self._days, default=None)
        checks = [
            upkeep_checks.model_age(champion, last_retraining, night, limits.max_model_age_days),
            upkeep_checks.feed(self._days, arrivals.silent_hours, limits.max_silence_hours),
            upkeep_checks.files(
                tx.rows("monitoring.troubled_files", runs=upkeep_checks.RECENT_DAYS)
            ),
            upkeep_checks.waiting(arrivals, has_model=champion is not None),
        ]
        nightly = self.of_night(night) if night else []
        return [*nightly, *(check.given(self._acknowledged) for check in checks)]
