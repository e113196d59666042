"""Rules, and the names that they may use."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Literal

import polars as pl

from fraud_core.features.aggregate import AMOUNT, CARD, SERIES
from fraud_core.features.catalogue import Feature, catalogue
from fraud_core.features.spec import FeatureSpec
from fraud_core.settings import Settings
from fraud_core.settings.data import Role

if TYPE_CHECKING:
    from fraud_core.decisions.rule_language import Condition

Action = Literal["alert", "allow", "watch"]
Kind = Literal["a number", "text", "true or false", "a day", "a time"]

# Features are held in four bytes, in which 100.10 is 100.0999985. A rule sees it as 100.1 again.
FEATURE_DIGITS = 7


@dataclass(frozen=True)
class Name:
    kind: Kind
    description: str


OWN_COLUMNS = {
    AMOUNT: Name("a number", "the amount; negative for a refund"),
    "probability": Name("a number", "the model's probability of fraud; missing with no model"),
    CARD: Name("text", "the card"),
    "approved": Name("true or false", "whether it was approved"),
    "transaction_id": Name("text", "the transaction's id"),
    "business_day": Name("a day", "its day"),
    "occurred_at": Name("a time", "when it happened, in the workspace's time zone"),
}


@dataclass(frozen=True)
class Inputs:
    """All that one rule reads. It is stored with the rule, which so outlives any model."""

    spec: FeatureSpec
    lists: list[str]
    card_lists: list[str]


def all_inputs(settings: Settings, champion: FeatureSpec | None) -> FeatureSpec:
    """Every stored column, the features that their roles call for, and any that training added."""
    spec = FeatureSpec.of(settings)
    if champion and not champion.why_unusable(settings):
        spec = spec.adding(champion.aggregates)
        spec = spec.model_copy(update={"running_totals": champion.running_totals})
    roles: dict[str, Role] = dict(settings.columns.stored)
    if settings.columns.currency:
        roles |= {"currency": "categorical", "original_amount": "numeric"}
    return spec.model_copy(update={"roles": roles})


def names(spec: FeatureSpec) -> dict[str, Name]:
    own = {name: each for name, each in OWN_COLUMNS.items() if spec.has_card or name != CARD}
    columns = {
        name: Name("a number" if role == "numeric" else "text", "named in fraud.toml")
        for name, role in spec.roles.items()
    }
    return own | columns | {f.name: Name("a number", f.description) for f in _features(spec)}


def read(expression: str, spec: FeatureSpec, lists: Collection[str] | None = None) -> "Condition":
    """Raises `FraudError` for a mistake. Unless `lists` are given, any list's name will do."""
    # The parser takes a while to import, and most nights have no rule.
    from fraud_core.decisions.rule_language import read_condition

    kinds = {name: each.kind for name, each in names(spec).items()}
    return read_condition(expression, kinds, lists)


def inputs_of(condition: "Condition", spec: FeatureSpec) -> Inputs:
    aggregates = [f.aggregate for f in _features(spec) if f.name in condition.names]
    used = {*condition.names, *(name for each in aggregates for name in each.key + each.values)}
    totals = spec.running_totals if SERIES in used else ()
    used |= {name for name, _ in totals}
    roles = {name: role for name, role in spec.roles.items() if name in used}
    return Inputs(
        spec.with_only(aggregates).model_copy(update={"roles": roles, "running_totals": totals}),
        sorted({each.list_name for each in condition.memberships}),
        sorted({each.list_name for each in condition.memberships if each.is_about_card}),
    )


def can_merge(spec: FeatureSpec) -> tuple[object, ...]:
    """Equal for specs whose features mean the same, so that they can be computed together."""
    return spec.version, spec.timezone, spec.delay_days, spec.has_card, spec.running_totals


def merged(specs: Sequence[FeatureSpec]) -> FeatureSpec:
    def merge(one: FeatureSpec, other: FeatureSpec) -> FeatureSpec:
        return one.adding(other.aggregates).model_copy(update={"roles": one.roles | other.roles})

    return reduce(merge, specs)


def as_seen(rows: pl.DataFrame, features: pl.DataFrame | None, timezone: str) -> pl.DataFrame:
    """Rows and their features as a rule reads them."""
    local = pl.col("occurred_at").dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    rows = rows.with_columns(local)
    if features is None:
        return rows
    return rows.hstack(features.select(pl.all().cast(pl.Float64).round_sig_figs(FEATURE_DIGITS)))


def _features(spec: FeatureSpec) -> list[Feature]:
    """Those that are not simply a column."""
    return [f for f in catalogue(spec) if f.name not in OWN_COLUMNS and f.name not in spec.roles]
