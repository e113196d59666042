"""An alert's main causes, as sentences with the actual values."""

from typing import Any

import numpy as np
import polars as pl

from fraud_core.features.catalogue import Feature, catalogue
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.bundle import Bundle

MOST_REASONS = 3
# A cause this much weaker than the strongest is noise.
MIN_SHARE_OF_STRONGEST = 0.1


def explain(
    alerts: pl.DataFrame, features: pl.DataFrame, bundle: Bundle, spec: FeatureSpec
) -> pl.Series:
    if alerts.is_empty():
        return pl.Series("reasons", [], pl.String)
    by_name = {feature.name: feature for feature in catalogue(spec)}
    used = [by_name[name] for name in bundle.columns]
    attributions = bundle.attributions(features)
    strongest_first = np.argsort(-attributions, axis=1, kind="stable")
    reasons = []
    for row, values, pushes, order in zip(
        alerts.iter_rows(named=True),
        features.select(bundle.columns).iter_rows(),
        attributions,
        strongest_first,
        strict=True,
    ):
        floor = max(pushes[order[0]] * MIN_SHARE_OF_STRONGEST, 0)
        # One sentence a topic: three windows of the same fraud count tell a reviewer one thing.
        said: dict[str, str] = {}
        for position in order[pushes[order] > floor]:
            feature = used[position]
            topic = f"{feature.about}.{feature.topic}" if feature.topic else feature.name
            if topic not in said:
                said[topic] = _sentence(feature, values[position], row)
            if len(said) == MOST_REASONS:
                break
        reasons.append("; ".join(dict.fromkeys(said.values())) or _only_its_size(row))
    return pl.Series("reasons", reasons)


def _sentence(feature: Feature, value: Any, row: dict[str, Any]) -> str:
    if value is None:
        template = feature.if_missing or f"{feature.description} is unknown"
    else:
        template = (value == 0 and feature.if_zero) or feature.sentence
    if isinstance(value, float):
        template = template.replace("(s)", "" if round(value) == 1 else "s")
    key = row.get(feature.about or "")
    is_ratio = isinstance(value, float) and value != 0
    return template.format(
        value=value,
        amount=f"{row['amount']:,.2f}",
        usual=f"{abs(row['amount']) / value:,.2f}" if is_ratio else "amount",
        it=f"{feature.about} {'(blank)' if key is None else key}",
    )


def _only_its_size(row: dict[str, Any]) -> str:
    return (
        f"nothing stands out, but amount {row['amount']:,.2f} is worth a review "
        f"at a risk of {row['probability']:.2%}"
    )
