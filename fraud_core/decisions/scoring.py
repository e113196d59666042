"""Features become probabilities, which `Policy.raised` turns into alerts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.decisions import costs
from fraud_core.decisions.policy import Policy
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.bundle import Bundle
from fraud_core.models.recipe import Recipe
from fraud_core.settings.money import Costs
from fraud_core.timeline.versions import IS_CANCELLED, REFUNDED

NO_MODEL = "none"  # the model_id of nights before the first model, on which rules decide alone


@dataclass(frozen=True)
class Model:
    """A trained model, with all that it takes to score."""

    recipe: Recipe
    bundle: Bundle
    tuned_threshold: float
    costs: Costs  # those that it was trained under
    spec: FeatureSpec


def net_loss(rows: pl.DataFrame, prices: Costs) -> Floats:
    """What a review can still save: the loss, less what was refunded or reversed by its night."""
    left, is_live = rows["amount"] - rows[REFUNDED], rows["approved"] & ~rows[IS_CANCELLED]
    return costs.loss(left.to_numpy(), is_live.to_numpy(), prices)


def decide(
    rows: pl.DataFrame, features: pl.DataFrame, model: Model | None, policy: Policy
) -> pl.DataFrame:
    """`rows`, with their loss, probability and expected_saving, and nothing in override yet."""
    amount, approved = rows["amount"].to_numpy(), rows["approved"].to_numpy()
    loss = net_loss(rows, policy.costs)
    probability: Floats = np.zeros(len(rows))
    if model:
        # A calibrator may use the loss, which must then mean what it did in training.
        probability = model.bundle.probability(features, costs.loss(amount, approved, model.costs))
    return rows.with_columns(
        loss=loss,
        probability=probability,
        expected_saving=costs.expected_saving(probability, loss, policy.costs),
        tuned_threshold=pl.lit(model.tuned_threshold if model else 1, pl.Float64),
        override=pl.lit(None, pl.String),
    )
