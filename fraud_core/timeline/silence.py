"""Whether chance explains a stretch in which nothing was reported."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from math import log

import numpy as np

from fraud_core.timeline.trading_days import closed_weekdays

LEAST_CHANCE = 0.0001  # a feed has hundreds of quiet stretches, and each is asked
# The usual rate is taken from this far on either side of a silence.
NEARBY_DAYS = 90


def is_by_chance(counts: Sequence[float], sizes: Sequence[float], silent_size: float) -> bool:
    """Whether events that came as `counts`, in stretches of `sizes`, could all miss another.

    Frauds come in clusters, and so count as fewer separate events the more that the counts vary.
    """
    observed, size = np.asarray(counts, float), np.asarray(sizes, float)
    if not observed.sum() or not size.sum():
        return True
    expected = size * observed.sum() / size.sum()
    spread = ((observed - expected) ** 2).sum() / observed.sum()
    events = observed.sum() * (log(spread) / (spread - 1) if spread > 1 else 1)
    return bool((size.sum() / (size.sum() + silent_size)) ** events >= LEAST_CHANCE)


def is_plausible_gap(reports: Counter[date], first: date, last: date) -> bool:
    """Whether a feed with these reports a day may have had none from `first` to `last`."""
    if first > last:
        return True
    near = timedelta(NEARBY_DAYS)
    busy = sorted(day for day in reports if first - near <= day <= last + near)
    if not busy:
        return False
    closed = closed_weekdays(busy)
    silent = _open_days(first, last, closed)
    others = [day for day in _open_days(busy[0], busy[-1], closed) if not first <= day <= last]
    # Any feed has its holidays.
    return len(silent) <= 1 or is_by_chance(
        [reports[day] for day in others], [1] * len(others), len(silent)
    )


def _open_days(first: date, last: date, closed: frozenset[int]) -> list[date]:
    days = (first + timedelta(step) for step in range((last - first).days + 1))
    return [day for day in days if day.weekday() not in closed]
