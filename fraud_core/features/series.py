"""Payments that continue one running total, such as a balance or the spend of the month.

Where many customers share what the files call a card, this tells them apart: a payment of 40 at a
total of 100 is followed by the same customer's payment at a total of 140.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Totals are compared to a tenth, since exports often round them, or keep only seven digits.
STEPS = 10
OFFSET = 0.45  # puts each step half a cent from any amount, where no rounding error can cross it


def predecessors(card: pl.Series, total: pl.Series, change: pl.Series) -> NDArray[np.signedinteger]:
    """For rows in time order: the position of the latest that leads to each one's total, or -1."""

    def step(value: pl.Expr) -> pl.Expr:
        return pl.col("card").hash() ^ (value * STEPS + OFFSET).floor().hash(1)

    rows = pl.DataFrame({"card": card, "total": total, "change": change}).with_row_index("place")
    rows = rows.drop_nulls()
    # Every total starts at nought, so nought continues nothing.
    starts = rows.filter(pl.col("total") != 0).select("place", step=step(pl.col("total")))
    ends = rows.select(step=step(pl.col("total") + pl.col("change")), earlier="place")
    pairs = starts.join_asof(
        ends.filter(pl.col("step").is_in(starts["step"].implode())),
        left_on="place",
        right_on="earlier",
        by="step",
        allow_exact_matches=False,
        check_sortedness=False,
    ).drop_nulls()
    found = np.full(len(card), -1)
    found[pairs["place"].to_numpy()] = pairs["earlier"].to_numpy()
    return found


def series_numbers(
    card: pl.Series, amount: pl.Series, totals: list[tuple[pl.Series, int]]
) -> pl.Series:
    """For rows in time order: the position of the payment that began each one's series."""
    first = np.arange(len(card))
    for total, sign in reversed(totals):
        earlier = predecessors(card, total, sign * amount)
        first = np.where(earlier >= 0, earlier, first)
    while ((further := first[first]) != first).any():
        first = further
    return pl.Series(first, dtype=pl.UInt64)
