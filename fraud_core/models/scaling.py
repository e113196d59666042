"""One scale and no gaps, for the models and samplers that measure distances or take gradients."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from fraud_core.arrays import Flags
from fraud_core.models.rows import Matrix, Positions, Rows, log_tails

SAMPLE_ROWS = 10_000
STRAIGHT_WITHIN = 3.0  # spreads from the centre
FURTHEST = 1e3


class Scaler(BaseModel):
    """0 is each column's usual value. A gap becomes 0 too, and shows in an added column."""

    centre: list[float]
    spread: list[float]  # 0 for a column that never varied: nothing was learned, so it stays 0
    gappy: list[int]
    usually_missing: list[bool]  # for each of `gappy`
    tame_tails: bool

    @classmethod
    def learn(cls, rows: Rows, is_categorical: Flags, tame_tails: bool) -> Self:
        # Evenly spaced by weight, so the sample looks like the traffic and not like the rows.
        total = np.cumsum(rows.weight)
        steps = np.linspace(0, total[-1], min(len(rows), SAMPLE_ROWS), endpoint=False)
        sample = rows.x[np.searchsorted(total, steps, side="right")]
        if tame_tails:
            measured = [_robust(*columns) for columns in zip(rows.x.T, sample.T, strict=True)]
        else:
            measured = [_standard(column) for column in rows.x.T]
        centre, spread = np.array(measured).T
        gaps = np.isnan(rows.x)
        gappy = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))
        return cls(
            centre=centre.tolist(),
            spread=np.where(spread > 1e-20, np.where(is_categorical, 1, spread), 0).tolist(),
            gappy=gappy.tolist(),
            usually_missing=(np.isnan(sample[:, gappy]).mean(axis=0) > 0.5).tolist(),
            tame_tails=tame_tails,
        )

    @property
    def sources(self) -> Positions:
        return np.array([*range(len(self.centre)), *self.gappy])

    def scale(self, x: Matrix) -> Matrix:
        gaps = np.isnan(x)
        spread = np.array([spread or np.inf for spread in self.spread], np.float32)
        with np.errstate(over="ignore"):
            z = (x - np.array(self.centre, np.float32)) / spread
        z[gaps] = 0
        values = np.clip(
            log_tails(z, STRAIGHT_WITHIN) if self.tame_tails else z, -FURTHEST, FURTHEST
        )
        unusual = gaps[:, self.gappy] != np.array(self.usually_missing, bool)
        return np.hstack([values, unusual], dtype=np.float32)

    def unscale(self, z: Matrix) -> Matrix:
        """The values that `scale` was given, with the centre in each gap."""
        values = z[:, : len(self.centre)].astype(np.float64)
        if self.tame_tails:
            values = STRAIGHT_WITHIN * np.sinh(values / STRAIGHT_WITHIN)
        return (values * self.spread + self.centre).astype(np.float32)


def _known(column: Matrix) -> np.ndarray:
    return column[~np.isnan(column)].astype(np.float64)


def _standard(column: Matrix) -> tuple[float, float]:
    values = _known(column)
    return (values.mean(), values.std()) if len(values) else (0, 0)


def _robust(column: Matrix, sample: Matrix) -> tuple[float, float]:
    values = _known(sample) if not np.isnan(sample).all() else _known(column)
    if not len(values):
        return 0, 0
    low, centre, high = np.quantile(values, [0.16, 0.5, 0.84])
    if high > low:
        return centre, (high - low) / 2
    # A column that is nearly always one value is measured by its other values.
    away = np.abs(_known(column) - centre)
    return centre, np.median(away[away > 0]) if away.any() else 0
