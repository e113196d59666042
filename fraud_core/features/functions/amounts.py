"""The amount, and other numbers, against what is usual for a key."""

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.features.aggregate import Aggregate
from fraud_core.features.functions.definition import function
from fraud_core.features.peers import Array, Peers
from fraud_core.features.window import LOG_UNITS, UNITS, value_of

UNUSUAL = 3  # times the usual amount
LATELY_DAYS = 2
NO_HISTORY = "$it has no recent payments to compare with"


def _own_size(peers: Peers) -> Floats:
    return np.abs(peers.night.rows["amount"].to_numpy())


def _median_size(peers: Peers, of: Aggregate) -> Floats:
    return peers.night.once(
        ("median size", of.key), lambda: peers.median(peers[".size"], peers.is_usual)
    )


@function(
    "usual_amount",
    "the $noun's usual amount",
    "$it usually spends {value:,.2f}",
    if_missing=NO_HISTORY,
    topic="size",
)
def median_amount(peers: Peers, of: Aggregate) -> Floats:
    return _median_size(peers, of) / UNITS


@function(
    "amount_to_usual",
    "the amount against the $noun's usual",
    "amount {amount} is {value:.1f} times $it's usual {usual}",
    if_missing=NO_HISTORY,
    topic="size",
)
def amount_to_median(peers: Peers, of: Aggregate) -> Floats:
    return _own_size(peers) / median_amount(peers, of)


@function(
    "amount_to_usual",
    "the amount against the $noun's usual",
    "amount {amount} is {value:.1f} times the usual {usual} for $it",
    if_missing=NO_HISTORY,
    topic="size",
)
def amount_to_mean(peers: Peers, of: Aggregate) -> Floats:
    """A geometric mean, which one large payment does not move far."""
    mean = peers.sum(peers[".log_size"], peers.is_usual) / peers.count(peers.is_usual)
    # Polars' exp, unlike NumPy's, rounds alike on every processor.
    return _own_size(peers) / (pl.Series(mean / LOG_UNITS).exp().to_numpy() - 1)


@function(
    "amount_to_largest",
    "the amount against the $noun's largest genuine one",
    "amount {amount} is {value:.1f} times $it's largest genuine payment, {usual}",
    if_missing="$it has no payment that is known to be genuine",
    topic="size",
)
def amount_to_largest(peers: Peers, of: Aggregate) -> Floats:
    return _own_size(peers) * UNITS / peers.max(peers[".size"], peers[".genuine"] & peers[".paid"])


@function(
    "unusual_${window}d",
    f"the $noun's amounts above {UNUSUAL} times its usual $span",
    f"$it had {{value:.0f}} amount(s) above {UNUSUAL} times its usual $span",
    if_zero="",
    topic="unusual",
)
def unusual_amounts(peers: Peers, of: Aggregate) -> Array:
    is_unusual = peers[".size"] > UNUSUAL * peers.to_peers(_median_size(peers, of))
    return peers.count(is_unusual & (peers[".age"] < of.window))


@function(
    "largest_today",
    "the $noun's largest amount that day",
    "$it's largest amount that day was {value:,.2f}",
    includes_amount=True,
    steady="always",
)
def largest_today(peers: Peers, of: Aggregate) -> Floats:
    return peers.max(peers[".size"], peers[".age"] == 0) / UNITS


@function(
    "smallest_today",
    "the $noun's smallest amount that day",
    "$it's smallest amount that day was {value:,.2f}",
    includes_amount=True,
    steady="always",
)
def smallest_today(peers: Peers, of: Aggregate) -> Floats:
    return peers.min(peers[".size"], peers[".age"] == 0) / UNITS


@function(
    "largest_lately",
    "the $noun's largest amount of the two days before",
    "$it's largest amount of the two days before was {value:,.2f}",
    if_missing="$it was not used in the two days before",
)
def largest_lately(peers: Peers, of: Aggregate) -> Floats:
    age = peers[".age"]
    return peers.max(peers[".size"], (age > 0) & (age <= LATELY_DAYS)) / UNITS


@function(
    "$column.above_usual",
    "$column against the $noun's usual",
    "$column differs by {value:+,.4g} from its usual for $it",
    if_zero="$column has its usual value for $it",
    if_missing="$it has no other $column to compare with",
    topic="$column",
)
def above_usual(peers: Peers, of: Aggregate) -> Floats:
    """Against the mean of the key's other rows in the window, that day's included."""
    name = value_of(of.values[0])
    values, own = peers[name], peers.own(name)
    given = ~np.isnan(values)
    others = peers.count(given) - 1
    return np.where(others > 0, own - (peers.sum(values, given) - own) / others, np.nan)


@function(
    "$column.above_previous",
    "$column against the $noun's previous one",
    "$column changed by {value:+,.6g} since $it was last used",
    if_zero="$column has not changed since $it was last used",
    if_missing="$it has no earlier $column to compare with",
    topic="$column",
)
def above_previous(peers: Peers, of: Aggregate) -> Floats:
    name = value_of(of.values[0])
    return peers.own(name) - peers.line.at(peers.line.through(-1) - 1, peers[name])
