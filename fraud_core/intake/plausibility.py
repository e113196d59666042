"""Files that read well, and would still make the ledger wrong. Each check returns its objection."""

from collections.abc import Sequence
from statistics import fmean, median

import polars as pl

# So many times the usual is far from it.
FAR = 4
RETRACT = "take it back with `fraud batches retract {batch_id}`"

FEW_ROWS = 3  # so many may be alike, or greatly amended, by chance
REPEATED_SHARE = 0.5
# An amendment by more than this share of the amount is a large one. Tips are well below it.
LARGE_CHANGE = 0.5
MOST_LARGE_CHANGES = 0.1  # of a file's rows, until files show that more is usual
MOST_CHANGES, ENOUGH_CHANGES = 0.5, 20

SPARE_FRAUDS = 20  # a day may have so many more than its usual rate allows
MOST_FRAUDS, ENOUGH_FRAUDS = 0.5, 10
SPARE_REVERSALS = 10


def repeated_file(alike: pl.Series, new_rows: int, file_name: str, batch_id: int) -> str | None:
    """Of the `new_rows` on days already stored, `alike` counts each kind that a stored file has."""
    repeats = alike.sum()
    if len(alike) <= FEW_ROWS or repeats < REPEATED_SHARE * new_rows:
        return None
    return (
        f"{repeats:,} of its rows are those of {file_name} under other ids, and would be counted "
        f"twice. If that file is the wrong one, {RETRACT.format(batch_id=batch_id)}."
    )


def is_large(before: pl.Expr, after: pl.Expr) -> pl.Expr:
    return (after - before).abs() > LARGE_CHANGE * before


def unusual_amendments(
    days: pl.DataFrame, rows: int, usual: Sequence[tuple[float, float]]
) -> str | None:
    """`days` has each stored day's `rows` that came again, those `amended` and those `large`.

    `usual` has the shares of rows that recent files amended: at all, and by much.
    """
    amended, large = int(days["amended"].sum()), int(days["large"].sum())
    # One wrong day may hide in an export of many.
    worst = days.filter(pl.col("large") > MOST_CHANGES * pl.col("rows"))["large"].sum()
    share, large_share = (max(shares) for shares in zip((0.0, 0.0), *usual, strict=True))
    if large > max(FEW_ROWS, rows * MOST_LARGE_CHANGES, rows * large_share * 2):
        changes = f"{large:,} of its {rows:,} rows change a stored amount by more than half"
    elif worst > max(ENOUGH_CHANGES, rows * large_share * 2):
        changes = f"It changes most stored amounts of a day by more than half, {worst:,} of them"
    elif amended > max(ENOUGH_CHANGES, rows * MOST_CHANGES, rows * share * 2):
        changes = f"{amended:,} of its {rows:,} rows change a stored amount"
    else:
        return None
    return (
        f"{changes}, far more than usual. If the earlier file is the wrong one, find it with "
        f"`fraud batches list` and {RETRACT.format(batch_id='ID')}."
    )


def unusual_fraud_rate(days: pl.DataFrame, usual_rate: float | None) -> str | None:
    """`days` has business_day, transactions, and the frauds that a label file adds to each."""
    frauds, size = pl.col("frauds"), pl.col("transactions")
    is_far = (frauds >= ENOUGH_FRAUDS) & (frauds > size * max(MOST_FRAUDS, FAR * (usual_rate or 0)))
    if usual_rate:
        is_far |= frauds > FAR * usual_rate * size + SPARE_FRAUDS
    # Over all its days together, a smaller excess is beyond chance. A day is among them only
    # because it has a fraud, so its first one says nothing about the rate.
    together = days.select((frauds - 1).sum(), size.sum())
    far = days.filter(is_far)
    if far.is_empty() and together.filter(is_far).height:
        far = days
    if far.is_empty():
        return None
    first, last = far["business_day"].min(), far["business_day"].max()
    when = f"{first!s}" if first == last else f"{first!s} to {last!s}"
    count, share = far.select(frauds.sum(), share=frauds.sum() / size.sum()).row(0)
    usual = f", where {usual_rate:.2%} is usual" if usual_rate else ""
    return (
        f"It calls {count:,} transactions of {when} fraud, which is {share:.1%} of them{usual}. "
        "Check that it lists only frauds."
    )


def unusual_reversals(reversals: int, new_frauds: int, usual: Sequence[int]) -> str | None:
    """`usual` has the reversals of recent files."""
    if reversals <= SPARE_REVERSALS + max(new_frauds, FAR * fmean(usual or [0])):
        return None
    return (
        f"It calls {reversals:,} reported frauds genuine, where {median(usual or [0]):,.0f} in a "
        "file is usual. Check its column for fraud, and labels.fraud_values."
    )
