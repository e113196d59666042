"""How the report and the console write figures, days and messages."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from markupsafe import Markup

from fraud_core.monitoring import checks
from fraud_core.settings import Settings


def filters(settings: Settings) -> dict[str, Callable[..., str]]:
    """`money` and `exact_money` name the currency. In a table, the heading does that."""
    zone = ZoneInfo(settings.timezone)
    unit = f"\N{NO-BREAK SPACE}{settings.currency}" if settings.currency else ""
    return {
        "whole": _figure(lambda value: f"{round(value):,}"),
        "cents": _figure(lambda value: f"{value:,.2f}"),
        "money": _figure(lambda value: f"{round(value):,}{unit}"),
        "exact_money": _figure(lambda value: f"{value:,.2f}{unit}"),
        "in_currency": lambda heading: f"{heading},{unit}" if unit else heading,
        "ratio": _figure(lambda value: f"{value:.3f}"),
        "percent": _figure(checks.percent),
        "small_percent": _figure(lambda value: f"{value:.2%}" if value < 0.1 else f"{value:.0%}"),
        "chance": _figure(lambda value: "99%+" if value > 0.99 else checks.percent(value)),
        "rate": checks.rate,
        "day": _day,
        "moment": lambda instant: _moment(instant.astimezone(zone)),
        "prose": _prose,
    }


def _figure(write: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda v: "\N{EN DASH}" if v is None else write(v).replace("-", "\N{MINUS SIGN}")


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _moment(instant: datetime) -> str:
    return f"{_day(instant)}, {instant:%H:%M}"


def _prose(message: str | None) -> Markup:
    """A message's `commands` are set as code. All of it stays text."""
    pieces = (message or "").split("`")
    return Markup().join(
        Markup("<code>%s</code>") % piece if place % 2 else piece
        for place, piece in enumerate(pieces)
    )
