"""Simulated mobile-money transfers, with balances and no repeat senders, in the manner of PaySim.

A thief empties an account by a transfer, and a mule cashes the same sum out. Genuine rows often
ask for more than the balance, or carry none, so an empty account alone says little.
"""

import numpy as np
import polars as pl

HOURS = 30 * 24
LIMIT = 10_000_000  # of one transfer
# Each type's share of the rows, and its median amount.
TYPES = {
    "CASH_OUT": (0.35, 140_000),
    "PAYMENT": (0.34, 9_000),
    "CASH_IN": (0.22, 140_000),
    "TRANSFER": (0.08, 450_000),
    "DEBIT": (0.01, 3_000),
}


def simulate(rows: int = 400_000, thefts: int = 600, seed: int = 0) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    shares, medians = np.array(list(TYPES.values())).T
    kind = rng.choice(len(TYPES), rows, p=shares)
    hours = np.arange(HOURS)
    # Genuine traffic sleeps at night and falls after two weeks. Thieves do neither.
    busy = (0.02 + np.sin(np.pi * (hours % 24) / 24) ** 4) * np.where(hours < 400, 1, 0.3)
    genuine = pl.DataFrame(
        {
            "step": rng.choice(hours, rows, p=busy / busy.sum()),
            "type": np.array(list(TYPES))[kind],
            "amount": np.minimum(medians[kind] * rng.lognormal(0, 1, rows), LIMIT),
            "balance": rng.lognormal(11, 2, rows) * (rng.random(rows) > 0.33),
            "fraud": 0,
        }
    )
    balance = rng.lognormal(13, 1.6, thefts)
    taken = np.where(rng.random(thefts) < 0.95, 1, rng.uniform(0.5, 1, thefts))
    stolen = pl.DataFrame(
        {
            "step": rng.choice(hours, thefts),
            "type": "TRANSFER",
            "amount": np.minimum(balance * taken, LIMIT),
            "balance": balance,
            "fraud": 1,
        }
    )
    cashed = stolen.with_columns(type=pl.lit("CASH_OUT"), balance="amount")
    every = pl.concat([genuine, stolen, cashed]).sample(fraction=1, shuffle=True, seed=seed)
    return _with_accounts(every.sort("step", maintain_order=True), rng)


def _with_accounts(rows: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    count, kind = len(rows), pl.col("type")
    amount, balance = pl.col("amount").round(2), pl.col("balance").round(2)
    sign = pl.when(kind == "CASH_IN").then(1).otherwise(-1)
    is_shop, is_mule = kind == "PAYMENT", (kind == "TRANSFER") & (pl.col("fraud") == 1)
    unrecorded = is_shop | (is_mule & pl.Series(rng.random(count) < 0.9))
    unrecorded |= pl.Series(rng.random(count) < 0.01)
    theirs = pl.Series(rng.lognormal(13, 1.6, count).round(2) * (rng.random(count) > 0.13))
    fresh, regular = pl.int_range(count) + count, pl.Series(rng.integers(count // 10, size=count))
    return rows.select(
        "step",
        "type",
        amount,
        sender=pl.format("C{}", pl.int_range(count) + 10**8),
        balance_before=balance,
        balance_after=(balance + sign * amount).clip(0).round(2),
        recipient=pl.format(
            "{}{}",
            pl.when(is_shop).then(pl.lit("M")).otherwise(pl.lit("C")),
            2 * 10**8 + pl.when(is_shop | is_mule).then(fresh).otherwise(regular),
        ),
        recipient_before=pl.when(unrecorded).then(0.0).otherwise(theirs),
        recipient_after=pl.when(unrecorded)
        .then(0.0)
        .otherwise(theirs - sign * amount)
        .clip(0)
        .round(2),
        fraud="fraud",
        id=pl.int_range(count),
    )
