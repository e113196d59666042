from datetime import date, timedelta

import pytest

from fraud_core.timeline.clock import Clock

MONDAY = date(2025, 1, 6)
DAILY = range(21)
WEEKDAYS = [number for number in range(19) if number % 7 < 5]  # to a Friday


def clock_after(history, *nights):
    clock, stored = Clock(), set()
    for numbers in (history, *nights):
        arrived = {MONDAY + timedelta(number) for number in numbers}
        stored |= arrived
        clock = clock.after(arrived, sorted(stored))
    return [(day - MONDAY).days for day in (clock.night, *clock.provisional)]


@pytest.mark.parametrize(
    ("history", "nights", "expected"),
    [
        (DAILY, [[21]], [21]),
        (DAILY, [[21, 22, 23]], [23]),
        (DAILY, [[5]], [20]),
        (WEEKDAYS, [[21]], [21]),
        (WEEKDAYS, [[22]], [18, 22]),
        (range(0, 40, 4), [[43]], [43]),
        ([*DAILY, 400], [], [20, 400]),
        # A jump waits for two more days, whether they come singly or together.
        (DAILY, [[37]], [20, 37]),
        (DAILY, [[37], [37], [38]], [20, 37, 38]),
        (DAILY, [[37], [38], [39]], [39]),
        (DAILY, [[37, 38, 39]], [39]),
        # It lapses when the earlier sequence resumes, and stays forgotten.
        (DAILY, [[37], [21]], [21]),
        (DAILY, [[37], [21], [38], [39]], [21, 38, 39]),
        (DAILY, [[21, 37], [22, 38], [23, 39]], [23, 39]),
        # A missing day that turns up closes the gap.
        (DAILY, [[22], [21]], [22]),
        # Mistyped dates in one file don't confirm one another.
        (DAILY, [[21, 37, 60, 110]], [21, 110]),
    ],
)
def test_the_clock_follows_trading_days_and_waits_after_a_jump(history, nights, expected):
    assert clock_after(history, *nights) == expected
