"""A batch's statistics, and the bounds that the settings and recent batches put on them."""

from dataclasses import dataclass
from datetime import date
from statistics import median
from typing import Any

import polars as pl

from fraud_core.intake.header import quoted
from fraud_core.intake.reading import Reading
from fraud_core.settings import Settings

Profile = dict[str, Any]

# Fewer rows than this say too little about a file's amounts or blanks.
ENOUGH_ROWS = 20
BAD_ROWS_ALWAYS_ALLOWED = 2
# Between ordinary change and the factor of 100 that cents would bring.
MAX_AMOUNT_RISE = 10
MAX_AMOUNT_FALL = 40
MAX_DAYS_AHEAD = 3650


@dataclass(frozen=True)
class Check:
    name: str
    observed: float
    low: float | None
    high: float | None
    failure: str


def profile(reading: Reading, settings: Settings) -> Profile:
    rows = reading.rows
    # Declines and zero-amount checks come in floods when cards are being tested.
    amounts = rows.select(pl.col("amount").filter("approved", pl.col("amount") != 0))["amount"]
    names = [*(["card_id"] if settings.columns.card else []), *settings.columns.roles]
    last_day = rows["business_day"].max()
    return {
        "rows": len(rows),
        "purchases": len(amounts),
        "median_amount": amounts.abs().median(),
        "high_amount": amounts.abs().quantile(0.99),
        "negative_share": (amounts < 0).mean(),
        "last_day": last_day and str(last_day),
        "filled": {name: round(rows[name].count() / max(len(rows), 1), 4) for name in names},
    }


def checks(
    reading: Reading, batch: Profile, settings: Settings, recent: list[Profile]
) -> list[Check]:
    suite = [
        bad_rows(reading, settings.file.max_bad_share),
        Check("rows_read", reading.rows_read, 1, None, "The file has a header and no rows."),
    ]
    recent = [earlier for earlier in recent if earlier and earlier.keys() >= batch.keys()]
    if reading.rows_skipped >= ENOUGH_ROWS:
        failure = "Every row is skipped. Check that the values in file.keep are still in use."
        suite += [Check("rows_kept", reading.rows_read - reading.rows_skipped, 1, None, failure)]
    return suite + _amounts(batch, recent) + _blanks(batch, recent) + _dates(batch, recent)


def commonest_reasons(reading: Reading) -> str:
    reasons = (
        reading.rejects.group_by("reason")
        .agg(pl.len(), pl.col("line").min())
        .sort("len", "line", descending=[True, False])
    )
    return "; ".join(
        f"{reason} ({count:,}, first on line {line})" for reason, count, line in reasons[:3].rows()
    )


def bad_rows(reading: Reading, max_share: float) -> Check:
    bad, kept = len(reading.rejects), reading.rows_read - reading.rows_skipped
    grace = BAD_ROWS_ALWAYS_ALLOWED if max_share and bad < kept else 0
    failure = (
        f"{bad:,} of {kept:,} rows are bad, more than file.max_bad_share = {max_share:g} allows: "
        f"{commonest_reasons(reading)}."
    )
    return Check("rows_rejected", bad, None, max(grace, kept * max_share), failure)


def _amounts(batch: Profile, recent: list[Profile]) -> list[Check]:
    usual = [earlier for earlier in recent if earlier["purchases"] >= ENOUGH_ROWS]
    if not usual or batch["purchases"] < ENOUGH_ROWS:
        return []
    amount, high, negative = (
        median(earlier[name] for earlier in usual)
        for name in ("median_amount", "high_amount", "negative_share")
    )
    remedy = "in recent files. If the unit has changed, as with cents, set file.amount_scale."
    return [
        Check(
            "median_amount",
            batch["median_amount"],
            None,
            amount * MAX_AMOUNT_RISE,
            f"The median amount is {batch['median_amount']:,.2f}, against {amount:,.2f} {remedy}",
        ),
        # A flood of small card tests drags the median down, and must not be refused.
        Check(
            "high_amount",
            batch["high_amount"],
            high / MAX_AMOUNT_FALL,
            None,
            f"99% of amounts are under {batch['high_amount']:,.2f}, against {high:,.2f} {remedy}",
        ),
        Check(
            "negative_share",
            batch["negative_share"],
            None,
            negative + 0.75,
            f"{batch['negative_share']:.0%} of amounts are negative, against {negative:.0%} in "
            "recent files. If purchases now have a minus sign, set file.amount_scale = -1.",
        ),
    ]


def _blanks(batch: Profile, recent: list[Profile]) -> list[Check]:
    usual = [earlier["filled"] for earlier in recent if earlier["rows"] >= ENOUGH_ROWS]
    if not usual or batch["rows"] < ENOUGH_ROWS:
        return []
    emptied = []
    for name, share in batch["filled"].items():
        before = median([filled[name] for filled in usual if name in filled] or [0])
        # A column that is seldom filled may be empty by chance.
        if share <= before / 100 and before >= 0.1 and before * batch["rows"] >= ENOUGH_ROWS / 2:
            emptied.append(name)
    failure = f"{quoted(emptied)} has gone empty, but was filled in recent files."
    return [Check("columns_gone_empty", len(emptied), None, 0, failure)]


def _dates(batch: Profile, recent: list[Profile]) -> list[Check]:
    before = max(filter(None, (earlier["last_day"] for earlier in recent)), default=None)
    if not before or not batch["last_day"]:
        return []
    ahead = (date.fromisoformat(batch["last_day"]) - date.fromisoformat(before)).days
    failure = f"The file runs to {batch['last_day']}, but recent files end on {before}."
    return [Check("days_ahead", ahead, None, MAX_DAYS_AHEAD, failure)]
