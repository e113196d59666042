"""Attacks named and false incidents on simulated traffic, and what outside data raises.

    python -m benchmarks.incidents [tuning] [simulated] [handbook] [ieee] [cost]

The thresholds were chosen on the seeds of `tuning`. Those of `simulated` are only reported.
"""

import sys
import time
from collections import Counter
from datetime import date, timedelta

import polars as pl

from benchmarks.attacks import Named, Portfolio, day, run_nights
from benchmarks.datasets import HANDBOOK, IEEE, data_file
from fraud_core.decisions.incidents import lookout
from fraud_core.store import bulk

CARDS, DAYS = 3000, 75
NIGHTS = [day(number) for number in range(DAYS - 30, DAYS)]
BREACH_ENDS = (44, 47, 50, 53)


def simulated(seeds: range = range(100, 110)) -> None:
    false, outcomes = 0, []
    for seed in seeds:
        portfolio = Portfolio(DAYS, CARDS, seed)
        false += len(run_nights(portfolio.rows, ["merchant"], NIGHTS))
        for number in range(46, 54):
            portfolio.add_testing(number)
        outcomes += _outcomes("card testing", portfolio, day(46))
        for name, frauds_a_card in (("breach", 1), ("breach, two frauds a card", 2)):
            for last in BREACH_ENDS:
                portfolio.add_breach(last, frauds_a_card)
                outcomes += _outcomes(name, portfolio, day(last + 1))
        for last in BREACH_ENDS:
            portfolio.add_breach(last)
        outcomes += _outcomes("four breaches at once", portfolio, day(BREACH_ENDS[0] + 1))
    print(
        pl.DataFrame(outcomes)
        .group_by("attack", maintain_order=True)
        .agg(pl.len(), pl.col("in time", "strays").sum(), pl.col("^.*listed.*$").mean().round(2))
    )
    print(f"False incidents: {false} in {len(seeds) * len(NIGHTS)} quiet nights.")


def _outcomes(name: str, portfolio: Portfolio, first_night: date) -> list[dict[str, object]]:
    """Run the nights up to the last attack's deadline, and take the attacks out again."""
    last_night = max(attack.deadline for attack in portfolio.attacks)
    nights = [night for night in NIGHTS if first_night <= night <= last_night]
    incidents = run_nights(portfolio.rows, ["merchant"], nights)
    attacked = {attack.merchant for attack in portfolio.attacks}
    strays = sum(named.sightings[0].value not in attacked for named in incidents)
    outcomes = []
    for attack in portfolio.attacks:
        named = attack.named_by(incidents)
        listed = named and len(named.cards & attack.cards)
        outcomes.append(
            {
                "attack": name,
                "in time": bool(named and named.night <= attack.deadline),
                "strays": 0 if outcomes else strays,
                "its cards listed": named and listed / len(attack.cards),
                "listed cards its own": named and listed / len(named.cards),
            }
        )
    portfolio.clear()
    return outcomes


def tuning() -> None:
    simulated(range(4))


def handbook() -> None:
    rows = pl.read_parquet(data_file(HANDBOOK)).select(
        business_day=pl.col("TX_DATETIME").dt.date(),
        amount="TX_AMOUNT",
        card_id=pl.col("CUSTOMER_ID").cast(pl.String),
        terminal=pl.col("TERMINAL_ID").cast(pl.String),
        is_fraud=pl.col("TX_FRAUD") == 1,
    )
    _outside(rows, ["terminal"])


def ieee() -> None:
    """It has no card and no merchant. The issuer's columns and the address stand in for a card."""
    seconds = pl.duration(seconds=pl.col("TransactionDT").cast(pl.Int64))
    card = pl.col("card1", "card2", "card3", "card5", "addr1").cast(pl.String)
    rows = pl.read_parquet(data_file(IEEE)).select(
        business_day=(pl.datetime(2017, 11, 30) + seconds).dt.date(),
        amount="TransactionAmt",
        card_id=pl.concat_str(card, separator="-", ignore_nulls=True),
        email_domain="R_emaildomain",
        region=pl.col("addr1").cast(pl.String),
        is_fraud=pl.col("isFraud") == 1,
    )
    _outside(rows, ["email_domain", "region"])


def _outside(rows: pl.DataFrame, entities: list[str]) -> None:
    """Every night, with labels a week late. Neither data set has declines."""
    reported = pl.when("is_fraud").then(pl.col("business_day") + timedelta(7))
    nights: list[date] = rows["business_day"].unique().sort().to_list()
    incidents = run_nights(rows.with_columns(approved=True, reported=reported), entities, nights)
    kinds = Counter(named.sightings[0].kind for named in incidents)
    print(f"{len(nights)} nights raised {len(incidents)} incidents: {dict(kinds)}")
    for named in incidents[:20]:
        print(" ", _describe(named))


def _describe(named: Named) -> str:
    seen = named.sightings[0]
    return (
        f"{named.night} {seen.kind} at {seen.entity} {seen.value}, {seen.first_day} to "
        f"{seen.last_day}: {len(seen.victims)} of {len(seen.cards)} cards, {seen.expected:.1f} "
        f"by chance, evidence {seen.evidence:.0f}"
    )


def cost() -> None:
    """One night of 100,000 rows, from the Parquet that the store keeps of each day."""
    rows = Portfolio(lookout.LOOKBACK_DAYS, 100_000, seed=0).rows.with_row_index("row_id")
    night, schema = day(lookout.LOOKBACK_DAYS - 1), lookout.row_schema(["merchant"])
    frauds = rows.filter(pl.col("reported") <= night)["row_id"].cast(pl.Int64)
    blobs = [bulk.to_blob(part[schema.names()]) for part in rows.partition_by("business_day")]
    began = time.process_time()
    rows = pl.concat(bulk.from_blob(blob).cast(schema) for blob in blobs)
    read = time.process_time()
    found = lookout.sightings(rows, frauds, ["merchant"], night)
    print(
        f"{len(rows):,} rows, {len(frauds):,} known frauds, {len(found)} sightings. Seconds of "
        f"CPU: {read - began:.1f} to read, {time.process_time() - read:.1f} to search."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tuning, simulated, handbook, ieee, cost)}
    for name in sys.argv[1:] or ["simulated", "handbook", "ieee", "cost"]:
        parts[name]()
