"""A file's rows are new, duplicates, amendments or conflicts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from fraud_core.intake import payments
from fraud_core.intake.payments import (
    EVENT,
    GIVES_BACK,
    ID,
    OWN_ID,
    REFUNDED_FIRST,
    STAGE,
    STAGES,
    TARGET,
)

# The label may be added when a row is sent again, and the amount and status may be amended.
NOT_CONTENT = {
    "line",
    ID,
    "row_id",
    "business_day",
    "is_fraud",
    EVENT,
    TARGET,
    OWN_ID,
    REFUNDED_FIRST,
}
VERSION = {"amount", "original_amount", "approved"}
NEVER_FILLED = NOT_CONTENT | VERSION | {"occurred_at", "currency"}
CONFLICT = (
    "conflict: this id was already given to other content. If the earlier file is the wrong one, "
    "take it back with `fraud batches retract`"
)


@dataclass(frozen=True)
class Repeated:
    """Rows that repeat the ids of some originals."""

    rows: pl.DataFrame  # with `first.` columns from their originals, is_conflict and is_same
    filled: pl.DataFrame  # row_id, and values for columns that the originals were stored without


def split_off_repeats(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The first row of each id, and the others."""
    is_repeated = rows[ID].is_duplicated()
    if not is_repeated.any():
        return rows, rows.clear()
    repeated = payments.in_order_of_life(rows.filter(is_repeated))
    is_first = repeated[ID].is_first_distinct()
    return pl.concat([rows.filter(~is_repeated), repeated.filter(is_first)]), repeated.filter(
        ~is_first
    )


def compare(
    rows: pl.DataFrame,
    originals: pl.DataFrame,
    context: Collection[str] = (),
    filled_in: Collection[str] = (),
) -> Repeated:
    """A `context` column may change, and a blank may be filled in a column that was `filled_in`."""
    names = [name for name in rows.columns if name not in NEVER_FILLED]
    fillable = [name for name in names if name not in originals or name in filled_in]
    if "card_id" not in fillable and originals["card_id"].count() == 0:
        fillable.append("card_id")
    absent = (
        pl.lit(None, rows.schema[n]).alias(n) for n in (*fillable, EVENT) if n not in originals
    )
    originals = originals.with_columns(absent)
    pairs = rows.join(
        originals.select(pl.all().name.prefix("first.")), left_on=ID, right_on=f"first.{ID}"
    )

    def differs(name: str) -> pl.Expr:
        first = pl.col(f"first.{name}")
        return pl.col(name).ne_missing(first) & (first.is_not_null() | (name not in fillable))

    both = (
        "original_amount"
        if "original_amount" in rows and "original_amount" in originals
        else "amount"
    )
    is_amended = (pl.col(both) != pl.col(f"first.{both}")) | differs("approved")
    content = set(rows.columns) & set(originals.columns) - NOT_CONTENT - VERSION - set(context)
    is_altered = pl.any_horizontal(map(differs, content))
    first_stage = pl.col(f"first.{EVENT}").replace_strict(STAGES, default=0)
    is_stage = (first_stage != STAGE) | pl.col(OWN_ID).is_not_null()
    is_other_card = differs("card_id") & pl.col("card_id").is_not_null()
    is_plain = ~is_stage & pl.col(TARGET).is_null()
    # These may differ in a duplicate, which then can't be rebuilt from its original.
    is_restated = pl.any_horizontal(differs(n) for n in ("amount", *context) if n in rows)
    pairs = pairs.with_columns(
        is_conflict=is_other_card
        | (is_altered & ~is_amended & ~is_stage)
        | (GIVES_BACK & is_amended & pl.col("approved")),  # a refund may only fail
        is_same=is_plain & ~is_altered & ~is_amended & ~is_restated,
    )
    gains = pl.any_horizontal(
        False,
        *(pl.col(name).is_not_null() & pl.col(f"first.{name}").is_null() for name in fillable),
    )
    row_id = pl.col("first.row_id") if "row_id" in originals else pl.lit(None, pl.Int64)
    filled = pairs.filter(gains, ~pl.col("is_conflict")).select(
        row_id.alias("row_id"), *(pl.coalesce(f"first.{n}", n).alias(n) for n in fillable)
    )
    # Where only one of the two has a currency, they are compared by their converted amounts.
    own, was = payments.money(rows), pl.col(f"first.{both}")
    rate = (own / pl.col(both)).fill_nan(1)
    first_money = pl.when(pl.col(both) == was).then(own).otherwise(was * rate)
    described = pairs.select(
        *rows.columns,
        "is_conflict",
        "is_same",
        "first.business_day",
        "first.occurred_at",
        "first.approved",
        first_stage.alias("first.stage"),
        row_id.alias("first.row_id"),
        first_money.alias("first.money"),
    )
    return Repeated(described, filled.unique("row_id", keep="first"))


def repeats_under_other_ids(
    new: pl.DataFrame, stored: pl.DataFrame, entities: Sequence[str]
) -> pl.DataFrame:
    """The batch_id and number of `rows` of each content that a stored file has just as often.

    With dates and no times, and a short list of prices, rows are alike by chance. Their numbers
    are not.
    """
    content = ["occurred_at", "amount", "card_id", *entities]
    originals = stored.group_by(*content, "batch_id").len(".rows")
    alike = new.group_by(content).len(".rows")
    alike = alike.join(originals, on=[*content, ".rows"], nulls_equal=True)
    return alike.sort("batch_id").unique(content, keep="first").select("batch_id", rows=".rows")
