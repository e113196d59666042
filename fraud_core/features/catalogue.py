"""Every feature: its formula, and how to say it. Adding one is one entry here.

A formula reads the row's own columns, and the summaries of the card, entity or category that the
feature is about. A sentence may use `{value}`, `{amount}`, `{usual}` (the amount divided by the
value) and `{it}` (the entity or category, by name). `(s)` makes a plural of the value.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fraud_core.features.spec import CARD, WINDOWS, FeatureSpec
from fraud_core.features.summaries import MINUTES, RECENT_DAYS, UNUSUAL
from fraud_core.features.window import LOG_UNITS, UNITS

# A category's fraud rate starts as the overall rate, with the weight of this many frauds.
PRIOR_FRAUDS = 2

col = pl.col
SIZE = col("amount").abs()


@dataclass(frozen=True)
class Feature:
    name: str
    formula: pl.Expr
    description: str
    sentence: str
    if_zero: str | None = None
    if_missing: str | None = None
    topic: str | None = None  # features of one key and topic say much the same
    about: str | None = None  # the key column whose summaries the formula reads
    source: str | None = None  # the user's column, where the feature is that column as it is
    drifts: bool = False  # whether a change in its distribution says that the traffic changed


def catalogue(spec: FeatureSpec) -> list[Feature]:
    features = list(_of_the_row(spec))
    for key in spec.keys:
        if key == CARD:
            family = [
                *_of_the_card(),
                *_on("pace", _of_the_cards_pace()),
                *_on("fraud", _of_known_frauds("card", "this card", spec)),
            ]
        elif spec.roles[key] == "entity":
            family = [*_of_an_entity(key, spec), *_on("fraud", _of_known_frauds(key, "{it}", spec))]
        else:
            family = list(_of_a_category(key))
        if key != CARD:
            family += _of_an_entity_or_category(key, spec)
        features += [replace(f, name=f"{key}.{f.name}", about=key) for f in family]
    return features


def describe(feature_spec: dict[str, Any]) -> dict[str, Feature]:
    return {f.name: f for f in catalogue(FeatureSpec.model_validate(feature_spec))}


def _on(topic: str, features: Iterator[Feature]) -> Iterator[Feature]:
    return (replace(feature, topic=topic) for feature in features)


def _of_the_row(spec: FeatureSpec) -> Iterator[Feature]:
    clock = col("occurred_at").dt.convert_time_zone(spec.timezone).dt
    yield Feature("amount", col("amount"), "the amount", "amount is {amount}", drifts=True)
    yield Feature(
        "amount.cents",
        (SIZE * 100).round() % 100,
        "the amount's cents",
        "amount {amount} ends in {value:02.0f}",
        if_zero="amount {amount} is a round sum",
    )
    yield Feature(
        "occurred_at.hour",
        clock.hour(),
        "the hour of the day",
        "made between {value:02.0f}:00 and {value:02.0f}:59",
    )
    if spec.has_approved:
        yield Feature(
            "approved",
            col("approved"),
            "whether it was approved",
            "the payment went through",
            if_zero="the payment was declined",
        )
    for name in spec.named("numeric") + spec.named("categorical"):
        value = "{value:.6g}" if spec.roles[name] == "numeric" else "{value}"
        yield Feature(
            name,
            col(name),
            name,
            f"{name} is {value}",
            if_missing=f"{name} is missing",
            source=name,
            drifts=True,
        )


def _of_the_card() -> Iterator[Feature]:
    usual = col(".usual_size") / UNITS
    no_history = "this card has no recent payments to compare with"
    yield Feature(
        "amount_to_usual",
        SIZE / usual,
        "the amount against the card's usual",
        "amount {amount} is {value:.1f} times this card's usual {usual}",
        if_missing=no_history,
        topic="size",
    )
    yield Feature(
        "usual_amount",
        usual,
        "the card's usual amount",
        "this card usually spends {value:,.2f}",
        if_missing=no_history,
        topic="size",
    )
    yield Feature(
        "amount_to_largest",
        SIZE * UNITS / col(".largest_genuine"),
        "the amount against the card's largest genuine one",
        "amount {amount} is {value:.1f} times this card's largest genuine payment, {usual}",
        if_missing="this card has no payment that is known to be genuine",
        topic="size",
    )
    for days in RECENT_DAYS:
        span = "that day" if days == 1 else f"in {days} days"
        yield Feature(
            f"unusual_{days}d",
            col(f".unusual_{days}"),
            f"the card's amounts above {UNUSUAL} times its usual {span}",
            f"this card had {{value:.0f}} amount(s) above {UNUSUAL} times its usual {span}",
            topic="unusual",
        )
    for name, what in {
        "largest_today": "largest amount that day",
        "smallest_today": "smallest amount that day",
        "largest_lately": "largest amount of the two days before",
    }.items():
        yield Feature(
            name,
            col(f".{name}") / UNITS,
            f"the card's {what}",
            f"this card's {what} was {{value:,.2f}}",
            if_missing="this card was not used in the two days before",
        )
    yield _declines("card", "this card")


def _of_the_cards_pace() -> Iterator[Feature]:
    for minutes, span in zip(MINUTES, ("10 minutes", "hour", "24 hours"), strict=True):
        yield Feature(
            f"count_{minutes}m",
            col(f".count_{minutes}m"),
            f"the card's transactions in the last {span}",
            f"this card made {{value:.0f}} transaction(s) in the last {span}",
            drifts=minutes <= 60,
        )
        yield Feature(
            f"spend_{minutes}m",
            col(f".spend_{minutes}m") / UNITS,
            f"the card's spend in the last {span}",
            f"this card spent {{value:,.2f}} in the last {span}",
        )
    yield Feature(
        "count_next_hour",
        col(".count_next_hour"),
        "the card's transactions in the following hour",
        "this card made {value:.0f} more transaction(s) in the following hour",
    )
    yield Feature(
        "minutes_since_previous",
        pl.coalesce(".since_previous", col(".second") - col(".last_earlier")) / 60,
        "minutes since the card's previous transaction",
        "this card was last used {value:,.0f} minute(s) before",
        if_missing="this card has not been seen lately",
    )
    yield Feature(
        "minutes_until_next",
        col(".until_next") / 60,
        "minutes until the card's next transaction of the day",
        "this card was used again {value:,.0f} minute(s) later",
        if_missing="this was the card's last transaction of the day",
    )
    for days in WINDOWS:
        # By the day, so that a short history looks like a long one.
        span = "that day" if days == 1 else f"a day over {days} days"
        places = 0 if days == 1 else 1
        yield Feature(
            f"count_{days}d",
            col(f".count_{days}") / col(f".days_{days}"),
            f"the card's transactions {span}",
            f"this card made {{value:.{places}f}} transaction(s) {span}",
        )
        yield Feature(
            f"spend_{days}d",
            col(f".spend_{days}") / UNITS / col(f".days_{days}"),
            f"the card's spend {span}",
            f"this card spent {{value:,.2f}} {span}",
        )


def _declines(noun: str, it: str) -> Feature:
    return Feature(
        "declines_1d",
        col(".declines_today"),
        f"the {noun}'s declines that day",
        f"{it} had {{value:.0f}} decline(s) that day",
    )


def _of_known_frauds(noun: str, it: str, spec: FeatureSpec) -> Iterator[Feature]:
    no_fraud = f"{it} has no known fraud"
    for days in WINDOWS:
        span = f"the last {spec.label_lag + days} days"
        frauds = col(f".frauds_{days}").fill_null(0)
        yield Feature(
            f"frauds_{days}d",
            frauds,
            f"the {noun}'s known frauds in {span}",
            f"{it} had {{value:.0f}} known fraud(s) in {span}",
        )
        yield Feature(
            f"fraud_rate_{days}d",
            frauds / (frauds + col(f".genuine_{days}")),
            f"the {noun}'s fraud rate in {span}",
            f"{it} had fraud in {{value:.0%}} of its labelled transactions of {span}",
            if_missing=f"{it} has no labelled transaction in {span}",
        )
    for name, event, missing in (
        ("last_fraud", "last known fraud", no_fraud),
        ("first_fraud", "first known fraud", no_fraud),
        ("last_genuine", "last known genuine use", f"{it} has no known genuine use"),
        ("run_start", "first fraud of the current run", f"{it} has no run of frauds"),
    ):
        yield Feature(
            f"days_since_{name}",
            (col(".second") - col(f".{name}")) / 86_400,
            f"days since the {noun}'s {event}",
            f"{it} had its {event} {{value:.0f}} day(s) before",
            if_missing=missing,
        )
    yield Feature(
        "run_length",
        col(".run_length").fill_null(0),
        f"the {noun}'s known frauds since its last genuine use",
        f"{it} has had {{value:.0f}} known fraud(s) since its last genuine use",
    )


def _of_an_entity(key: str, spec: FeatureSpec) -> Iterator[Feature]:
    longest = WINDOWS[-1]
    daily = col(f".count_{longest}") / col(f".days_{longest}")
    yield Feature(
        f"count_{longest}d",
        daily,
        f"the {key}'s transactions a day",
        "{it} has {value:,.1f} transaction(s) a day",
    )
    yield Feature(
        "busyness",
        col(".count_1") / daily,
        f"the {key}'s transactions that day against its usual",
        "{it} was {value:.1f} times as busy as usual",
    )
    if spec.has_approved:
        yield _declines(key, "{it}")


def _of_a_category(key: str) -> Iterator[Feature]:
    overall = col(".all_frauds") / (col(".all_frauds") + col(".all_genuine"))
    expected = overall * (col(".frauds") + col(".genuine"))
    yield Feature(
        "fraud_lift",
        (col(".frauds") + PRIOR_FRAUDS) / (expected + PRIOR_FRAUDS),
        f"the {key}'s known fraud rate against the overall rate",
        "{it} has {value:.1f} times the overall fraud rate",
    )
    yield Feature(
        "share",
        col(".count") / col(".all_count"),
        f"how common the {key} is",
        "{it} makes up {value:.2%} of transactions",
    )


def _of_an_entity_or_category(key: str, spec: FeatureSpec) -> Iterator[Feature]:
    usual = (col(".usual_log_sum") / col(".usual_count") / LOG_UNITS).exp() - 1
    yield Feature(
        "amount_to_usual",
        SIZE / usual,
        f"the amount against the {key}'s usual",
        "amount {amount} is {value:.1f} times the usual {usual} for {it}",
        if_missing="{it} has no recent payments to compare with",
    )
    if spec.has_card:
        yield Feature(
            "share_of_card",
            col(".met") / col(".earlier_count"),
            f"the share of the card's earlier transactions with this {key}",
            "{value:.0%} of this card's earlier transactions were with {it}",
            if_zero="this is the card's first time with {it}",
            if_missing="this card has not been seen lately",
        )
