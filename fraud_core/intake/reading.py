"""What comes of reading a file: every row is typed, rejected or skipped."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

NO_REJECTS = pl.DataFrame(schema={"line": pl.Int64, "reason": pl.String})
NO_WRITTEN_IDS = pl.DataFrame(schema={"transaction_id": pl.String, "written": pl.String})
_MOST_NAMED = 20
# Short, and with too few digits to be a number of a card, an account or a person.
_SAFE_TO_SHOW = r"^[\p{L} _./:()-]{0,40}[0-9]{0,4}[\p{L} _./:()-]{0,40}$"


@dataclass(frozen=True)
class Reading:
    rows: pl.DataFrame
    rejects: pl.DataFrame
    rows_read: int
    rows_skipped: int
    has_labels: bool
    formats: dict[str, Any]
    # Of a label file: its name in `labels.sources`, or else MAIN_SOURCE.
    source: str | None = None
    # How the file wrote the ids that became tokens. They hold card numbers: never store them.
    written_ids: pl.DataFrame = field(default_factory=NO_WRITTEN_IDS.clone, repr=False)

    def rejecting(self, rejects: pl.DataFrame) -> "Reading":
        """With further rows set aside: `rejects` has their line and reason."""
        rows = self.rows.filter(~pl.col("line").is_in(rejects["line"].implode()))
        return replace(self, rows=rows, rejects=pl.concat([self.rejects, rejects]))


def codes_in(text: pl.Series, most: int = _MOST_NAMED) -> list[str]:
    """The commonest values, of those that a message may show."""
    counts = text.filter(text.str.contains(_SAFE_TO_SHOW)).alias("code").value_counts()
    return counts.sort("count", "code", descending=[True, False])["code"][:most].to_list()


@dataclass
class Faults:
    """Why rows are rejected. A reason names the column, and no value that could be a card."""

    lines: pl.Series
    found: list[pl.DataFrame] = field(default_factory=list)

    def add(self, where: pl.Series, reason: str) -> None:
        if where.any():
            lines = self.lines.filter(where).to_frame("line")
            self.found.append(lines.with_columns(reason=pl.lit(reason)))

    def add_by_value(self, where: pl.Series, text: pl.Series, reason: str) -> None:
        """For a column of codes, such as a status: the reason follows the column and the code."""
        if where.any():
            for value in codes_in(text.filter(where)):
                self.add(where & (text == value), f"{text.name} {value} {reason}")
            self.add(where, f"{text.name} is blank or {reason}")

    def within(self, where: pl.Series) -> "Faults":
        """For checks on these rows alone."""
        return Faults(self.lines.filter(where), self.found)

    def rejects(self) -> pl.DataFrame:
        """The first reason for each line."""
        return pl.concat([NO_REJECTS, *self.found]).unique("line", keep="first").sort("line")

    def sound(self) -> pl.Series:
        return ~self.lines.is_in(self.rejects()["line"].implode())
