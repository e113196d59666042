"""A fitted recipe: all that scoring needs, and none of the samplers that shaped it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.models.encoding import Encoder
from fraud_core.models.predictor import Predictor
from fraud_core.models.rows import Matrix
from fraud_core.models.scaling import Scaler

CHUNK_ROWS = 50_000


@dataclass(frozen=True)
class Member:
    encoder: Encoder
    scaler: Scaler | None
    scorer: Predictor
    shift: float  # from the odds of fraud that the model was shown back to the true ones

    def raw_score(self, features: pl.DataFrame) -> Floats:
        return self.scorer.margin(self._matrix(features)) + self.shift

    def attributions(self, features: pl.DataFrame) -> Floats:
        sources = self.encoder.sources
        if self.scaler:
            sources = sources[self.scaler.sources]
        return self.scorer.attributions(self._matrix(features), sources)

    def _matrix(self, features: pl.DataFrame) -> Matrix:
        x = self.encoder.encode(features)
        return self.scaler.scale(x) if self.scaler else x


@dataclass(frozen=True)
class Fitted:
    columns: list[str]
    members: tuple[Member, ...]  # one, unless the recipe is a blend
    probes: pl.DataFrame  # rows whose scores a reloaded model must reproduce

    def shifted(self, log_odds: float) -> "Fitted":
        members = tuple(replace(each, shift=each.shift + log_odds) for each in self.members)
        return replace(self, members=members)

    def without_unused(self) -> "Fitted":
        used = {name for member in self.members for name in member.encoder.columns}
        columns = [name for name in self.columns if name in used]
        return Fitted(columns, self.members, self.probes.select(columns))

    def raw_score(self, features: pl.DataFrame) -> Floats:
        """Log-odds at the true fraud rate, as nearly as the model gives them uncalibrated."""
        return _in_chunks(self._raw_score, features, np.empty(0))

    def attributions(self, features: pl.DataFrame) -> Floats:
        """Rows by `columns`: how far each feature pushes the raw score towards fraud."""
        return _in_chunks(self._attributions, features, np.empty((0, len(self.columns))))

    def _raw_score(self, features: pl.DataFrame) -> Floats:
        return np.mean([member.raw_score(features) for member in self.members], axis=0)

    def _attributions(self, features: pl.DataFrame) -> Floats:
        total = np.zeros((len(features), len(self.columns)))
        for member in self.members:
            used = [self.columns.index(name) for name in member.encoder.columns]
            total[:, used] += member.attributions(features)
        return total / len(self.members)


def _in_chunks(
    compute: Callable[[pl.DataFrame], Floats], features: pl.DataFrame, empty: Floats
) -> Floats:
    return np.concatenate([empty, *map(compute, features.iter_slices(CHUNK_ROWS))])
