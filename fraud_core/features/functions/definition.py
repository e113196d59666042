"""A function's wording is filled in twice.

The aggregate gives `$noun` (card), `$it` (this card), `$column` and `$other` (its values),
`$window`, and `$span` (the window in words). An alert gives `{value}`, `{amount}`, `{usual}` (the
amount divided by the value) and `{days}` (a window of labels). `(s)` and `(were)` follow the value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

# When its distribution stays the same while the traffic does, so that a change in it is drift.
Steady = Literal["always", "with a full window", "never"]

FUNCTIONS: dict[str, "Function"] = {}
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Wording:
    name: str
    description: str
    sentence: str
    if_zero: str | None = None  # "": this value is no reason to suspect a payment
    if_one: str | None = None
    if_missing: str | None = None
    topic: str | None = None  # features of one key and topic say much the same
    includes_amount: bool = False  # so that for a lone payment it only repeats the amount


@dataclass(frozen=True)
class Function:
    compute: Callable[..., Any]  # of the peers, or of the night if there is no key; and aggregate
    wording: Wording
    span: Callable[[int], str]
    steady: Steady


def days_in_words(days: int) -> str:
    return "that day" if days == 1 else f"in {days} days"


def function(
    name: str,
    description: str,
    sentence: str,
    span: Callable[[int], str] = days_in_words,
    steady: Steady = "with a full window",
    **more: Any,
) -> Callable[[F], F]:
    def register(compute: F) -> F:
        wording = Wording(name=name, description=description, sentence=sentence, **more)
        FUNCTIONS[compute.__name__] = Function(compute, wording, span, steady)
        return compute

    return register
