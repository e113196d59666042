"""Keeps card numbers out of one file's columns.

A number that stands by itself is known by its check digit. One that is run together with other
digits is not: a tenth of all long ids would pass for one. It is known instead by the card of its
own row, or by the other values of its column. The whole value is then sealed, as one token.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from fraud_core import privacy

_CHANCE = 0.1  # that a long id ends in a card's check digit
_SAMPLE = 1000
_VALUES_TO_SEARCH = 100
_MAX_DIGITS_BESIDE = 14  # a timestamp's worth, between a card number and the nearer end
# Many stretches of every column are tried every night, and a finding is kept for good.
_DEVIATIONS_TO_REMEMBER = 7
MOSTLY = 0.8


@dataclass(frozen=True)
class CardGuard:
    key: bytes
    # What earlier files have shown. A column that is found to hide card numbers is added.
    formats: dict[str, Any]
    card_columns: Sequence[pl.Series] = ()

    def cards(self) -> list[pl.Series]:
        # Every card is its own row's card, so that is no evidence here.
        guard = CardGuard(self.key, self.formats)
        return [
            guard._seal(text, privacy.tokenise_cards(text, self.key)) for text in self.card_columns
        ]

    def text(self, text: pl.Series) -> pl.Series:
        return self._seal(text, privacy.tokenise_strays(text, self.key))

    def ids(
        self, written: pl.Series, ids: pl.Series, plain: bool, is_first_file: bool
    ) -> pl.Series:
        # No id is stored before the first file, so a false alarm there changes none.
        return self._seal(written, ids, plain, presume_cards=is_first_file and not plain)

    def holds_own_card(self, text: pl.Series, among: pl.Series) -> pl.Series:
        """Only the rows that `among` marks are searched."""
        holds, rows = pl.repeat(False, len(text), eager=True), among.arg_true()
        for numbers in self._own_numbers:
            digits = pl.lit(privacy.digits_of(text[rows]))
            found = pl.select(digits.str.contains(pl.lit(numbers[rows]), literal=True)).to_series()
            holds = holds.scatter(rows.filter(found), True)
        return holds

    @cached_property
    def _own_numbers(self) -> list[pl.Series]:
        found = map(privacy.card_numbers, self.card_columns)
        return [numbers for numbers in found if numbers.count()]

    def _seal(
        self, written: pl.Series, text: pl.Series, plain: bool = False, presume_cards: bool = False
    ) -> pl.Series:
        """`text` is `written` with tokens for the card numbers that stand by themselves."""
        is_long = privacy.holds_long_number(text)
        if not is_long.any():
            return text
        untouched = is_long & (text == written)
        finding = f"card_numbers_in.{written.name}"
        if finding not in self.formats and _hide_cards(text.filter(untouched), presume_cards):
            self.formats[finding] = True
        hides = (untouched & (finding in self.formats)) | self.holds_own_card(text, is_long)
        if not plain:
            hides |= text.is_in(_padded_cards(text.filter(untouched)).implode()).fill_null(False)
        if not hides.any():
            return text
        seals = {value: privacy.seal(value, self.key) for value in text.filter(hides).unique()}
        return text.replace(seals).zip_with(hides, text)


def sample(values: pl.Series, size: int = _SAMPLE) -> pl.Series:
    return values.gather_every(len(values) // size + 1).drop_nulls().unique()


def beyond_chance(like_cards: float, among: int, deviations: float = 5) -> bool:
    """Whether more numbers pass for cards than chance explains, in a test run every night."""
    expected = _CHANCE * among
    return like_cards > max(2, expected + deviations * (expected * (1 - _CHANCE)) ** 0.5)


def _padded_cards(values: pl.Series) -> pl.Series:
    """Card numbers behind zeros, unless they are a few among other numbers of their width."""
    is_card = privacy.holds_padded_card_number(values)
    if not is_card.any():
        return values.clear()
    rows = pl.DataFrame({"value": values, "is_card": is_card}).unique()
    share = pl.col("is_card").mean().over(pl.col("value").str.len_chars())
    return rows.filter("is_card", share >= 0.5)["value"]


def _hide_cards(values: pl.Series, presume_cards: bool) -> bool:
    """Whether card numbers sit at a fixed distance from the start or the end of these values."""
    numbers = privacy.digits_of(sample(values, _VALUES_TO_SEARCH)).to_list()
    for beside in range(_MAX_DIGITS_BESIDE + 1):
        for length in privacy.USUAL_LENGTHS:
            fitting = [digits for digits in numbers if len(digits) >= beside + length]
            from_start = [digits[beside:][:length] for digits in fitting]
            from_end = [digits[-beside - length :][:length] for digits in fitting]
            for stretches in (from_start, from_end):
                # Ids often share a prefix, which passes or fails for all of them at once.
                distinct = set(stretches)
                cards = set(filter(privacy.is_card_number, distinct))
                if beyond_chance(len(cards), len(distinct), _DEVIATIONS_TO_REMEMBER):
                    return True
                holding = sum(stretch in cards for stretch in stretches)
                if presume_cards and not beside and holding > max(2, MOSTLY * len(numbers)):
                    return True
    return False
