"""The transactions that one night can see, marked with what it knows of them.

The window's own columns start with a dot, which no column of the user's can.
"""

from collections.abc import Iterator
from datetime import date
from functools import reduce
from operator import xor

import polars as pl

from fraud_core.features.aggregate import AMOUNT, CARD, SERIES, Key, key_name
from fraud_core.features.series import series_numbers
from fraud_core.features.spec import FeatureSpec
from fraud_core.timeline.knowledge import Known

# Amounts are summed as integers, so that a sum never depends on the order of its terms.
UNITS = 10_000
LOG_UNITS = 1_000
# Label files that are further behind would leave the window no genuine row to set frauds against.
MOST_DAYS_BEHIND = 23


def value_of(name: str) -> str:
    """The window's copy of a column, in four bytes: a number as it is, and a text as its hash."""
    return f".value.{name}"


def history_schema(spec: FeatureSpec) -> dict[str, pl.DataType]:
    """The columns that `compact` reads."""
    read = {name for column in _compacting(spec) for name in column.meta.root_names()}
    return {name: kind for name, kind in spec.row_schema.items() if name in read}


def compact(rows: pl.DataFrame, spec: FeatureSpec) -> pl.DataFrame:
    """Rows in the small form that history is held in. Keys become hashes, good for one process."""
    return rows.select(_compacting(spec))


def _compacting(spec: FeatureSpec) -> Iterator[pl.Expr]:
    size = pl.col(AMOUNT).abs()
    yield from map(pl.col, ("row_id", "business_day", "first_night"))
    yield pl.col("occurred_at").dt.epoch("s").alias(".second")
    yield (size * UNITS).round().cast(pl.Int64).alias(".size")
    yield (size.log1p() * LOG_UNITS).round().cast(pl.Int16).alias(".log_size")
    yield (pl.col("approved") & (pl.col(AMOUNT) > 0)).alias(".paid")
    yield (~pl.col("approved")).alias(".declined")

    keys = {*spec.keys, *[(CARD,)] * spec.has_card} - {(SERIES,)}
    yield from (_hashed(key, spec).alias(key_name(key)) for key in sorted(keys))
    values = {name for each in spec.aggregates if each.key for name in each.values}
    yield from (_four_bytes(name, spec).alias(value_of(name)) for name in sorted(values))
    if (SERIES,) in spec.keys:
        totals = (AMOUNT, *(name for name, _ in spec.running_totals))
        yield from (pl.col(name).alias(f".exact.{name}") for name in totals)


def _four_bytes(name: str, spec: FeatureSpec) -> pl.Expr:
    if spec.is_number(name):
        return pl.col(name).cast(pl.Float32).fill_null(float("nan"))
    return (pl.col(name).hash() // 2**32).cast(pl.UInt32)


def _hashed(key: Key, spec: FeatureSpec) -> pl.Expr:
    """A missing card or entity has no history. Any other gap is a value like the rest."""
    parts = (_four_bytes(name, spec) if spec.is_number(name) else pl.col(name) for name in key)
    hashed = reduce(xor, (part.hash(place) for place, part in enumerate(parts)))
    if CARD in key:
        return pl.when(pl.col(CARD).is_not_null()).then(hashed)
    if len(key) == 1 and spec.roles.get(key[0]) == "entity":
        return pl.when(pl.col(key[0]).is_not_null()).then(hashed)
    return hashed


def visible(
    history: pl.DataFrame, spec: FeatureSpec, known: Known, day: date, night: date, behind: int
) -> pl.DataFrame:
    """In time order, what rows of `day` see on `night`, which is later for late rows.

    That is every transaction of the longest window, and the frauds before it. With label files
    that are `behind` by some days, a row must be that much older to count as genuine.
    """
    age = (pl.lit(day).cast(pl.Int32) - pl.col("business_day").cast(pl.Int32)).cast(pl.Int32)
    earlier, is_fraud, cleared = age > 0, known.is_fraud(), known.is_cleared()
    if spec.version == 1:
        reported, judged = is_fraud, (age >= spec.delay_days) | cleared
    else:
        # Verdicts come sooner than reports, only for alerts, and are sometimes wrong. They have
        # features of their own, so a model heeds them only as far as it has seen them to hold.
        reported = pl.col("row_id").is_in(known.reported.implode())
        judged = age >= spec.delay_days + behind
    marks = {
        ".fraud": earlier & reported,
        ".genuine": earlier & judged & ~is_fraud,
        ".found": earlier & is_fraud & ~reported,
        ".cleared": earlier & cleared,
    }
    remembered = (age < spec.memory_days) & (pl.col(".fraud") | pl.col(".found"))
    seen = (
        history.with_columns(age.alias(".age"), **marks)
        .filter(age >= 0, (age < spec.lookback_days) | remembered, pl.col("first_night") <= night)
        .drop("business_day", "first_night")
    )
    if not seen[".second"].is_sorted():
        seen = seen.sort(".second", maintain_order=True)
    if (SERIES,) in spec.keys:
        totals = [(seen[f".exact.{name}"], sign) for name, sign in spec.running_totals]
        numbers = series_numbers(seen[CARD], seen[f".exact.{AMOUNT}"], totals)
        seen = seen.with_columns(numbers.alias(SERIES))
    return seen
