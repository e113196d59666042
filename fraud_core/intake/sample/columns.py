"""What the name and the values of a sample's column show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.conventions import day_order
from fraud_core.intake.numbers import is_missing, read_numbers
from fraud_core.intake.texts import among, as_text
from fraud_core.intake.times import INSTANT, NO_DATE, TimeReader
from fraud_core.privacy import holds_card_number

# A sample may have a totals row, or a few bad ones.
MOSTLY = 0.8
PROBED_VALUES = 1000
# Fewer rows than this can be all alike, or all different, by chance.
FEW_ROWS = 20
# 411111******1111, XXXX-XXXX-XXXX-1111 or **** 1111.
_MASKED_CARD = (
    r"^(?:[0-9][ -]?){4,8}(?:[*xX•#][ -]?){4,11}[0-9]{2,4}$|^(?:[*xX•]{4}[ -]?){1,3}[0-9]{4}$"
)


@dataclass(eq=False)
class Column:
    cells: pl.Series

    @property
    def name(self) -> str:
        return self.cells.name

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    @cached_property
    def text(self) -> pl.Series:
        return as_text(self.cells)

    @cached_property
    def values(self) -> pl.Series:
        return self.text.drop_nulls()

    @cached_property
    def probe(self) -> pl.Series:
        """Values from all over the sample, less the words for a missing one."""
        values = self.values.gather_every(len(self.values) // PROBED_VALUES + 1)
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
        return share(instants([self.probe]).is_not_null()) > MOSTLY

    @property
    def is_clock(self) -> bool:
        return self.looks_like(rf"(?i)^({NO_DATE})?[0-9]{{1,2}}:[0-9]{{2}}[0-9:.]*\s*([ap]m)?$")

    @property
    def has_card_numbers(self) -> bool:
        return share(holds_card_number(self.probe)) > 0.5

    @property
    def has_masked_cards(self) -> bool:
        return self.looks_like(_MASKED_CARD)

    def holds(self, values: Sequence[str]) -> bool:
        """Whether its values are mostly among these."""
        return share(among(self.probe, values)) > MOSTLY

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.words))

    def is_called(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, self.words))

    def looks_like(self, pattern: str) -> bool:
        return share(self.probe.str.contains(pattern)) > MOSTLY

    def commonest(self) -> list[str]:
        counts = self.values.alias("value").value_counts()
        return counts.sort("count", "value", descending=[True, False])["value"].to_list()


def words_of(name: str) -> str:
    """`TransactionAmt (EUR)` is `transaction amt eur`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def instants(columns: Sequence[pl.Series]) -> pl.Series:
    """These columns as one time, in UTC and under either order of day and month."""
    for day_first in (True, False):
        try:
            return TimeReader("UTC", day_order("file", day_first, {})).read(columns)
        except Refused:
            continue
    return pl.repeat(None, len(columns[0]), dtype=INSTANT, eager=True)


def share(flags: pl.Series) -> float:
    return int(flags.sum()) / len(flags) if len(flags) else 0
