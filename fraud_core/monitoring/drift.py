"""Whether recent days differ from the same weekdays in training by more than chance and habit."""

from dataclasses import dataclass
from datetime import date
from statistics import NormalDist

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.monitoring.baseline import CONDITIONS, SCORE, Baseline, angle

# The chance that a steady night flags the amount, and again that it flags any other feature.
FALSE_ALARMS = 2e-4
# A single day may be a holiday, so it must stand out this much more.
LONE_DAY = 3
WEEKEND_DAYS = 2
# A share of high scores must be multiplied or divided by this much.
SCORE_FACTOR = 3
# Frauds come several to a card, so counts of them vary this much more than independent rows.
FRAUD_CLUSTER = 4


@dataclass(frozen=True)
class Day:
    day: date
    rows: int
    shares: Floats  # from Baseline.observe


@dataclass(frozen=True)
class Shift:
    feature: str
    severity: float  # 1 is the limit
    condition: str
    expected: float
    observed: float
    first_day: date  # of the days compared


def measure_drift(baseline: Baseline, recent: list[Day], threshold: float) -> list[Shift]:
    """Each feature's worst shift over the last one, two or more of `recent`, newest first."""
    names = list(baseline.marks)
    chances = [CONDITIONS * (1 if name == "amount" else len(names)) for name in names]
    z = np.array([-NormalDist().inv_cdf(FALSE_ALARMS / number) for number in chances])
    windows = [recent[:length] for length in range(1, len(recent) + 1)]
    results = np.array([_compare(baseline, window, threshold, z) for window in windows])
    severity, expected, observed = results.swapaxes(0, 1)  # each window x feature x condition

    shifts = []
    for feature, name in enumerate(names):
        worst = severity[:, feature].max(axis=1)
        # The longest window over the limit dates the change best.
        window = int(np.flatnonzero(worst >= min(1, worst.max()))[-1])
        condition = int(severity[window, feature].argmax())
        at = (window, feature, condition)
        shifts.append(
            Shift(
                feature=name,
                severity=float(severity[at]),
                condition=baseline.condition(name, condition),
                expected=float(expected[at]),
                observed=float(observed[at]),
                first_day=recent[window].day,
            )
        )
    return shifts


def _compare(baseline: Baseline, days: list[Day], threshold: float, z: Floats) -> Floats:
    weekdays = [day.day.weekday() for day in days]
    expected, observed = baseline.shares[weekdays], np.array([day.shares for day in days])
    rows = np.array([day.rows for day in days])
    mix = rows / rows.sum()
    usual, now = np.tensordot(mix, expected, 1), np.tensordot(mix, observed, 1)

    sampling = mix**2 @ (0.25 / rows[:, None] + baseline.day_variance)
    # Days that the baseline never saw all lean on the same shares, so they share one error.
    source = np.where(baseline.seen[weekdays], weekdays, baseline.seen.argmin())
    noise = np.sqrt(sampling + np.bincount(source, mix, 7) ** 2 @ baseline.variance)
    score = list(baseline.marks).index(SCORE)
    noise[score] *= np.sqrt(FRAUD_CLUSTER)
    beyond_chance = np.abs(angle(now) - angle(usual)) / (z * noise)[:, None]

    size = np.abs(now - usual) / threshold
    one_row = 1 / rows.sum()
    size[score] = np.abs(np.log((now[score] + one_row) / (usual[score] + one_row)))
    size[score] /= np.log(SCORE_FACTOR)

    # A lasting change shows on the first day, the last and most others, unlike a few odd days.
    daily = (observed - expected) * np.sign(now - usual)
    lasting = np.min([daily[0], daily[-1], np.median(daily, axis=0)], 0) >= np.abs(now - usual) / 2
    could_be_a_weekend = len(days) <= WEEKEND_DAYS and not baseline.seen[weekdays].any()
    severity = np.minimum(beyond_chance, size / (LONE_DAY if len(days) == 1 else 1))
    return np.array([severity * lasting * (not could_be_a_weekend), usual, now])
