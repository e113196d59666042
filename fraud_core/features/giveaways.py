"""Columns that give the answer away, such as a dispute status filled in afterwards."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraud_core.costs import Flags, Floats

Codes = NDArray[np.integer]

MIN_OF_EACH_CLASS = 10
RANGES = 32
FEW_VALUES = 12
# In a balanced sample an honest column reaches a high precision too, but not this.
MAX_GENUINE_FLAGGED = 0.01
# (precision, recall). The best measured column of the ULB data reaches about (0.8, 0.7).
DECISIVE = [(0.9, 0.9)]
# A status may miss the frauds that were never disputed, or include disputes that were no fraud.
DECISIVE_FOR_A_STATUS = [*DECISIVE, (0.98, 0.6), (0.75, 0.98)]


def giveaway_columns(
    columns: pl.DataFrame, is_fraud: Flags | pl.Series, weight: Floats | pl.Series | None = None
) -> dict[str, str]:
    """Why each column that all but determines the label does so. Rows come oldest first.

    A rule is learned on one half of the rows and judged on the other, so neither an id nor a
    merchant that was compromised for a while can pass for the answer.
    """
    is_fraud = np.asarray(is_fraud, dtype=bool)
    weight = np.ones(len(is_fraud)) if weight is None else np.asarray(weight, dtype=float)
    if min(is_fraud.sum(), (~is_fraud).sum()) < MIN_OF_EACH_CLASS:
        return {}
    late = np.zeros(len(is_fraud), dtype=bool)
    for positions in (np.flatnonzero(is_fraud), np.flatnonzero(~is_fraud)):
        late[positions[len(positions) // 2 :]] = True

    found = {}
    for column in columns:
        for what, codes, limits in _readings(column, is_fraud, late):
            flagged = _flag_from_other_half(codes, is_fraud, weight, late)
            caught, wrong = weight[flagged & is_fraud].sum(), weight[flagged & ~is_fraud].sum()
            if not caught or wrong > MAX_GENUINE_FLAGGED * weight[~is_fraud].sum():
                continue
            precision, recall = caught / (caught + wrong), caught / weight[is_fraud].sum()
            if any(precision >= least and recall >= share for least, share in limits):
                found[column.name] = (
                    f"{what} alone finds {recall:.0%} of the frauds, "
                    f"and is right {precision:.0%} of the time"
                )
                break
    return found


def _readings(
    column: pl.Series, is_fraud: Flags, late: Flags
) -> list[tuple[str, Codes, list[tuple[float, float]]]]:
    """The ways to sort a column's rows into groups, each with the limits that apply to it."""
    measured = column.dtype.is_numeric()
    if measured:
        column = column.cast(pl.Float64).fill_nan(None)
    missing = column.is_null().to_numpy()
    if measured and column.n_unique() > FEW_VALUES:
        by_value = ("its value", _ranges(column.to_numpy(), is_fraud, missing), DECISIVE)
    else:
        by_value = ("its value", _categories(column, late), DECISIVE_FOR_A_STATUS)
    if not missing.any():
        return [by_value]
    return [("whether it is filled in", missing.astype(int), DECISIVE_FOR_A_STATUS), by_value]


def _ranges(values: Floats, is_fraud: Flags, missing: Flags) -> Codes:
    """Cut at the quantiles of each class. A value on a cut, such as 0, is a group of its own."""
    cuts = np.empty(0)
    for known in (values[is_fraud & ~missing], values[~is_fraud & ~missing]):
        if len(known):
            shares = np.linspace(0, 1, min(RANGES, 2 + len(known) // 8))
            cuts = np.union1d(cuts, np.quantile(known, shares, method="lower"))
    codes = np.searchsorted(cuts, values, "left") + np.searchsorted(cuts, values, "right")
    return np.where(missing, 0, codes + 1)


def _categories(column: pl.Series, late: Flags) -> Codes:
    """Values that only one half has, such as case numbers, form a single group."""
    codes = column.cast(pl.String).rank("dense").fill_null(0).to_numpy().astype(np.int64)
    size = codes.max() + 1
    shared = np.bincount(codes[late], minlength=size) * np.bincount(codes[~late], minlength=size)
    return np.where(shared[codes] > 0, codes, size)


def _flag_from_other_half(codes: Codes, is_fraud: Flags, weight: Floats, late: Flags) -> Flags:
    """Rows of the groups that are mostly fraud in the half that the row is not in."""
    balance = np.bincount(
        2 * codes + late, np.where(is_fraud, weight, -weight), minlength=2 * codes.max() + 2
    )
    return balance[2 * codes + ~late] > 0
