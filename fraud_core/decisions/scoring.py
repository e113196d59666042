"""Features become probabilities, and probabilities decisions."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fraud_core.decisions import costs
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.bundle import Bundle
from fraud_core.settings import Settings
from fraud_core.settings.money import Costs


@dataclass(frozen=True)
class Model:
    """What it takes to score with one."""

    name: str
    bundle: Bundle
    tuned_threshold: float
    costs: Costs  # those that it was trained under
    spec: FeatureSpec

    @classmethod
    def load(cls, stored: Any) -> "Model":
        """From its row of `fraud.models`."""
        bundle = Bundle.from_bytes(bytes(stored.bundle))
        trained_under, spec = Costs(**stored.facts["costs"]), FeatureSpec(**stored.feature_spec)
        return cls(stored.name, bundle, stored.tuned_threshold, trained_under, spec)


def decide(
    rows: pl.DataFrame,
    features: pl.DataFrame,
    model: Model,
    settings: Settings,
) -> pl.DataFrame:
    """`rows`, with their loss, probability, expected_saving and whether each is an alert."""
    amount, approved = rows["amount"].to_numpy(), rows["approved"].to_numpy()
    loss = costs.loss(amount, approved, settings.costs)
    # A calibrator may use the loss, which must then mean what it did in training.
    probability = model.bundle.probability(features, costs.loss(amount, approved, model.costs))
    return rows.with_columns(
        loss=loss,
        probability=probability,
        expected_saving=costs.expected_saving(probability, loss, settings.costs),
        is_alert=costs.decide(
            probability, loss, settings.costs, settings.decision, model.tuned_threshold
        ),
    )


def within_capacity(alerted: str, merit: str, capacity: int | None) -> pl.Expr:
    """The alerts that a day's reviewers reach, best first. For replays, where nobody claims any."""
    if capacity is None:
        return pl.col(alerted)
    place = pl.when(alerted).then(merit).rank("ordinal", descending=True)
    return (place.over("business_day") <= capacity).fill_null(False)
