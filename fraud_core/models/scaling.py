"""One scale and no gaps, for the models and samplers that measure distances or take gradients."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from fraud_core.costs import Flags
from fraud_core.models.rows import Matrix, Positions, Rows

SAMPLE_ROWS = 20_000
STRAIGHT_WITHIN = 3.0  # spreads from the centre; further out a tamed value grows like a logarithm
FURTHEST = 1e3


class Scaler(BaseModel):
    """A gap becomes the centre, 0, and raises a flag in an added column."""

    centre: list[float]
    spread: list[float]
    gappy: list[int]
    tame_tails: bool

    @classmethod
    def learn(cls, rows: Rows, is_categorical: Flags, tame_tails: bool) -> Self:
        gaps = np.isnan(rows.x)
        if tame_tails:
            # Evenly spaced by weight, so the sample looks like the traffic and not like the rows.
            total = np.cumsum(rows.weight)
            steps = np.linspace(0, total[-1], min(len(rows), SAMPLE_ROWS), endpoint=False)
            x = rows.x[np.searchsorted(total, steps, side="right")]
        else:
            x = rows.x
        centre, spread = np.array([_centre_and_spread(column, tame_tails) for column in x.T]).T
        spread[is_categorical] = 1
        return cls(
            centre=centre.tolist(),
            spread=spread.tolist(),
            gappy=np.flatnonzero(gaps.any(axis=0)).tolist(),
            tame_tails=tame_tails,
        )

    @property
    def sources(self) -> Positions:
        return np.array([*range(len(self.centre)), *self.gappy])

    def scale(self, x: Matrix) -> Matrix:
        gaps = np.isnan(x)
        with np.errstate(over="ignore"):
            z = (x - np.float32(self.centre)) / np.float32(self.spread)
        z[gaps] = 0
        if self.tame_tails:
            z = STRAIGHT_WITHIN * np.arcsinh(z / STRAIGHT_WITHIN)
        return np.hstack([np.clip(z, -FURTHEST, FURTHEST), gaps[:, self.gappy]], dtype=np.float32)

    def unscale(self, z: Matrix) -> Matrix:
        """The values that `scale` was given, with the centre in each gap."""
        values = z[:, : len(self.centre)].astype(np.float64)
        if self.tame_tails:
            values = STRAIGHT_WITHIN * np.sinh(values / STRAIGHT_WITHIN)
        return (values * self.spread + self.centre).astype(np.float32)


def _centre_and_spread(column: Matrix, robust: bool) -> tuple[float, float]:
    values = column[~np.isnan(column)].astype(np.float64)
    if not len(values):
        return 0.0, 1.0
    if robust:
        low, centre, high = np.quantile(values, [0.16, 0.5, 0.84])
        away = np.abs(values - centre)[values != centre]
        # A column that is nearly always one value is measured by its other values.
        spread = (high - low) / 2 or (np.median(away) if len(away) else 0.0)
    else:
        centre, spread = values.mean(), values.std()
    return float(centre), float(spread) if spread > 1e-20 else 1.0
