"""Which version of a payment is decided on.

Take 1.00 authorised on 3 March, captured as 60.00 on 4 March and refunded on 9 March. The night of
3 March decides on 1.00. That of 4 March decides again on 60.00, since the amount was raised. The
refund changes the ledger, and no decision.
"""

from datetime import date

import polars as pl

REFUNDED, IS_CANCELLED = ".refunded", ".is_cancelled"


def as_decided(rows: pl.DataFrame, versions: pl.DataFrame, through: date) -> pl.DataFrame:
    """`rows` as their last decision knew them, if raises until the night `through` count.

    They gain REFUNDED and IS_CANCELLED, which bear on the loss and on no feature.
    """
    rows = rows.with_columns(**{REFUNDED: 0.0, IS_CANCELLED: False})
    if versions.is_empty():
        return rows
    known_from = pl.col("known_from")
    last_raise = known_from.filter("is_raised", known_from <= through).max().over("row_id")
    decided = (
        versions.join(rows.select("row_id", "first_night"), on="row_id")
        .filter(known_from <= pl.max_horizontal("first_night", last_raise))
        .sort("step")
        .unique("row_id", keep="last")
        .rename({"refunded": REFUNDED, "is_cancelled": IS_CANCELLED})
    )
    return rows.update(
        decided.select("row_id", "amount", "approved", REFUNDED, IS_CANCELLED), on="row_id"
    )
