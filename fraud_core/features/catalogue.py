"""A model's features by name, each with its words."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Any

from fraud_core.features.aggregate import (
    CARD,
    MEMORY_DAYS,
    SERIES,
    Aggregate,
    key_in_words,
    key_name,
)
from fraud_core.features.functions import FUNCTIONS
from fraud_core.features.functions.definition import Steady, Wording
from fraud_core.features.spec import FeatureSpec


@dataclass(frozen=True, kw_only=True)
class Feature(Wording):
    aggregate: Aggregate
    steady: Steady

    @property
    def source(self) -> str | None:
        """The user's column, where the feature is that column as it is."""
        return self.name if self.aggregate.function in ("number", "category") else None


def catalogue(spec: FeatureSpec) -> list[Feature]:
    links = spec.links
    return [_feature(each, each.key in links, spec.label_lag) for each in spec.aggregates]


def describe(feature_spec: dict[str, Any]) -> dict[str, Feature]:
    return {f.name: f for f in catalogue(FeatureSpec.model_validate(feature_spec))}


def narrowed(spec: FeatureSpec, used: Collection[str]) -> FeatureSpec:
    """With only the features of these names, and those that reasons and drift draw on."""
    features = catalogue(spec)
    keys = {feature.aggregate.key for feature in features if feature.name in used}
    also = [Aggregate(function="amount"), Aggregate(function="days_behind")]
    also += [
        Aggregate(function="remembered_frauds", key=link, window=MEMORY_DAYS)
        for link in keys.intersection(spec.links)
    ]
    return spec.with_only(f.aggregate for f in features if f.name in used or f.aggregate in also)


@cache
def _feature(aggregate: Aggregate, is_link: bool, label_lag: int) -> Feature:
    function, key = FUNCTIONS[aggregate.function], aggregate.key
    noun = key_in_words(key) if key else ""
    # An entity or a category is named with its value, which only the alert has.
    these = it = f"this {noun}" if is_link or key == (CARD,) else "{it}"
    if is_link and key != (SERIES,):
        it = f"this combination of {noun}" if len(key) > 1 else it
    column, other = (*aggregate.values, "", "")[:2]
    blanks = {
        "noun": noun,
        "it": it,
        "these": these,
        "column": column,
        "other": other,
        "window": aggregate.window,
        "span": function.span(aggregate.window),
        "label_days": label_lag + aggregate.window,
    }
    words: dict[str, Any] = {
        field: Template(text).substitute(blanks) if isinstance(text, str) else text
        for field, text in vars(function.wording).items()
    }
    words["name"] = f"{key_name(key)}.{words['name']}" if key else words["name"]
    return Feature(**words, aggregate=aggregate, steady=function.steady)
