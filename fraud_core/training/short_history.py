"""A history that is too short for its labels to mature.

Take 19 days with a label column, and `delay_days = 30`. No row is mature, so the label column is
taken as final after a quarter of the span, 4 days, and a provisional model learns from the first
15. Only its targets use those 4 days: its features, and every night, keep the true delay. Once
enough rows are 30 days old, retraining uses those alone.
"""

from datetime import date

# To be trained and judged, a history needs one delay to mature and another to learn from.
DELAYS_NEEDED = 2
ASSUMED_SHARE = 0.25  # of the span


def is_short(first_day: date, last_day: date, maturity_days: int) -> bool:
    return _span(first_day, last_day) < DELAYS_NEEDED * maturity_days


def assumed_delay_days(first_day: date, night: date) -> int:
    return max(int(_span(first_day, night) * ASSUMED_SHARE), 0)


def _span(first_day: date, last_day: date) -> int:
    return (last_day - first_day).days + 1
