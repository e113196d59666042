"""The transactions that one night can see, marked with what it knows of them."""

from datetime import date, timedelta

import polars as pl

from fraud_core.features.spec import FeatureSpec
from fraud_core.timeline.knowledge import Labels

# Amounts are summed as integers, so that a sum never depends on the order of its terms.
UNITS = 10_000
LOG_UNITS = 1_000


def compact(rows: pl.DataFrame, spec: FeatureSpec) -> pl.DataFrame:
    """Rows in the small form that history is held in. Keys become hashes, good for one process."""
    size = pl.col("amount").abs()
    is_category = spec.named("categorical")
    return rows.select(
        "row_id",
        "business_day",
        "first_night",
        *(
            # A missing category is a category too. A missing card or entity has no history.
            pl.when(pl.col(key).is_not_null() | (key in is_category))
            .then(pl.col(key).hash())
            .alias(key)
            for key in spec.keys
        ),
        **{
            ".second": pl.col("occurred_at").dt.epoch("s"),
            ".size": (size * UNITS).round().cast(pl.Int64),
            ".log_size": (size.log1p() * LOG_UNITS).round().cast(pl.Int16),
            ".paid": pl.col("approved") & (pl.col("amount") > 0),
            ".declined": ~pl.col("approved"),
        },
    )


def visible(
    history: pl.DataFrame, labels: Labels, spec: FeatureSpec, day: date, night: date
) -> pl.DataFrame:
    """The window for rows of `day` that are scored on `night`, which is later for late rows.

    Late rows see the transactions that have arrived by then, but only the labels of their own
    day's night, so that they look to the model like the rows it learned from.
    """
    known = labels.known(day)
    age = (pl.lit(day).cast(pl.Int32) - pl.col("business_day").cast(pl.Int32)).cast(pl.Int16)
    earlier = pl.col("business_day") < day
    is_fraud = earlier & known.is_fraud()
    # Whether a label file has come since is not asked: between weekly files only frauds would be
    # judged, and rates of 100% would meet a model that has never seen them.
    is_judged = earlier & ((age >= spec.delay_days) | known.is_cleared())
    return (
        history.lazy()
        .filter(
            pl.col("business_day").is_between(day - timedelta(spec.lookback_days - 1), day),
            pl.col("first_night") <= night,
        )
        .with_columns(**{".age": age, ".fraud": is_fraud, ".genuine": is_judged & ~is_fraud})
        .drop("row_id", "business_day", "first_night")
        .collect()
    )
