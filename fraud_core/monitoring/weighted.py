"""Summaries of a column whose rows each stand for several. Missing values are left out."""

import numpy as np
import polars as pl

from fraud_core.arrays import Floats


def commonest(column: pl.Series, weight: Floats) -> list[str]:
    frame = pl.DataFrame({"value": column, "weight": weight}).drop_nulls()
    totals = frame.group_by("value").agg(pl.col("weight").sum())
    return totals.sort("weight", "value", descending=True)["value"].to_list()


def quantiles(values: Floats, weight: Floats, shares: Floats) -> list[float]:
    """Empty if every value is missing."""
    known = np.isfinite(values)
    if not known.any():
        return []
    return np.quantile(values[known], shares, weights=weight[known], method="inverted_cdf").tolist()
