"""Card testing: far more cards than usual are tried at one place on one day.

A probe is a decline, or a payment of a tiny amount or none. Only cards that are new to the place
count, so that a subscription's billing day is no attack.
"""

from datetime import date, timedelta

import polars as pl

from fraud_core.decisions.incidents.sighting import Sighting, cards_of

BASELINE_DAYS = 35  # long enough to hold a monthly subscriber's last payment
TINY_SHARE_OF_MEDIAN = 0.1
FEWEST_CARDS = 10
# Real days vary more than chance alone allows, so probes are tested against this many times usual.
BUSY_DAY = 2.0
LEAST_EXPECTED = 0.5
LEAST_EVIDENCE = 14.0

DAY, AMOUNT = pl.col("business_day"), pl.col("amount")


def find_testing(rows: pl.DataFrame, entity: str, day: date) -> list[Sighting]:
    """`rows` are the day's and earlier ones. With no earlier day, nothing counts as unusual."""
    payments = rows.lazy().filter(DAY.is_between(day - timedelta(BASELINE_DAYS), day), AMOUNT >= 0)
    median = payments.filter(DAY.lt(day), AMOUNT > 0).select(AMOUNT.median()).collect().item()
    if median is None:
        return []
    payments = payments.select(
        *("row_id", "business_day", "card_id", "approved"),
        value=entity,
        is_probe=~pl.col("approved") | AMOUNT.le(TINY_SHARE_OF_MEDIAN * median),
    ).drop_nulls(["card_id", "value"])
    probes = payments.filter(DAY.eq(day), "is_probe").collect()
    busy = probes.group_by("value").agg(cards=pl.col("card_id").n_unique())
    busy = busy.filter(pl.col("cards") >= FEWEST_CARDS)
    if busy.is_empty():
        return []

    volumes = payments.group_by(DAY).agg(ordinary=(~pl.col("is_probe")).sum()).collect()
    there = payments.filter(pl.col("value").is_in(busy["value"].implode())).collect()
    cards, expected = pl.col("new_probing"), pl.col("expected")
    limit = BUSY_DAY * expected
    attacked = (
        _against_usual(there, volumes, day)
        .with_columns(evidence=cards * (cards / limit).log() - (cards - limit))  # Poisson's
        .filter(cards >= FEWEST_CARDS, cards > limit, pl.col("evidence") >= LEAST_EVIDENCE)
        .sort(pl.col("value").cast(pl.String))
    )
    found = []
    for value, usual, evidence in attacked.select("value", "expected", "evidence").rows():
        regulars = there.filter(DAY.lt(day), value=value)
        tried = probes.filter(value=value).join(regulars, on="card_id", how="anti")
        found.append(
            Sighting("card_testing", entity, value, day, day, usual, evidence, cards_of(tried))
        )
    return found


def _against_usual(there: pl.DataFrame, volumes: pl.DataFrame, day: date) -> pl.DataFrame:
    """For each place, the day's new cards that probe, and how many were to be expected."""
    is_today, is_probe = DAY.eq(day), pl.col("is_probe")
    visitors = there.group_by("value", "card_id").agg(
        DAY.min(),
        is_probe=(is_probe & (DAY.min() == DAY)).any(),
        came_today=is_today.any(),
        probed_today=(is_probe & is_today).any(),
    )
    newcomers = visitors.group_by("value", DAY).agg(new=pl.len(), new_probing=is_probe.sum())
    usual = (
        visitors.select(pl.col("value").unique())
        .join(volumes.filter(~is_today), how="cross")
        .join(newcomers, on=["value", "business_day"], how="left")
        .group_by("value")
        .agg(pl.col("new", "new_probing").fill_null(0).median().name.prefix("usual_"))
    )
    regulars = (
        visitors.filter(~is_today, "came_today")
        .group_by("value")
        .agg(regulars_probing=pl.col("probed_today").mean())
    )
    ordinary = volumes.filter(~is_today)["ordinary"].to_frame().median().item()
    growth = max(1, volumes.filter(is_today)["ordinary"].item() / max(ordinary, 1))
    # An outage declines a place's regulars as well, and an attack does not.
    in_an_outage = pl.col("usual_new") * pl.col("regulars_probing")
    expected = growth * pl.max_horizontal("usual_new_probing", in_an_outage)
    return (
        newcomers.filter(is_today)
        .join(usual, on="value")
        .join(regulars, on="value", how="left")
        .with_columns(expected=expected.clip(LEAST_EXPECTED))
    )
