"""What a retraining learns from: a weighted sample of mature rows, and forward folds over it."""

from dataclasses import dataclass, field
from datetime import date, datetime

import numpy as np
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
    width: int | None = None  # it has only the first so many features: later folds found the rest

    def only(self, kept: Flags) -> "Fold":
        """The same fold, once the rows that are not kept have been removed."""
        place, learns = np.cumsum(kept) - 1, kept[self.train]
        train, validate = place[self.train[learns]], place[self.validate[kept[self.validate]]]
        return Fold(train, self.train_is_fraud[learns], validate, self.width)


@dataclass(frozen=True)
class TrainingSet:
    """`features` and `rows` are aligned, oldest first, and no two folds validate the same row.

    `features` has Float32 and String columns, with nulls. `rows` has `transaction_id`,
    `occurred_at`, `business_day`, `is_fraud`, `loss`, `net_loss` (less refunds by its night),
    `by_verdict` (a fraud that no report bears out), `weight` (how many transactions the row stands
    for) and `card` (an integer; each row has its own where there are no cards).
    """

    features: pl.DataFrame
    rows: pl.DataFrame
    folds: tuple[Fold, ...]
    as_of: date
    spec: FeatureSpec  # stored with the model, so that scoring computes the same features
    provenance: Provenance
    # A champion with other features is compared on the last fold, described in its own way.
    champion_spec: FeatureSpec | None = None
    champion_features: pl.DataFrame = field(default_factory=pl.DataFrame)
    # The features and `loss` of some of the newest rows, which are too young to learn from.
    young: pl.DataFrame = field(default_factory=pl.DataFrame)

    def described_for(self, spec: FeatureSpec) -> tuple[int, pl.DataFrame]:
        """The position from which rows have these features, and the features."""
        if self.spec.includes(spec):
            return 0, self.features
        known = self.champion_features if spec == self.champion_spec else pl.DataFrame()
        return len(self.rows) - len(known), known

    def rows_through(self, instant: datetime) -> int:
        return int((self.rows["occurred_at"] <= instant).sum())
