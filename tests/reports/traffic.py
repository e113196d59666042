"""Simulated traffic with a few features, as training and scoring would sample it."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from fraud_core.local.simulation.traffic import simulate

START = date(2025, 1, 6)
FEATURES = ["amount", "against_usual", "card_count", "merchant_count", "category", "country"]


def day(number):
    return START + timedelta(number)


def featured(days, cards, seed=0, dearer_from=None, noise_columns=0):
    rows = simulate(days, cards, seed, START).transactions
    rows = rows.with_columns(business_day=pl.col("time").dt.date())
    usual = pl.col("amount").median().over("card")
    dearer = pl.col("business_day") >= day(days if dearer_from is None else dearer_from)
    amount = pl.col("amount") * pl.when(dearer).then(1.5).otherwise(1)
    noise = np.random.default_rng(seed).standard_normal((noise_columns, len(rows)), np.float32)
    return rows.select(
        "business_day",
        "category",
        "country",
        amount=amount.cast(pl.Float32),
        against_usual=(amount / usual).cast(pl.Float32),
        card_count=pl.len().over("card", "business_day").cast(pl.Float32),
        merchant_count=pl.len().over("merchant", "business_day").cast(pl.Float32),
        probability=pl.when("fraud").then(0.6).otherwise(0.004),
        is_fraud="fraud",
        weight=1.0,
        **{f"noise_{number}": pl.Series(values) for number, values in enumerate(noise)},
    )


def sampled(rows, first, last, size):
    chosen = rows.filter(pl.col("business_day").is_between(day(first), day(last)))
    return chosen.sample(min(size, len(chosen)), seed=first)
