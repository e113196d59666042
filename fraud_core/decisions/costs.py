"""Money: what a fraud loses, and what an alert saves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fraud_core.arrays import Flags, Floats
from fraud_core.settings.money import Costs


def alertable(amount: Floats, approved: Flags) -> Flags:
    """Refunds and declines lose nothing, so they are never alerted."""
    return (amount >= 0) & approved


def loss(amount: Floats, approved: Flags, costs: Costs) -> Floats:
    """What each transaction costs if it is a fraud that nobody stops."""
    return np.where(alertable(amount, approved), amount + costs.fraud_fee, 0.0)


def expected_saving(probability: Floats | Flags, loss: Floats, costs: Costs) -> Floats:
    """What an alert saves on average. Given the truth as the probability, what it did save."""
    return probability * loss * costs.recovery_rate - costs.review


@dataclass(frozen=True)
class Savings:
    """A period's money, by the labels, if every alert is acted on."""

    saved: float
    cost_of_no_alerts: float
    cost_of_all_alerts: float

    @property
    def ratio(self) -> float | None:
        plain = min(self.cost_of_no_alerts, self.cost_of_all_alerts)
        return 1 - (self.cost_of_no_alerts - self.saved) / plain if plain > 0 else None


@dataclass(frozen=True)
class Payers:
    """One row of each case pays for its review. These say which, where cases have several."""

    of_alerts: Flags
    of_all: Flags  # if every row that could lose money were alerted

    @classmethod
    def among(cls, case: ArrayLike, is_alerted: Flags, loss: Floats) -> Self:
        return cls(first_of_case(case, is_alerted), first_of_case(case, loss > 0))


def first_of_case(case: ArrayLike, is_member: Flags) -> Flags:
    members = np.flatnonzero(is_member)
    is_first = np.zeros(len(is_member), bool)
    is_first[members[np.unique(np.asarray(case)[members], return_index=True)[1]]] = True
    return is_first


def saved_by_row(is_fraud: Flags, loss: Floats, costs: Costs, pays: Flags | bool = True) -> Floats:
    """What each row saves if it is reviewed."""
    return is_fraud * loss * costs.recovery_rate - pays * costs.review


def savings(
    reviewed: Flags | Floats,
    is_fraud: Flags,
    loss: Floats,
    costs: Costs,
    weight: Floats | None = None,
    payers: Payers | None = None,
) -> Savings:
    """A sampled row stands for `weight` transactions, of which a share may be `reviewed`."""
    weight = np.ones(len(loss)) if weight is None else weight
    gain = weight * saved_by_row(is_fraud, loss, costs, payers.of_alerts if payers else True)
    of_all = weight * saved_by_row(is_fraud, loss, costs, payers.of_all if payers else True)
    no_alerts = float((weight * loss)[is_fraud].sum())
    return Savings(float(gain @ reviewed), no_alerts, no_alerts - float(of_all[loss > 0].sum()))
