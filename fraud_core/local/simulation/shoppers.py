"""Genuine payments, including the kinds that look like fraud."""

import numpy as np
import polars as pl

from fraud_core.local.simulation.world import COUNTRIES, FAVOURITES, World, draw

WEEKDAY_VOLUME = np.array([0.92, 0.94, 0.97, 1.0, 1.15, 1.22, 0.80])


def genuine_payments(world: World) -> pl.DataFrame:
    routine = _routine(world)
    return pl.concat([routine, _trips(world), _sprees(world), *_follow_ups(world, routine)])


def _routine(world: World) -> pl.DataFrame:
    rng, cards, merchants = world.rng, world.cards, world.merchants
    days = np.arange(world.days)
    volume = WEEKDAY_VOLUME[(days + world.first_weekday) % 7]
    day = days.repeat(rng.poisson(cards.daily_rate.sum() * volume))
    card = draw(rng, cards.daily_rate, len(day))
    weekend = world.is_weekend(day)

    merchant = cards.favourites[card, rng.integers(FAVOURITES, size=len(day))]
    exploring = rng.random(len(day)) < np.where(weekend, 0.35, 0.22)
    for these, pull in ((~weekend, 1.0), (weekend, merchants.trait("weekend_pull"))):
        merchant[exploring & these] = merchants.near(
            rng, cards.country[card[exploring & these]], pull
        )

    hour = rng.normal(cards.usual_hour[card] + weekend, 3.2) % 24
    amount = world.price(card, merchant) * np.where(weekend, 1.1, 1.0)
    amount *= np.where(rng.random(len(day)) < 0.01, 4, 1)
    return world.payments(day + hour / 24, card, merchant, amount, declines=0.02)


def _trips(world: World) -> pl.DataFrame:
    rng = world.rng
    trips = rng.poisson(len(world.cards.country) * world.days / 300)
    trip = np.arange(trips).repeat(rng.integers(2, 9, trips))
    card = world.any_cards(trips)[trip]
    merchant = world.merchants.near(rng, rng.integers(len(COUNTRIES), size=trips)[trip])
    day = rng.integers(world.days, size=trips)[trip] + rng.integers(4, size=len(trip))
    when = day + rng.normal(15, 4.5, len(trip)) % 24 / 24
    return world.payments(when, card, merchant, world.price(card, merchant), declines=0.05)


def _sprees(world: World) -> pl.DataFrame:
    rng, cards = world.rng, world.cards
    sprees = rng.poisson(len(cards.country) * world.days / 200)
    spree = np.arange(sprees).repeat(rng.integers(2, 5, sprees))
    card = world.any_cards(sprees)[spree]
    merchant = world.merchants.near(rng, cards.country[card], world.merchants.trait("thief_pull"))
    began = rng.integers(world.days, size=sprees) + rng.normal(16, 4, sprees) % 24 / 24
    when = began[spree] + rng.exponential(0.05, len(spree))
    return world.payments(when, card, merchant, world.price(card, merchant), declines=0.04)


def _follow_ups(world: World, routine: pl.DataFrame) -> list[pl.DataFrame]:
    """Second tries after a decline, and refunds."""
    rng = world.rng
    luck, approved = rng.random(len(routine)), routine["approved"].to_numpy()
    retries = routine.filter(~approved & (luck < 0.6))
    refunds = routine.filter(approved & (luck < 0.015))
    return [
        retries.with_columns(
            pl.col("when") + rng.exponential(0.002, len(retries)), approved=pl.lit(True)
        ),
        refunds.with_columns(pl.col("when") + rng.integers(1, 10, len(refunds)), -pl.col("amount")),
    ]
