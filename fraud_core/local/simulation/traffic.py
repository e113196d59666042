"""Seeded card traffic with its chargebacks."""

from datetime import UTC, date, datetime, time
from typing import NamedTuple

import numpy as np
import polars as pl

from fraud_core.local.simulation.shoppers import genuine_payments
from fraud_core.local.simulation.thieves import LONGEST_CAMPAIGN, fraudulent_payments
from fraud_core.local.simulation.world import CATEGORIES, COUNTRIES, Cards, Merchants, World

SECONDS_A_DAY = 86_400


class Traffic(NamedTuple):
    # id, time (UTC), amount, card, merchant, category, country, approved, fraud; oldest first.
    transactions: pl.DataFrame
    # transaction_id, reported_at (UTC): one for each fraud, so some come after the last day.
    chargebacks: pl.DataFrame

    def between(self, first: date, last: date) -> "Traffic":
        """The transactions made, and the chargebacks reported, on these days inclusive."""
        return Traffic(
            self.transactions.filter(pl.col("time").dt.date().is_between(first, last)),
            self.chargebacks.filter(pl.col("reported_at").dt.date().is_between(first, last)),
        )


def simulate(
    days: int,
    cards: int,
    seed: int = 0,
    start: date = date(2025, 1, 6),
    lag_days: tuple[float, float] = (1, 7),
    fraud_rate: float = 0.01,
) -> Traffic:
    """About one transaction a card a day. A declined attempt is never labelled as fraud."""
    rng = np.random.default_rng(seed)
    # The world starts early, so that the first day already has campaigns and refunds under way.
    lead = LONGEST_CAMPAIGN
    merchants = Merchants.make(rng, max(40, cards // 6))
    holders = Cards.make(rng, cards, merchants)
    world = World(rng, holders, merchants, lead + days, (start.weekday() - lead) % 7)

    genuine = genuine_payments(world).with_columns(fraud=False)
    frauds = fraudulent_payments(world, len(genuine) * fraud_rate / (1 - fraud_rate))
    payments = (
        pl.concat([genuine, frauds.with_columns(fraud=pl.col("approved"))])
        .with_columns(pl.col("when") - lead)
        .filter(pl.col("when").is_between(0, days, closed="left"))
        .sort("when", maintain_order=True)
    )
    merchant = payments["merchant"].to_numpy()
    transactions = payments.select(
        id=_numbered("T", pl.int_range(pl.len()), 8),
        time=pl.lit(datetime.combine(start, time(), UTC)) + _duration(pl.col("when")),
        amount=pl.col("amount").round(2),
        card=_numbered("C", pl.col("card"), 5),
        merchant=_numbered("M", pl.col("merchant"), 4),
        category=CATEGORIES["name"].gather(merchants.category[merchant]),
        country=pl.Series(COUNTRIES).gather(merchants.country[merchant]),
        approved="approved",
        fraud="fraud",
    )

    reported = transactions.filter("fraud")
    low, high = lag_days
    lag = pl.Series(low + (high - low) * rng.beta(1.5, 2.5, len(reported)))
    chargebacks = reported.select(
        transaction_id="id", reported_at=pl.col("time") + _duration(pl.lit(lag))
    )
    return Traffic(transactions, chargebacks.sort("reported_at", maintain_order=True))


def _numbered(prefix: str, number: pl.Expr, digits: int) -> pl.Expr:
    return prefix + (number + 1).cast(pl.String).str.zfill(digits)


def _duration(days: pl.Expr) -> pl.Expr:
    return pl.duration(seconds=(days * SECONDS_A_DAY).cast(pl.Int64))
