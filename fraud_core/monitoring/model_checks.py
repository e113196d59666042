"""Whether the model still fits the traffic: drift, alert volume and calibration."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from math import sqrt
from statistics import median

from fraud_core.monitoring.baseline import SCORE
from fraud_core.monitoring.checks import Check, count, percent, some_of
from fraud_core.monitoring.drift import FRAUD_CLUSTER
from fraud_core.monitoring.evidence import AsOf, FeatureDrift, JudgedDay

USUAL_DAYS, FEWEST_USUAL_DAYS = 28, 5
CALIBRATION_WINDOWS = (3, 7, 14)
STANDARD_ERRORS = 3.5


@dataclass(frozen=True)
class Sums:
    """A sum over rare events, as it was and as expected, and the same for the terms' squares."""

    observed: float
    expected: float
    observed_squares: float
    expected_squares: float

    @classmethod
    def of_counts(cls, observed: float, expected: float) -> "Sums":
        return cls(observed, expected, observed, expected)

    def differ(self, factor: float) -> bool:
        """By the factor, and by more than chance.

        Summed squares estimate the variance. The observed ones count as much as the expected, so a
        few huge frauds widen the tolerance by more than they move the sum.
        """
        low, high = sorted([self.observed, self.expected])
        error = (sqrt(self.observed_squares) + sqrt(self.expected_squares)) / 2
        return high >= factor * low and high - low > STANDARD_ERRORS * sqrt(FRAUD_CLUSTER) * error


def drift_checks(shifts: Sequence[FeatureDrift], as_of: AsOf) -> list[Check]:
    """`shifts` are the night's, worst first."""

    def check(name: str, shifts: Sequence[FeatureDrift], steady: str) -> Check:
        to_forward = _drift(name, [_without_value(shift) for shift in shifts], as_of, steady)
        return replace(_drift(name, shifts, as_of, steady), without_values=to_forward.message)

    features = [shift for shift in shifts if shift.feature != SCORE]
    score = [shift for shift in shifts if shift.feature == SCORE]
    steady = f"None of {count(len(features), 'feature')} has drifted from training."
    return [
        check("feature_drift", features, steady),
        check("score_drift", score, "High scores are about as common as in training."),
    ]


def _without_value(shift: FeatureDrift) -> FeatureDrift:
    """A condition quotes a category or a decile, and either may be a customer's id."""
    if shift.feature in ("amount", SCORE):
        return shift
    if shift.condition.startswith("'"):
        return replace(shift, condition="one of its usual values")
    return replace(shift, condition=re.sub(r"-?\d.*", "one of its deciles", shift.condition))


def _drift(name: str, shifts: Sequence[FeatureDrift], as_of: AsOf, steady: str) -> Check:
    if not shifts:
        return Check(name, "pending", "There is nothing to compare with training yet.")
    lasting = {shift: shift.since for shift in shifts if shift.since}
    if not lasting and shifts[0].severity >= 1:
        return Check(name, "notice", f"{_describe(shifts[:1])} So far it is one day only.")
    if not lasting:
        return Check(name, "ok", steady)
    unlearned = {shift: since for shift, since in lasting.items() if not as_of.has_learned(since)}
    shown = unlearned or lasting
    subjects = tuple(f"{shift.feature} since {since}" for shift, since in shown.items())
    since = min(shown.values())
    return _for_retraining(name, f"Since {since}: {_describe(shown)}", subjects, since, as_of)


def _describe(shifts: Iterable[FeatureDrift]) -> str:
    # A change in the amounts moves many features, and the amount is the one that people know.
    lead, *others = sorted(shifts, key=lambda shift: shift.feature != "amount")
    text = (
        f"{lead.feature} is {lead.condition} in {percent(lead.observed)} of transactions, "
        f"against {percent(lead.expected)} in training."
    )
    return f"{text} Also {some_of([shift.feature for shift in others])}." if others else text


def _for_retraining(
    name: str, finding: str, subjects: tuple[str, ...], since: date, as_of: AsOf
) -> Check:
    if as_of.has_learned(since):
        return Check(name, "notice", f"{finding} A retraining has seen this.", since=since)
    due = since + timedelta(as_of.maturity_days)
    remedy = (
        "Check the source files; if they are right, retraining is due."
        if due <= as_of.night
        else f"Check the source files. Retraining is due on {due}, when the labels are in."
    )
    return Check(name, "attention", f"{finding} {remedy}", subjects, since, wants_retraining=True)


def alert_volume(ledger: Sequence[JudgedDay], night: date, factor: float) -> Check:
    days = [day for day in ledger if day.business_day <= night][-USUAL_DAYS - 1 :]
    if len(days) <= FEWEST_USUAL_DAYS:
        return Check("alert_volume", "pending", "Too few nights are scored to know what is usual.")
    *before, today = days
    if today.business_day != night:
        return Check("alert_volume", "pending", f"{night} has no transactions to judge.")
    usual = median(day.alerts for day in before)
    # A quiet day may have the usual alerts or the usual rate of them. Either is fine.
    at_usual_rate = today.transactions * median(day.alerts / day.transactions for day in before)
    finding = (
        f"{count(today.alerts, 'alert')} raised on {night}, within capacity or beyond it, "
        f"against a usual {usual:,.0f}."
    )
    low, high = sorted([usual, at_usual_rate])
    if Sums.of_counts(today.alerts, min(max(today.alerts, low), high)).differ(factor):
        remedy = "Look for an attack, a faulty file, or a change of model or costs."
        return Check("alert_volume", "attention", f"{finding} {remedy}", (str(night),))
    return Check("alert_volume", "ok", finding)


def calibration(
    ledger: Sequence[JudgedDay], as_of: AsOf, factor: float, earlier_since: date | None
) -> Check:
    """Frauds against summed probability, and their loss against summed probability x loss.

    The alerts and the other rows are judged apart, since their errors can cancel: a model that has
    stopped finding fraud shows here even when the total is still right.
    """
    judged = [d for d in ledger if d.is_covered and d.business_day <= as_of.last_mature_day]
    if not judged:
        return Check("calibration", "pending", "No scored day has its labels in yet.")
    for length in CALIBRATION_WINDOWS:
        days = judged[-length:]
        (caught, loss_caught), (missed, loss_missed) = _sums(days, "caught"), _sums(days, "missed")
        last_day = days[-1].business_day
        finding = (
            f"In the {count(len(days), 'matured day')} to {last_day}, the alerts held "
            f"{count(round(caught.observed), 'fraud')} worth {loss_caught.observed:,.0f} where the "
            f"model expected {caught.expected:,.0f} worth {loss_caught.expected:,.0f}, and it "
            f"missed {missed.observed:,.0f} worth {loss_missed.observed:,.0f} where it expected to "
            f"miss {missed.expected:,.0f} worth {loss_missed.expected:,.0f}."
        )
        none_reported = caught.observed + missed.observed == 0
        if none_reported and Sums.of_counts(0, caught.expected + missed.expected).differ(factor):
            # Retraining on these days would teach the model that fraud has stopped.
            remedy = "No fraud at all was reported: check the labels."
            return Check("calibration", "attention", f"{finding} {remedy}", (str(last_day),))
        if any(sums.differ(factor) for sums in (caught, missed, loss_caught, loss_missed)):
            # By now the days judged were scored after any retraining, so this is a new finding.
            expired = last_day - timedelta(as_of.maturity_days + max(CALIBRATION_WINDOWS))
            since = earlier_since if earlier_since and earlier_since > expired else last_day
            return _for_retraining("calibration", finding, (str(since),), since, as_of)
    return Check("calibration", "ok", finding)


def _sums(days: Sequence[JudgedDay], side: str) -> tuple[Sums, Sums]:
    """The count and the loss of the frauds `caught`, or of those `missed`."""

    def total(column: str) -> float:
        return float(sum(getattr(day, f"{column}_{side}") for day in days))

    return (
        Sums.of_counts(total("frauds"), total("expected")),
        Sums(total("loss"), total("expected_loss"), total("squares"), total("expected_squares")),
    )
