"""An alert's main causes, as sentences with the actual values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.features.catalogue import Feature, catalogue
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.bundle import Bundle

MOST_REASONS = 3
# A cause this much weaker than the strongest is noise.
MIN_SHARE_OF_STRONGEST = 0.1
Row = dict[str, Any]
SCHEMA = pl.Schema({"reasons": pl.String(), "reason_sizes": pl.List(pl.Float32)})


def explain(
    alerts: pl.DataFrame, features: pl.DataFrame, bundle: Bundle, spec: FeatureSpec
) -> pl.DataFrame:
    """Each alert's reasons and reason_sizes."""
    if alerts.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    speaker = Speaker(spec, bundle.columns)
    rows = alerts.iter_rows(named=True), features.iter_rows(named=True)
    each = zip(*rows, bundle.attributions(features), strict=True)
    return pl.DataFrame([speaker.reasons(*alert) for alert in each], SCHEMA, orient="row")


def unexplained(why: str) -> list[pl.Expr]:
    """The same columns, for alerts that no model can speak for."""
    return [
        pl.lit(why).alias("reasons"),
        pl.lit(None, SCHEMA["reason_sizes"]).alias("reason_sizes"),
    ]


class Speaker:
    """One sentence a topic: three windows of the same fraud count tell a reviewer one thing."""

    def __init__(self, spec: FeatureSpec, columns: list[str]) -> None:
        by_name = {feature.name: feature for feature in catalogue(spec)}
        self._lag, self._links = spec.label_lag, spec.links
        self._features = [by_name[name] for name in columns]
        _, self._topic = np.unique(list(map(self._topic_of, self._features)), return_inverse=True)
        # A link's frauds are best said by their number, whichever measure of them the model used.
        self._counts = {
            feature.aggregate.key: feature
            for feature in by_name.values()
            if feature.aggregate.function == "remembered_frauds"
            and feature.aggregate.key in self._links
        }

    def reasons(self, row: Row, values: Row, pushes: Floats) -> tuple[str, list[float]]:
        """The sentences, and each one's share of all that raised the score."""
        said: dict[str, float] = {}
        for sentence, share in self._sentences(row, values, pushes):
            said[sentence] = round(said.get(sentence, 0) + share, 2)
            if len(said) == MOST_REASONS:
                break
        text = "; ".join(said) or (
            f"nothing stands out, but amount {row['amount']:,.2f} is worth a review "
            f"at a risk of {row['probability']:.2%}"
        )
        return text, list(said.values())

    def _topic_of(self, feature: Feature) -> str:
        key = feature.aggregate.key
        return f"{'a link' if key in self._links else key}.{feature.topic or feature.name}"

    def _sentences(self, row: Row, values: Row, pushes: Floats) -> Iterator[tuple[str, float]]:
        """For each topic that raised the score, strongest first, its strongest feature's."""
        totals = np.bincount(self._topic, pushes)
        floor = max(totals.max() * MIN_SHARE_OF_STRONGEST, 0)
        for topic in np.argsort(-totals, kind="stable")[: (totals > floor).sum()]:
            members = np.flatnonzero((self._topic == topic) & (pushes > 0))
            for place in members[np.argsort(-pushes[members], kind="stable")]:
                if sentence := self._say(self._features[place], row, values):
                    yield sentence, float(totals[topic] / totals[totals > 0].sum())
                    break

    def _say(self, feature: Feature, row: Row, values: Row) -> str:
        key, window = feature.aggregate.key, feature.aggregate.window
        if feature.topic == "fraud" and key in self._counts and values[self._counts[key].name]:
            feature = self._counts[key]
        value, size = values[feature.name], abs(row["amount"])
        template = _template(feature, value, size)
        if isinstance(value, float):
            is_one = round(value) == 1
            template = template.replace("(s)", "" if is_one else "s")
            template = template.replace("(were)", "was" if is_one else "were")
        its_value = row.get(key[0]) if key else None
        return template.format(
            value=value,
            amount=f"{row['amount']:,.2f}",
            usual=f"{size / value:,.2f}" if isinstance(value, float) and value else "amount",
            it=key and f"{key[0]} {'(blank)' if its_value is None else its_value}",
            days=self._lag + window + int(values.get("labels.days_behind", 0)),
        )


def _template(feature: Feature, value: Any, size: float) -> str:
    if value is None:
        unknown = f"{feature.description} is unknown"
        return unknown if feature.if_missing is None else feature.if_missing
    if feature.includes_amount and _is_alone(value, size, feature.aggregate.window):
        return "amount is {amount}"
    special = {0: feature.if_zero, 1: feature.if_one}.get(value)
    return feature.sentence if special is None else special


def _is_alone(value: float, size: float, window: int) -> bool:
    """Whether a sum, or a sum by the day over the days that have data, is just this amount."""
    days = round(size / value) if value else 0
    return 1 <= days <= max(window, 1) and bool(np.isclose(value * days, size, rtol=1e-6))
