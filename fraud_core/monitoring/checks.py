"""One check's finding, and the wording that findings share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Literal

State = Literal["ok", "pending", "notice", "attention"]


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    message: str
    # What it is about. Once a person has acknowledged all of these, it stops asking for one.
    subjects: tuple[str, ...] = ()
    since: date | None = None
    wants_retraining: bool = False
    # For the report and the webhook, where `message` quotes a value from the user's columns.
    without_values: str | None = None

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()

    def to_forward(self) -> "Check":
        return replace(self, message=self.without_values or self.message)

    def given(self, acknowledged: set[tuple[str, str]]) -> "Check":
        seen = self.subjects and {(self.name, subject) for subject in self.subjects} <= acknowledged
        if self.state == "attention" and seen:
            return replace(
                self,
                state="notice",
                message=f"Acknowledged. {self.message}",
                without_values=self.without_values and f"Acknowledged. {self.without_values}",
            )
        return self


def needing_attention(checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.state == "attention"]


def conclusion(checks: Sequence[Check]) -> str:
    titles = [check.title.lower() for check in needing_attention(checks)]
    return f"Needs attention: {', '.join(titles)}." if titles else "Nothing needs attention."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(items: Sequence[object], shown: int = 3) -> str:
    listed = ", ".join(map(str, items[:shown]))
    return listed if len(items) <= shown else f"{listed} and {len(items) - shown} more"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def rate(share: float | Decimal) -> str:
    """A rate that a figure assumes, which is not rounded to whole percents."""
    return f"{100 * float(share):.4g}%"
