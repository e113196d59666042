"""The one decision policy, which nights, backtests and model selection all follow.

It has two steps. The rule says which transactions become alerts. Capacity says which of a day's
cases are reviewed: each gets a place, from 1, and reviewers reach the first `daily_capacity`.

A case is the alerts that one review covers: a card's alerts of one day under `per = "card"`, and
otherwise a single alert.
"""

from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from fraud_core.arrays import Flags, Floats
from fraud_core.decisions.costs import expected_saving
from fraud_core.settings import Settings
from fraud_core.settings.money import Costs, Decision, Rule

# What may stand in a row's `override`, beside `rule:NAME`. Any but ALLOW raises an alert.
BLOCK, ALLOW = "block", "allow"
OVERRIDE = pl.col("override")
IS_FORCED = (OVERRIDE != ALLOW).fill_null(False)

# A case is in hindsight if its model had learned from its day. Those come last, so that no
# label has a say in which alerts count as caught.
QUEUE_ORDER = (
    pl.col("in_hindsight"),
    ~pl.col("goes_first"),
    -pl.col("expected_saving"),
    pl.col("transaction_id"),
)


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

    def cases(self, rows: pl.DataFrame) -> pl.Series:
        """For each row, a number that it shares with those that the same review would cover."""
        own = pl.col("case")
        numbered = rows.with_columns(case=pl.int_range(pl.len()))
        if self.costs.per == "alert":
            return numbered["case"]
        of_card = own.first().over("business_day", "card_id")
        shared = pl.when(pl.col("card_id").is_null()).then(own).otherwise(of_card)
        return numbered.select(shared).to_series()

    def alerts(self, probability: Floats, loss: Floats, tuned_threshold: float = 1.0) -> Flags:
        """Which transactions the rule alerts on, each taken alone."""
        threshold = self.threshold(tuned_threshold)
        if threshold is None:
            return (expected_saving(probability, loss, self.costs) >= 0) & (loss > 0)
        return (probability >= threshold) & (loss > 0)

    def raised(self, rows: pl.DataFrame) -> pl.Series:
        """Which rows of whole days are alerts, whatever the capacity.

        `rows` has business_day, card_id, transaction_id, probability, loss, tuned_threshold and
        override.
        """
        probability, loss = rows["probability"].to_numpy(), rows["loss"].to_numpy()
        thresholds: Any = rows["tuned_threshold"].to_numpy()
        chosen = self.alerts(probability, loss, thresholds)
        if self.costs.per == "card" and self.decision.rule == "bayes_minimum_risk":
            chosen[self._justifying(rows)] = True
        is_alert = (pl.Series(chosen) & OVERRIDE.is_null() | IS_FORCED) & (pl.col("loss") > 0)
        return rows.select(is_alert=is_alert).to_series()

    def _justifying(self, rows: pl.DataFrame) -> pl.Series:
        """The positions of the payments that justify a review of their card's day.

        The day is worth a review if its payments' expected recoveries add up to the cost of one.
        The largest of them, as many as it takes to get there, justify it. So does any payment that
        is at least half as likely to be fraud as the card's riskiest: if that one is fraud, this
        probably is too.
        """
        review, recovery, risk = self.costs.review, pl.col("recovery"), pl.col("probability")
        worth_it = (
            rows.select("transaction_id", "probability", "loss", "override", case=self.cases(rows))
            .with_row_index("position")
            .filter(OVERRIDE.ne_missing(ALLOW), pl.col("loss") > 0)
            .with_columns(recovery=risk * pl.col("loss") * self.costs.recovery_rate)
            .filter(recovery.sum().over("case") >= review)
            .sort(-recovery, "transaction_id")
        )
        is_needed = recovery.cum_sum().shift(fill_value=0) < review
        return worth_it.filter((is_needed | (risk >= risk.max() / 2)).over("case"))["position"]

    def share_reviewed(self, cases: pl.DataFrame) -> Floats:
        """How much of each case is within its day's capacity, from 0 to 1.

        `cases` has `business_day`, `weight` and the columns of `QUEUE_ORDER`. A sampled case of
        weight 4 stands for four cases and takes four places: with one left, its share is 1/4.
        """
        if self.daily_capacity is None:
            return np.ones(len(cases))
        weight = pl.col("weight")
        ahead = (weight.cum_sum() - weight).over("business_day", order_by=QUEUE_ORDER)
        share = ((self.daily_capacity - ahead) / weight).clip(0, 1)
        return cases.select(share).to_series().to_numpy()


def with_blocks(rows: pl.DataFrame, blocked_cards: list[str]) -> pl.DataFrame:
    """A block outranks whatever else stands in `override`."""
    is_blocked = pl.col("card_id").is_in(blocked_cards)
    return rows.with_columns(override=pl.when(is_blocked).then(pl.lit(BLOCK)).otherwise(OVERRIDE))


def into_cases(alerts: pl.DataFrame, review: float) -> pl.DataFrame:
    """A row for each `case`, from alerts that have the columns of `QUEUE_ORDER`.

    Of any other column, a case takes the least value.
    """
    # Each alert's own expected saving has paid for a review, and the case needs only one.
    saving = pl.col("expected_saving").sum() + (pl.len() - 1) * review
    return alerts.group_by("case", maintain_order=True).agg(
        saving, pl.col("goes_first").any(), pl.exclude("expected_saving", "goes_first").min()
    )


def places(cases: pl.DataFrame, erased: int = 0) -> pl.Series:
    """The place of each of one day's cases, from 1.

    `cases` has the columns of `QUEUE_ORDER`, and `kept_place`: the place of a case that is
    claimed or reviewed, and null for the others. Of the places left, the first go to the day's
    `erased` cases, whose rows are gone, and the rest to the others in order.
    """
    kept = cases["kept_place"].cast(pl.Int64)
    free = np.setdiff1d(np.arange(1, len(cases) + erased + 1), kept.drop_nulls())[erased:]
    movable = cases.with_row_index("position").filter(kept.is_null()).sort(QUEUE_ORDER)
    return kept.clone().scatter(movable["position"], free[: len(movable)]).alias("place")


def within_capacity(place: pl.Series, daily_capacity: int | None) -> pl.Series:
    return place.is_not_null() if daily_capacity is None else place <= daily_capacity
