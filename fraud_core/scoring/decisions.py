"""Features become probabilities, and probabilities decisions."""

import polars as pl

from fraud_core import costs
from fraud_core.models.bundle import Bundle
from fraud_core.settings import Settings


def decide(
    rows: pl.DataFrame,
    features: pl.DataFrame,
    bundle: Bundle,
    settings: Settings,
    tuned_threshold: float,
) -> pl.DataFrame:
    """`rows`, with their loss, probability, expected_saving and whether each is an alert."""
    loss = costs.loss(rows["amount"].to_numpy(), rows["approved"].to_numpy(), settings.costs)
    probability = bundle.probability(features, loss).astype(float)
    return rows.with_columns(
        loss=loss,
        probability=probability,
        expected_saving=costs.expected_saving(probability, loss, settings.costs),
        is_alert=costs.decide(
            probability, loss, settings.costs, settings.decision, tuned_threshold
        ),
    )


def within_capacity(alerted: str, merit: str, capacity: int | None) -> pl.Expr:
    """The alerts that a day's reviewers reach, best first. For replays, where nobody claims any."""
    if capacity is None:
        return pl.col(alerted)
    place = pl.when(alerted).then(merit).rank("ordinal", descending=True)
    return (place.over("business_day") <= capacity).fill_null(False)
