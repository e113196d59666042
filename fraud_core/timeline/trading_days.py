"""The days on which a business has transactions."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

WEEK = frozenset(range(7))
WEEKEND = frozenset({5, 6})
DAYS_TO_SHOW_A_WEEK = 14
RECENT_DAYS = 28
# Where days with transactions lie apart, a gap of this many usual ones is no jump.
USUAL_GAPS = 3


def closed_weekdays(days: Sequence[date]) -> frozenset[int]:
    """The weekdays that the latest of these days never fall on, once two weeks have shown it."""
    if not days or (days[-1] - days[0]).days < DAYS_TO_SHOW_A_WEEK:
        return frozenset()
    return WEEK - {day.weekday() for day in days[-RECENT_DAYS:]}


def is_next(before: date, day: date, stored: Sequence[date]) -> bool:
    """Whether `day` is the next trading day after `before`, to judge by the days stored by then."""
    gap = (day - before).days
    if gap == 1:
        return True
    recent = stored[: bisect_right(stored, before)][-RECENT_DAYS:]
    usual = median([(later - earlier).days for earlier, later in pairwise(recent)] or [1])
    if usual > 1:
        return gap <= USUAL_GAPS * usual
    closed = closed_weekdays(recent) | (WEEKEND - {each.weekday() for each in recent})
    return all((before + timedelta(step)).weekday() in closed for step in range(1, gap))
