"""The one decision policy, which nights, backtests and model selection all follow.

It has two steps. The rule says which transactions become alerts. Capacity says which of a day's
alerts are reviewed: each gets a place, from 1, and reviewers reach the first `daily_capacity`.
"""

from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from fraud_core.arrays import Flags, Floats
from fraud_core.decisions.costs import expected_saving
from fraud_core.settings import Settings
from fraud_core.settings.money import Costs, Decision, Rule

# An alert is in hindsight if its model had learned from its day. Those come last, so that no
# label has a say in which alerts count as caught.
QUEUE_ORDER = (pl.col("in_hindsight"), -pl.col("expected_saving"), pl.col("transaction_id"))


class Policy(BaseModel, frozen=True):
    costs: Costs
    decision: Decision = Decision()
    daily_capacity: int | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        capacity = settings.review.daily_capacity
        return cls(costs=settings.costs, decision=settings.decision, daily_capacity=capacity)

    def under(self, rule: Rule) -> Self:
        return self.model_copy(update={"decision": self.decision.model_copy(update={"rule": rule})})

    def threshold(self, tuned_threshold: float) -> float | None:
        """The probability from which the rule alerts. None where that depends on the loss."""
        match self.decision.rule:
            case "bayes_minimum_risk":
                return None
            case "fixed_threshold":
                return self.decision.threshold
            case "tuned_threshold":
                return tuned_threshold

    def alerts(self, probability: Floats, loss: Floats, tuned_threshold: float = 1.0) -> Flags:
        """Which transactions the rule alerts on, whatever the capacity."""
        threshold = self.threshold(tuned_threshold)
        if threshold is None:
            return (expected_saving(probability, loss, self.costs) >= 0) & (loss > 0)
        return (probability >= threshold) & (loss > 0)

    def share_reviewed(self, alerts: pl.DataFrame) -> Floats:
        """How much of each alert is within its day's capacity, from 0 to 1.

        `alerts` has `business_day`, `weight` and the columns of `QUEUE_ORDER`. A sampled row of
        weight 4 stands for four alerts and takes four places: with one left, its share is 1/4.
        """
        if self.daily_capacity is None:
            return np.ones(len(alerts))
        weight = pl.col("weight")
        ahead = (weight.cum_sum() - weight).over("business_day", order_by=QUEUE_ORDER)
        share = ((self.daily_capacity - ahead) / weight).clip(0, 1)
        return alerts.select(share).to_series().to_numpy()


def places(alerts: pl.DataFrame, erased: int = 0) -> pl.Series:
    """The place of each of one day's alerts, from 1.

    `alerts` has the columns of `QUEUE_ORDER`, and `kept_place`: the place of an alert that is
    claimed or reviewed, and null for the others. Of the places left, the first go to the day's
    `erased` alerts, whose rows are gone, and the rest to the others in order.
    """
    kept = alerts["kept_place"].cast(pl.Int64)
    free = np.setdiff1d(np.arange(1, len(alerts) + erased + 1), kept.drop_nulls())[erased:]
    movable = alerts.with_row_index("position").filter(kept.is_null()).sort(QUEUE_ORDER)
    return kept.clone().scatter(movable["position"], free[: len(movable)]).alias("place")


def within_capacity(place: pl.Series, daily_capacity: int | None) -> pl.Series:
    return place.is_not_null() if daily_capacity is None else place <= daily_capacity
