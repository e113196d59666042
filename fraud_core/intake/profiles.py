"""A batch's statistics. Those of recent batches say what to expect of the next."""

from typing import Any

import polars as pl

from fraud_core.intake.reading import Reading
from fraud_core.settings import Settings

Profile = dict[str, Any]

HIGH_QUANTILE = 0.99
BAD_ROWS_ALWAYS_ALLOWED = 2


def purchases(rows: pl.DataFrame) -> pl.DataFrame:
    """Without declines and zero-amount checks, which come in floods when cards are being tested."""
    amount = pl.col("amount").filter("approved", pl.col("amount") != 0)
    return rows.select(amount, size=amount.abs())


def profile(reading: Reading, settings: Settings) -> Profile:
    rows, bought = reading.rows, purchases(reading.rows)
    names = [*(["card_id"] if settings.columns.card else []), *settings.columns.roles]
    return {
        "rows": len(rows),
        "purchases": len(bought),
        "median_amount": bought["size"].median(),
        "high_amount": bought["size"].quantile(HIGH_QUANTILE),
        "negative_share": (bought["amount"] < 0).mean(),
        "approval_rate": rows["approved"].mean(),
        "rows_a_day": _rows_a_day(rows),
        "filled": {name: round(rows[name].count() / max(len(rows), 1), 4) for name in names},
    }


def _rows_a_day(rows: pl.DataFrame) -> float:
    """On the day of the average row, so that a few late rows of other days hardly count."""
    counts = rows["business_day"].value_counts()["count"].to_list()
    return sum(count**2 for count in counts) / max(len(rows), 1)


def commonest_reasons(reading: Reading) -> str:
    reasons = (
        reading.rejects.group_by("reason")
        .agg(pl.len(), pl.col("line").min())
        .sort("len", "line", descending=[True, False])
    )
    return "; ".join(
        f"{reason} ({count:,}, first on line {line})" for reason, count, line in reasons[:3].rows()
    )


def bad_rows_allowed(reading: Reading, max_share: float) -> float:
    bad, kept = len(reading.rejects), reading.rows_read - reading.rows_skipped
    return max(BAD_ROWS_ALWAYS_ALLOWED if max_share and bad < kept else 0, kept * max_share)


def too_many_bad_rows(reading: Reading, max_share: float) -> str | None:
    """The sentence that says so, if it is so."""
    bad, kept = len(reading.rejects), reading.rows_read - reading.rows_skipped
    if bad <= bad_rows_allowed(reading, max_share):
        return None
    return (
        f"{bad:,} of {kept:,} rows are bad, more than file.max_bad_share = {max_share:g} allows: "
        f"{commonest_reasons(reading)}."
    )
