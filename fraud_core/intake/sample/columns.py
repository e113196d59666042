"""What the name and the values of a sample's column show."""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.conventions import day_order
from fraud_core.intake.numbers import is_missing, read_numbers
from fraud_core.intake.texts import as_text
from fraud_core.intake.times import TimeReader
from fraud_core.privacy import holds_card_number

# A sample may have a totals row, or a few bad ones.
MOSTLY = 0.8
_PROBED_VALUES = 1000


@dataclass
class Column:
    cells: pl.Series

    @property
    def name(self) -> str:
        return self.cells.name

    @cached_property
    def words(self) -> str:
        """`TransactionAmt (EUR)` is `transaction amt eur`."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))

    @cached_property
    def values(self) -> pl.Series:
        return as_text(self.cells).drop_nulls()

    @cached_property
    def probe(self) -> pl.Series:
        """Values from all over the sample, less the words for a missing one."""
        values = self.values.gather_every(len(self.values) // _PROBED_VALUES + 1)
        return values.filter(~is_missing(values))

    @cached_property
    def distinct(self) -> int:
        return self.values.n_unique()

    @property
    def filled(self) -> float:
        return len(self.values) / len(self.cells)

    @property
    def uniqueness(self) -> float:
        return self.distinct / len(self.cells)

    @cached_property
    def numbers(self) -> pl.Series:
        """The probed values as numbers, under whichever decimal mark reads more of them."""
        return read_numbers(self.probe, ".").fill_null(read_numbers(self.probe, ","))

    @property
    def is_numeric(self) -> bool:
        return share(self.numbers.is_not_null()) > MOSTLY

    @cached_property
    def is_time(self) -> bool:
        for day_first in (True, False):
            try:
                instants = TimeReader("UTC", day_order("file", day_first, {})).read([self.probe])
            except Refused:
                continue
            return share(instants.is_not_null()) > MOSTLY
        return False

    @property
    def is_clock(self) -> bool:
        return self.looks_like(r"(?i)^(1899-12-3[01] )?[0-9]{1,2}:[0-9]{2}[0-9:.]*\s*([ap]m)?$")

    @property
    def has_card_numbers(self) -> bool:
        return share(holds_card_number(self.probe)) > 0.5

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.words))

    def is_called(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, self.words))

    def looks_like(self, pattern: str) -> bool:
        return share(self.probe.str.contains(pattern)) > MOSTLY

    def commonest(self) -> list[str]:
        counts = self.values.alias("value").value_counts()
        return counts.sort("count", "value", descending=[True, False])["value"].to_list()


def share(flags: pl.Series) -> float:
    return int(flags.sum()) / len(flags) if len(flags) else 0
