"""Forward folds: each validates a stretch of time, having learned only what was known at its start.

With three folds, the stretches begin at the instants of the frauds 40%, 60% and 80% of the way
through. Between a fold's training rows and its stretch lies a gap, in which labels mature.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl

from fraud_core.errors import CannotTrain
from fraud_core.timeline.knowledge import Labels
from fraud_core.training.dataset import Fold
from fraud_core.training.forward_validation import MIN_OF_EACH_CLASS

VALIDATED_SHARE = 0.6
FRAUDS_A_FOLD = 15
# A fit on less than this share of the frauds says little about the final one.
MIN_TRAINING_SHARE = 0.15


def forward_folds(
    rows: pl.DataFrame, labels: Labels, maturity_days: int, wanted: int
) -> tuple[tuple[Fold, ...], int]:
    """The folds, and their gap in days. Short history gets fewer folds, then a shorter gap."""
    frauds = rows.filter("is_fraud")["occurred_at"]
    count = min(wanted, max(1, int(len(frauds) * VALIDATED_SHARE) // FRAUDS_A_FOLD))
    shares = np.linspace(1 - VALIDATED_SHARE, 1, max(count, 2) + 1)[-count - 1 : -1]
    starts = rows["occurred_at"].search_sorted(frauds[(shares * len(frauds)).astype(int)], "left")
    edges = [*starts.unique().sort(), len(rows)]
    needed = max(MIN_OF_EACH_CLASS, MIN_TRAINING_SHARE * len(frauds))

    for gap in range(maturity_days, -1, -1):
        folds = []
        for start, end in zip(edges[-2::-1], edges[:0:-1], strict=True):
            # A shortened gap lets the fold see labels as if they had matured that much sooner.
            night = rows["business_day"][start] + timedelta(maturity_days - gap)
            fold = _fold(rows, labels, maturity_days, night, start, end)
            if fold.train_is_fraud.sum() < needed:
                break
            folds.append(fold)
        if folds:
            return tuple(reversed(folds)), gap

    raise CannotTrain(
        f"The {len(frauds)} mature frauds can't be split into earlier ones to learn from and later "
        "ones to validate on. Load more history with `fraud ingest --history`."
    )


def _fold(
    rows: pl.DataFrame,
    labels: Labels,
    maturity_days: int,
    night: date,
    start: int,
    end: int,
) -> Fold:
    known = labels.known(night)
    train = (
        rows[:start]
        .with_row_index(".position")
        .filter(known.is_settled(maturity_days), pl.col("first_night") <= night)
        .select(pl.col(".position").cast(pl.Int64), known.is_fraud())
    )
    return Fold(train[:, 0].to_numpy(), train[:, 1].to_numpy(), np.arange(start, end))
