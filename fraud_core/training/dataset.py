"""What a retraining learns from: a weighted sample of mature rows, and forward folds over it."""

from dataclasses import dataclass
from datetime import date, datetime

import polars as pl

from fraud_core.arrays import Flags
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.provenance import Provenance
from fraud_core.models.rows import Positions


@dataclass(frozen=True)
class Fold:
    train: Positions
    train_is_fraud: Flags  # as known when the fold starts, which may differ from the final label
    validate: Positions


@dataclass(frozen=True)
class TrainingSet:
    """`features` and `rows` are aligned, oldest first, and no two folds validate the same row.

    `features` has Float32 and String columns, with nulls. `rows` has `transaction_id`,
    `occurred_at`, `business_day`, `is_fraud`, `loss`, `weight` (how many transactions the row
    stands for) and `card` (an integer; each row has its own where there are no cards).
    """

    features: pl.DataFrame
    rows: pl.DataFrame
    folds: tuple[Fold, ...]
    as_of: date
    spec: FeatureSpec  # stored with the model, so that scoring computes the same features
    provenance: Provenance

    def rows_through(self, instant: datetime) -> int:
        return int((self.rows["occurred_at"] <= instant).sum())
