"""The encoded rows that pass from step to step of a fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fraud_core.arrays import Flags, Floats
from fraud_core.errors import CannotTrain

Matrix = NDArray[np.float32]
Positions = NDArray[np.intp]


class CannotFit(CannotTrain):
    """This recipe cannot learn from these rows, though another might."""


@dataclass(frozen=True)
class Rows:
    x: Matrix
    is_fraud: Flags
    weight: Floats

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: Positions | Flags | slice) -> "Rows":
        return Rows(self.x[chosen], self.is_fraud[chosen], self.weight[chosen])

    @property
    def frauds(self) -> int:
        return int(self.is_fraud.sum())

    @property
    def log_odds(self) -> float:
        return float(np.log(self.weight[self.is_fraud].sum() / self.weight[~self.is_fraud].sum()))

    def sample(self, frauds: int, genuine: int, rng: np.random.Generator) -> Positions:
        """The positions of at most so many rows of each class, drawn uniformly."""
        drawn = [
            rng.permutation(np.flatnonzero(members))[:count]
            for members, count in ((self.is_fraud, frauds), (~self.is_fraud, genuine))
        ]
        return np.sort(np.concatenate(drawn))

    def columns(self, chosen: Flags) -> "Rows":
        return Rows(np.ascontiguousarray(self.x[:, chosen]), self.is_fraud, self.weight)

    def at_most(self, count: int, rng: np.random.Generator, replace: bool = False) -> "Rows":
        """A draw that gives the rarer class up to half the places, weighted back to each class."""
        classes = sorted((np.flatnonzero(self.is_fraud), np.flatnonzero(~self.is_fraud)), key=len)
        weight = np.zeros(len(self))
        for members, classes_left in zip(classes, (2, 1), strict=True):
            places = min(len(members), count // classes_left)
            times = np.bincount(rng.choice(members, places, replace), minlength=len(self))
            weight += self.weight * times * len(members) / places
            count -= places
        drawn = weight > 0
        return Rows(self.x[drawn], self.is_fraud[drawn], weight[drawn])


def require_both_classes(is_fraud: Flags, least: int, purpose: str) -> None:
    for kind, count in (("frauds", is_fraud.sum()), ("genuine rows", (~is_fraud).sum())):
        if count < least:
            raise CannotFit(
                f"Too few {kind}: {purpose} needs at least {least} and has {count}. "
                "Load more labelled history."
            )


def sigmoid(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def log_tails(values: Floats, straight_within: float) -> Floats:
    """Nearly unchanged close to 0; further out, growing like a logarithm."""
    return straight_within * np.arcsinh(values / straight_within)


def logit(share: Floats, margin: float) -> Floats:
    """Log-odds that stay finite at 0 and 1, as votes and leaf shares often are."""
    share = np.clip(np.asarray(share, np.float64), 0, 1)
    return np.log((share + margin) / (1 - share + margin))
