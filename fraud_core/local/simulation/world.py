"""The cards and merchants of a simulation, and their habits."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]

COUNTRIES = np.array(["GB", "DE", "FR", "ES", "NL", "US"])
COUNTRY_SHARES = np.array([0.45, 0.18, 0.12, 0.09, 0.06, 0.10])
CATEGORIES = pl.DataFrame(
    [
        ("grocery", 0.24, 32.0, 1.1, 0.03, False),
        ("restaurant", 0.18, 24.0, 1.5, 0.03, False),
        ("fuel", 0.10, 48.0, 0.9, 0.05, False),
        ("transport", 0.10, 7.0, 0.6, 0.02, False),
        ("clothing", 0.10, 58.0, 1.4, 0.14, False),
        ("digital", 0.10, 6.0, 1.0, 0.06, True),
        ("marketplace", 0.08, 42.0, 1.0, 0.20, True),
        ("electronics", 0.06, 140.0, 1.1, 0.30, True),
        ("travel", 0.04, 190.0, 0.9, 0.17, True),
    ],
    schema=["name", "share", "usual_amount", "weekend_pull", "thief_pull", "online"],
    orient="row",
)
FAVOURITES = 8


def draw(rng: Generator, weights: Floats, size: int | tuple[int, int]) -> Ints:
    return rng.choice(len(weights), size, p=weights / weights.sum())


@dataclass(frozen=True)
class Merchants:
    category: Ints
    country: Ints
    popularity: Floats
    usual_amount: Floats

    @classmethod
    def make(cls, rng: Generator, count: int) -> "Merchants":
        category = draw(rng, CATEGORIES["share"].to_numpy(), count)
        country = draw(rng, COUNTRY_SHARES, count)
        # However small the world, every category and country has a merchant.
        category[: len(CATEGORIES)] = np.arange(len(CATEGORIES))
        country[-len(COUNTRIES) :] = np.arange(len(COUNTRIES))
        usual = CATEGORIES["usual_amount"].to_numpy()[category] * rng.lognormal(0, 0.25, count)
        return cls(category, country, rng.lognormal(0, 0.8, count), usual)

    def trait(self, name: str) -> NDArray:
        return CATEGORIES[name].to_numpy()[self.category]

    def near(self, rng: Generator, country: Ints, pull: Floats | float = 1.0) -> Ints:
        """A merchant for each shopper: mostly in the country they are in, sometimes online."""
        chosen = np.empty(len(country), dtype=np.int64)
        for place in range(len(COUNTRIES)):
            here = country == place
            reach = np.where(self.country == place, 1.0, 0.06 * self.trait("online"))
            chosen[here] = draw(rng, self.popularity * reach * pull, int(here.sum()))
        return chosen


@dataclass(frozen=True)
class Cards:
    country: Ints
    daily_rate: Floats
    spending: Floats
    usual_hour: Floats
    favourites: Ints

    @classmethod
    def make(cls, rng: Generator, count: int, merchants: Merchants) -> "Cards":
        country = draw(rng, COUNTRY_SHARES, count)
        return cls(
            country=country,
            daily_rate=rng.gamma(3, 1 / 3, count),
            spending=rng.lognormal(0, 0.4, count),
            usual_hour=rng.normal(14.5, 2.2, count),
            favourites=merchants.near(rng, country.repeat(FAVOURITES)).reshape(count, FAVOURITES),
        )


@dataclass(frozen=True)
class World:
    """Time is in days from midnight of day 0, which falls on `first_weekday` (Monday is 0)."""

    rng: Generator
    cards: Cards
    merchants: Merchants
    days: int
    first_weekday: int

    def is_weekend(self, day: Ints) -> NDArray[np.bool_]:
        return (day + self.first_weekday) % 7 >= 5

    def any_cards(self, count: int) -> Ints:
        return self.rng.integers(len(self.cards.country), size=count)

    def price(self, card: Ints, merchant: Ints) -> Floats:
        usual = self.merchants.usual_amount[merchant] * self.cards.spending[card]
        return usual * self.rng.lognormal(-0.15, 0.55, len(card))

    def payments(
        self, when: Floats, card: Ints, merchant: Ints, amount: Floats, declines: float
    ) -> pl.DataFrame:
        approved = self.rng.random(len(card)) >= declines
        return pl.DataFrame(
            {"when": when, "card": card, "merchant": merchant, "amount": amount}
            | {"approved": approved}
        )
