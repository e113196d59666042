"""Axes that place values in percent, so that a chart stretches to fit and its text does not."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil, floor, log10
from typing import Any

MOST_STEPS = 6


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[Any, str]]
    is_log: bool = False

    def at(self, value: Any) -> float:
        value = value.toordinal() if isinstance(value, date) else float(value)
        points = (min(max(value, self.low), self.high), self.low, self.high)
        value, low, high = map(log10, points) if self.is_log else points
        return round(100 * (value - low) / (high - low), 2)

    def down(self, value: Any) -> float:
        return round(100 - self.at(value), 2)


def number_axis(values: Iterable[Any]) -> Axis:
    """From zero, with round whole steps. A slight overshoot gets no step of its own."""
    numbers = [0.0, 1.0, *map(float, values)]
    low, high = min(numbers), max(numbers)
    rough = max((high - low) / MOST_STEPS, 1)
    step = next(s for f in (1, 2, 5, 10) if (s := f * 10 ** floor(log10(rough))) >= rough)
    marks = [number * step for number in range(ceil(low / step), round(high / step) + 1)]
    return Axis(low, max(high, marks[-1]), [(mark, _short(mark)) for mark in marks])


def share_axis() -> Axis:
    return Axis(0, 1, [(quarter / 4, f"{quarter / 4:.0%}") for quarter in range(5)])


def log_share_axis() -> Axis:
    """From one in ten thousand. Anything rarer is drawn at that edge."""
    return Axis(1e-4, 1, [(10**p, f"{100 * 10**p:g}%") for p in range(-4, 1)], is_log=True)


def day_axis(first: date, last: date) -> Axis:
    span = (last - first).days
    step = next(s for s in (1, 2, 7, 14, 28, span) if span < s * MOST_STEPS)
    days = [first + timedelta(offset) for offset in range(0, span + 1, step)]
    ticks = [(day, f"{day.day} {day:%b}") for day in days]
    return Axis(first.toordinal() - 0.5, last.toordinal() + 0.5, ticks)


def _short(number: float) -> str:
    size, unit = next((s, u) for s, u in ((1e6, "M"), (1e3, "k"), (1, "")) if abs(number or 1) >= s)
    return f"{number / size:g}{unit}".replace("-", "\N{MINUS SIGN}")
