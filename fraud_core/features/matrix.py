"""The one way from rows to features, for training, scoring and backtests alike."""

from datetime import date

import numpy as np
import polars as pl

from fraud_core.features import window
from fraud_core.features.aggregate import SERIES
from fraud_core.features.catalogue import catalogue
from fraud_core.features.functions import FUNCTIONS
from fraud_core.features.peers import Array, Night
from fraud_core.features.spec import FeatureSpec
from fraud_core.timeline.knowledge import Known

LARGEST = 1e30  # well inside Float32, so that no value becomes infinite


def build(
    rows: pl.DataFrame,
    history: pl.DataFrame,
    known: Known,
    spec: FeatureSpec,
    day: date,
    night: date,
    days_behind: int = 0,
) -> pl.DataFrame:
    """The features of rows of one `day`, as `night` knew them.

    `history` is in the form of `window.compact` and includes the rows themselves. It may hold
    anything else too: what the night could not know is left out here.
    """
    own = window.compact(rows, spec)
    seen = window.visible(history if spec.keys else own, spec, known, day, night, days_behind)
    if (SERIES,) in spec.keys:
        numbers = seen.select("row_id", SERIES)
        own = own.join(numbers, on="row_id", how="left", maintain_order="left")
    # The window is in time order, so the frauds from before it come first.
    remembered = int((seen[".age"] >= spec.lookback_days).sum())
    frauds = seen.filter(pl.col(".fraud") | pl.col(".found"))
    return _evaluate(Night(spec, rows, own, seen[remembered:], frauds, days_behind))


def _evaluate(night: Night) -> pl.DataFrame:
    features = catalogue(night.spec)
    columns = {}
    for key in [(), *night.spec.keys]:
        peers = night.peers(key) if key else None
        has_key = peers.own_keys.is_not_null().to_numpy() if peers else np.True_
        for feature in (each for each in features if each.aggregate.key == key):
            compute = FUNCTIONS[feature.aggregate.function].compute
            # Nought over nought is no number, and says that there was nothing to compare with.
            with np.errstate(divide="ignore", invalid="ignore"):
                columns[feature.name] = _stored(compute(peers or night, feature.aggregate), has_key)
    return pl.DataFrame({feature.name: columns[feature.name] for feature in features})


def _stored(values: pl.Series | Array, has_key: Array | np.bool_) -> pl.Series:
    if isinstance(values, pl.Series):
        if values.dtype == pl.String:
            return values
        values = values.to_numpy()
    numbers = np.where(has_key, np.clip(values.astype(float), -LARGEST, LARGEST), np.nan)
    return pl.Series(numbers.astype(np.float32), nan_to_null=True)
