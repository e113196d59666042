"""What things cost, and how a probability becomes an alert."""

from typing import Literal

from pydantic import Field

from fraud_core.settings.section import Section

Rule = Literal["bayes_minimum_risk", "fixed_threshold", "tuned_threshold"]
Per = Literal["alert", "card"]


class Costs(Section):
    review: float = Field(default=5.0, ge=0)
    recovery_rate: float = Field(default=1.0, gt=0, le=1)
    fraud_fee: float = Field(default=0.0, ge=0)
    # Models are known by a digest of their costs, which the default leaves as it was without it.
    per: Per = Field(default="alert", exclude_if=lambda per: per == "alert")


class Decision(Section):
    rule: Rule = "bayes_minimum_risk"
    threshold: float = Field(default=0.5, ge=0, le=1)
