"""Columns that give the answer away, such as a dispute status filled in afterwards."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraud_core.arrays import Flags, Floats

Codes = NDArray[np.integer]
Limits = list[tuple[float, float]]

MIN_OF_EACH_CLASS = 10
RANGES = 32
FEW_VALUES = 12
# In a balanced sample an honest column reaches a high precision too, but not this.
MAX_GENUINE_FLAGGED = 0.01
# (precision, recall). The strongest columns of the ULB data stay below these.
DECISIVE = [(0.9, 0.9)]
# A status may miss the frauds that were never disputed, or include disputes that were no fraud.
DECISIVE_FOR_A_STATUS = [*DECISIVE, (0.98, 0.6), (0.75, 0.98)]


def leaking_columns(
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
        for what, codes, limits in _readings(column, is_fraud, weight):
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
    column: pl.Series, is_fraud: Flags, weight: Floats
) -> Iterator[tuple[str, Codes, Limits]]:
    """The ways to sort a column's rows into groups, each with the limits that apply to it."""
    measured = column.dtype.is_numeric()
    column = column.cast(pl.Float64).fill_nan(None) if measured else column.cast(pl.String)
    missing = column.is_null().to_numpy()
    if missing.any():
        yield "whether it is filled in", missing.astype(int), DECISIVE_FOR_A_STATUS
    if measured:
        ranges = _ranges(column.to_numpy(), is_fraud, missing)
        yield "its size", _best_split(ranges, is_fraud, weight), DECISIVE
    if measured and column.n_unique() > FEW_VALUES:
        yield "its value", ranges, DECISIVE
        is_usual = (column == column.median()).fill_null(False).to_numpy()
        yield "whether it has its usual value", is_usual.astype(int), DECISIVE_FOR_A_STATUS
    else:
        codes = column.rank("dense").fill_null(0).to_numpy().astype(int)
        yield "its value", codes, DECISIVE_FOR_A_STATUS


def _best_split(ranges: Codes, is_fraud: Flags, weight: Floats) -> Codes:
    """Low or high, at the cut that errs least. It holds where the values drift between halves."""
    below = np.bincount(ranges, np.where(is_fraud, weight, -weight)).cumsum()
    return (ranges > np.maximum(below, below[-1] - below).argmax()).astype(int)


def _ranges(values: Floats, is_fraud: Flags, missing: Flags) -> Codes:
    """Cut at the quantiles of each class. A value on a cut, such as 0, is a group of its own."""
    cuts = np.empty(0)
    for known in (values[is_fraud & ~missing], values[~is_fraud & ~missing]):
        if len(known):
            shares = np.linspace(0, 1, min(RANGES, 2 + len(known) // 8))
            cuts = np.union1d(cuts, np.quantile(known, shares, method="lower"))
    codes = np.searchsorted(cuts, values, "left") + np.searchsorted(cuts, values, "right")
    return np.where(missing, 0, codes + 1)


def _flag_from_other_half(codes: Codes, is_fraud: Flags, weight: Floats, late: Flags) -> Flags:
    """Rows of the groups that are mostly fraud in the half that the row is not in."""
    size = codes.max() + 1
    in_both = np.bincount(codes[late], minlength=size) * np.bincount(codes[~late], minlength=size)
    # Values that only one half has, such as case numbers, form a single group.
    codes = np.where(in_both[codes] > 0, codes, size)
    balance = np.bincount(2 * codes + late, np.where(is_fraud, weight, -weight), 2 * size + 2)
    return balance[2 * codes + ~late] > 0
