"""What has arrived: parts of transaction files, and label files."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

ROW_IDS_A_PART = 1_000_000  # a row's id is its part's times this, plus its place in the part


@dataclass(frozen=True)
class Part:
    """A bounded slice of one file's rows for one business day."""

    part_id: int
    batch_id: int
    business_day: date
    first_night: date
    transactions: int
    state: str
    has_labels: bool
    labelled_night: date | None  # if its label column came only when its rows were sent again
    column_frauds: int


@dataclass(frozen=True)
class LabelFile:
    source: str
    first_night: date | None  # None for history
    first_day: date  # the days that were stored when it arrived
    last_day: date
    # The report dates that it spans. None if it is undated, or has only a header.
    first_report: date | None
    last_report: date | None
    # Its new reports on each report date; if it is undated, on each transaction's day.
    days: Sequence[date] = ()
    reports: Sequence[int] = ()
    shortest_lag: int = 0
    # What a person said that it covers.
    stated_from: date | None = None
    stated_through: date | None = None

    @property
    def arrival(self) -> date:
        return max(self.last_day, self.first_night or self.last_day)
