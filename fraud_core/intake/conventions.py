"""Day order and decimal mark: decided by evidence or by a setting, and never guessed."""

from dataclasses import dataclass
from typing import Any

from fraud_core.errors import Refused

# If one spelling is over three times as common as the other, the rarer one marks bad rows.
CLEAR_MAJORITY = 3


class Undecided(Refused):
    """The file can be read in either of two ways, and a setting must say which."""

    setting: str
    readings: list[Any]


@dataclass
class Convention:
    """A choice between two readings. The first file that shows which is meant settles it."""

    setting: str
    # For each reading, how it is written in fraud.toml and what it means.
    choices: dict[Any, tuple[str, str]]
    configured: Any
    formats: dict[str, Any]

    def decide(self, evidence: dict[Any, int], ambiguous: str | None) -> Any:
        """`evidence` counts the values that fit one reading only; `ambiguous` tells of others."""
        known = self.formats.get(self.setting) if self.configured is None else self.configured
        (rare, few), (common, many) = sorted(evidence.items(), key=lambda item: item[1])
        if known is not None and evidence[known] >= many:
            return known
        if known is not None:
            source = "earlier files had" if self.configured is None else f"{self.setting} says"
            raise Refused(
                f"The file has {self.choices[common][1]}, but {source} {self.choices[known][1]}. "
                f"Correct the export or, if it has changed for good, {self._remedy(common)}."
            )
        if many > CLEAR_MAJORITY * few:
            self.formats[self.setting] = common
            return common
        if few or ambiguous:
            doubt = ambiguous or f"The file has both {self._meanings(' and ')}"
            refusal = Undecided(f"{doubt}. In fraud.toml, {self._remedy(*self.choices)}.")
            refusal.setting, refusal.readings = self.setting, list(self.choices)
            raise refusal
        return rare

    def _meanings(self, between: str) -> str:
        return between.join(meaning for _, meaning in self.choices.values())

    def _remedy(self, *readings: Any) -> str:
        options = (self.choices[reading] for reading in readings)
        return "set " + ", or ".join(
            f"{self.setting} = {value} for {what}" for value, what in options
        )


def day_order(section: str, configured: bool | None, formats: dict[str, Any]) -> Convention:
    choices = {True: ("true", "the day first"), False: ("false", "the month first")}
    return Convention(f"{section}.day_first", choices, configured, formats)


def decimal_mark(
    configured: str | None, formats: dict[str, Any], section: str = "file"
) -> Convention:
    choices = {".": ('"."', "decimal points"), ",": ('","', "decimal commas")}
    return Convention(f"{section}.decimal", choices, configured, formats)
