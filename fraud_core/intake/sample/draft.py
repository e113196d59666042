"""A guess in the making: the settings so far, and the columns that have no role yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fraud_core.intake.sample.columns import Column

FEATURE_LISTS = ("entities", "numeric", "categorical")
ANY_NAME = ".*"


@dataclass
class Guess:
    columns: dict[str, Any] = field(default_factory=dict)
    file: dict[str, Any] = field(default_factory=dict)
    # The reason for each column that is not stored.
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    has_real_cards: bool = False  # and not pieces, which several holders may share

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out[name] = reason
        for role in FEATURE_LISTS:
            self.columns[role] = [kept for kept in self.columns.get(role, []) if kept != name]


@dataclass
class Draft(Guess):
    free: dict[str, Column] = field(default_factory=dict)

    def first(
        self, patterns: Sequence[str], fits: Callable[[Column], Any] = lambda column: True
    ) -> list[Column]:
        """The best-named free column that fits, as a list of one or none."""
        for pattern in patterns:
            for column in self.free.values():
                if column.is_called(pattern) and fits(column):
                    return [column]
        return []

    def assign(self, role: str, columns: Sequence[Column]) -> None:
        if names := [column.name for column in columns]:
            self.columns[role] = names if len(names) > 1 else names[0]
        self.use(*columns)

    def use(self, *columns: Column) -> None:
        for column in columns:
            self.free.pop(column.name, None)

    def add(self, setting: str, key: str, value: Any) -> None:
        """To a table of `[file]`, such as `keep`."""
        self.file.setdefault(setting, {})[key] = value


def sql_name(column: Column) -> str:
    return '"' + column.name.replace('"', '""') + '"'
