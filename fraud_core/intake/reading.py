"""What comes of reading a file: every row is typed, rejected or skipped."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

NO_REJECTS = pl.DataFrame(schema={"line": pl.Int64, "reason": pl.String})


@dataclass(frozen=True)
class Reading:
    rows: pl.DataFrame
    rejects: pl.DataFrame
    rows_read: int
    rows_skipped: int
    has_labels: bool
    formats: dict[str, Any]

    def rejecting(self, rejects: pl.DataFrame) -> "Reading":
        """With further rows set aside: `rejects` has their line and reason."""
        rows = self.rows.filter(~pl.col("line").is_in(rejects["line"].implode()))
        return replace(self, rows=rows, rejects=pl.concat([self.rejects, rejects]))


@dataclass
class Faults:
    """Why rows are rejected. A reason names the column and never the value: it may be a card."""

    lines: pl.Series
    found: list[pl.DataFrame] = field(default_factory=list)

    def add(self, where: pl.Series, reason: str) -> None:
        if where.any():
            lines = self.lines.filter(where).to_frame("line")
            self.found.append(lines.with_columns(reason=pl.lit(reason)))

    def rejects(self) -> pl.DataFrame:
        """The first reason for each line."""
        return pl.concat([NO_REJECTS, *self.found]).unique("line", keep="first").sort("line")

    def sound(self) -> pl.Series:
        return ~self.lines.is_in(self.rejects()["line"].implode())
