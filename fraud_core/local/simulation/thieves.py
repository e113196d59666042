"""Fraud: each function makes about `count` approved payments of one kind."""

import numpy as np
import polars as pl

from fraud_core.local.simulation.world import COUNTRIES, FAVOURITES, Ints, World, draw

LONGEST_CAMPAIGN = 24  # days


def fraudulent_payments(world: World, count: float) -> pl.DataFrame:
    return pl.concat(
        [
            _card_testing(world, 0.27 * count),
            _takeovers(world, 0.40 * count),
            _compromised_merchants(world, 0.27 * count),
            _disputes(world, 0.06 * count),
        ]
    )


def _card_testing(world: World, count: float) -> pl.DataFrame:
    """Tiny online payments minutes apart, many declined, then one purchase that matters."""
    rng, merchants = world.rng, world.merchants
    attacks = rng.poisson(count / 3.25)
    card, began = world.any_cards(attacks), rng.uniform(0, world.days, attacks)
    attack = np.arange(attacks).repeat(rng.integers(2, 7, attacks))
    cheap_online = merchants.trait("online") / merchants.usual_amount
    probes = world.payments(
        began[attack] + rng.exponential(0.01, len(attack)),
        card[attack],
        draw(rng, cheap_online * merchants.popularity, len(attack)),
        rng.lognormal(0.8, 0.7, len(attack)),
        declines=0.4,
    )
    shop = _resellable(world, rng.integers(len(COUNTRIES), size=attacks))
    when = began + 0.03 + rng.exponential(0.4, attacks)
    purchases = world.payments(when, card, shop, 2.5 * world.price(card, shop), declines=0.15)
    return pl.concat([probes, purchases])


def _takeovers(world: World, count: float) -> pl.DataFrame:
    """A day or two of spending on goods that resell, often abroad and at any hour."""
    rng = world.rng
    attacks = rng.poisson(count / 3.4)
    victim = world.any_cards(attacks)
    anywhere = rng.integers(len(COUNTRIES), size=attacks)
    country = np.where(rng.random(attacks) < 0.4, world.cards.country[victim], anywhere)
    attack = np.arange(attacks).repeat(rng.integers(2, 7, attacks))
    card, shop = victim[attack], _resellable(world, country[attack])
    when = rng.uniform(0, world.days, attacks)[attack] + rng.exponential(0.3, len(attack))
    greed = rng.lognormal(0.7, 0.4, attacks)[attack]
    return world.payments(when, card, shop, greed * world.price(card, shop), declines=0.15)


def _compromised_merchants(world: World, count: float) -> pl.DataFrame:
    """Stolen cards run through one merchant for weeks. Its chargebacks are the best clue."""
    rng = world.rng
    campaigns = max(round(count / 40), world.days // 8)
    # Evenly spread, so that even a small world always has a campaign running.
    began = (np.arange(campaigns) + rng.random(campaigns)) * world.days / campaigns
    length = rng.uniform(LONGEST_CAMPAIGN / 2, LONGEST_CAMPAIGN, campaigns)
    campaign = rng.integers(campaigns, size=rng.poisson(count / 0.95))
    merchant = rng.integers(len(world.merchants.country), size=campaigns)[campaign]
    card = world.any_cards(len(campaign))
    day = np.floor(began[campaign] + length[campaign] * rng.random(len(campaign)))
    when = day + rng.normal(15, 5, len(card)) % 24 / 24
    return world.payments(when, card, merchant, 1.6 * world.price(card, merchant), declines=0.05)


def _disputes(world: World, count: float) -> pl.DataFrame:
    """The holder's own purchase, later denied. Nothing gives it away."""
    rng, cards = world.rng, world.cards
    card = draw(rng, cards.daily_rate, rng.poisson(count))
    merchant = cards.favourites[card, rng.integers(FAVOURITES, size=len(card))]
    hour = rng.normal(cards.usual_hour[card], 3.2) % 24
    when = rng.integers(world.days, size=len(card)) + hour / 24
    return world.payments(when, card, merchant, world.price(card, merchant), declines=0)


def _resellable(world: World, country: Ints) -> Ints:
    return world.merchants.near(world.rng, country, world.merchants.trait("thief_pull"))
