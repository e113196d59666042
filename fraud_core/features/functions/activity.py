"""How much, how lately and with what a key is used."""

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.features.aggregate import CARD, Aggregate
from fraud_core.features.functions.definition import function
from fraud_core.features.peers import Array, Peers
from fraud_core.features.window import UNITS, value_of

HOUR, DAY = 3600, 86_400  # seconds


def _last_minutes(minutes: int) -> str:
    spans = {60: "hour", 24 * 60: "24 hours"}
    return f"in the last {spans.get(minutes, f'{minutes} minutes')}"


def _a_day(days: int) -> str:
    return "that day" if days == 1 else f"a day over {days} days"


@function(
    "count_${window}m",
    "the $noun's transactions $span",
    "$it made {value:.0f} transactions $span",
    _last_minutes,
    if_one="$it made no other transaction $span",
    topic="pace",
    steady="always",
)
def recent_count(peers: Peers, of: Aggregate) -> Array:
    return peers.line.through(0) - peers.line.through(-60 * of.window)


@function(
    "spend_${window}m",
    "the $noun's spend $span",
    "$it spent {value:,.2f} $span",
    _last_minutes,
    topic="pace",
    includes_amount=True,
    steady="always",
)
def recent_spend(peers: Peers, of: Aggregate) -> Floats:
    line = peers.line
    spent = peers.night.once(
        ("running spend", of.key),
        lambda: np.append(0, np.cumsum((peers[".size"] * peers[".paid"])[line.order])),
    )
    return (spent[line.through(0)] - spent[line.through(-60 * of.window)]) / UNITS


@function(
    "count_next_hour",
    "the $noun's transactions in the following hour",
    "$it made {value:.0f} more transaction(s) in the following hour",
    topic="pace",
    steady="always",
)
def count_next_hour(peers: Peers, of: Aggregate) -> Array:
    return peers.line.through(HOUR) - peers.line.through(0)


@function(
    "minutes_since_previous",
    "minutes since the $noun's previous transaction",
    "$it was last used {value:,.0f} minute(s) before",
    if_missing="$it has not been seen lately",
    topic="pace",
)
def since_previous(peers: Peers, of: Aggregate) -> Floats:
    # The last of the peers up to the row's own second is the row, or as good as the row.
    return (peers.own(".second") - peers.line.at(peers.line.through(0) - 2, peers[".second"])) / 60


@function(
    "minutes_until_next",
    "minutes until the $noun's next transaction of the day",
    "$it was used again {value:,.0f} minute(s) later",
    if_missing="$it was not used again that day",
    topic="pace",
    steady="always",
)
def until_next(peers: Peers, of: Aggregate) -> Floats:
    return (peers.line.at(peers.line.through(0), peers[".second"]) - peers.own(".second")) / 60


@function(
    "days_since_first_seen",
    "days since the $noun was first seen in the window",
    "$it has been in use for {value:.1f} days",
    if_zero="$it has not been seen lately",
    topic="pace",
)
def first_seen(peers: Peers, of: Aggregate) -> Floats:
    return (peers.own(".second") - peers.line.at(peers.line.start, peers[".second"])) / DAY


@function(
    "count_${window}d",
    "the $noun's transactions $span",
    "$it had {value:,.3g} transaction(s) $span",
    _a_day,
    topic="pace",
)
def daily_count(peers: Peers, of: Aggregate) -> Floats:
    """By the day, so that a short history looks like a long one."""
    return peers.count(peers[".age"] < of.window) / peers.night.days_with_data(of.window)


@function(
    "spend_${window}d",
    "the $noun's spend $span",
    "$it spent {value:,.2f} $span",
    _a_day,
    topic="pace",
    includes_amount=True,
)
def daily_spend(peers: Peers, of: Aggregate) -> Floats:
    spent = peers.sum(peers[".size"], peers[".paid"] & (peers[".age"] < of.window))
    return spent / UNITS / peers.night.days_with_data(of.window)


@function(
    "busyness",
    "the $noun's transactions that day against its usual",
    "$it was {value:.1f} times as busy as usual",
    topic="pace",
)
def busyness(peers: Peers, of: Aggregate) -> Floats:
    return peers.count(peers[".age"] == 0) / daily_count(peers, of)


@function(
    "declines_1d",
    "the $noun's declines that day",
    "$it had {value:.0f} decline(s) that day",
    if_zero="",
    steady="always",
)
def declines(peers: Peers, of: Aggregate) -> Array:
    return peers.count((peers[".age"] == 0) & peers[".declined"])


@function(
    "share", "how common the $noun is", "$it makes up {value:.2%} of transactions", steady="never"
)
def share(peers: Peers, of: Aggregate) -> Floats:
    return peers.count(peers[".age"] >= 0) / len(peers.night.window)


@function(
    "share_of_card",
    "the share of the card's earlier transactions with this $noun",
    "{value:.0%} of this card's earlier transactions were with $it",
    if_zero="this is the card's first time with $it",
    if_missing="this card has not been seen lately",
)
def share_of_card(peers: Peers, of: Aggregate) -> Floats:
    night = peers.night

    def earlier_uses(keys: pl.Series, own: pl.Series) -> Array:
        same = Peers(night, night.window, keys, own)
        return same.count(same[".age"] > 0)

    cards, own_cards = night.window[CARD], night.own[CARD]
    together = earlier_uses(cards ^ peers.keys.hash(1), own_cards ^ peers.own_keys.hash(1))
    return together / night.once("earlier uses", lambda: earlier_uses(cards, own_cards))


@function(
    "distinct_${column}_${window}d",
    "the $noun's different values of $column $span",
    "$it was used with {value:.0f} different values of $column $span",
    if_one="$it was used with no other $column $span",
    topic="variety of $column",
)
def distinct(peers: Peers, of: Aggregate) -> Array:
    """A gap counts as a value."""
    return peers.distinct(peers[value_of(of.values[0])].view(np.uint32), peers[".age"] < of.window)
