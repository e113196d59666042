"""How like the key's known frauds, and its genuine payments, a row is.

Two rows are the more alike, the rarer the values that they share: each counts -log(its share of
the last week's rows), as in record linkage. Unlike a link, this survives a column that changes.
"""

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.features.aggregate import Aggregate
from fraud_core.features.functions.definition import function
from fraud_core.features.peers import Line, Peers, as_codes
from fraud_core.features.window import value_of

COMPARED = 48  # of the key's latest frauds, and as many genuine payments
RARITY_DAYS = 7
RARITY_UNITS = 16  # rarities are added as integers, so their order cannot matter


def _rarities(peers: Peers, of: Aggregate) -> Floats:
    """Row by column."""
    night = peers.night

    def work() -> Floats:
        names = list(map(value_of, of.values))
        week = as_codes(night.window.select(names).filter(night.column(".age") < RARITY_DAYS))
        counts = []
        for codes, own in zip(week.T, as_codes(night.own.select(names)).T, strict=True):
            values, times = np.unique(codes, return_counts=True)
            counts.append(times[np.searchsorted(values[:-1], own)])
        shares = np.column_stack(counts) / len(week)
        return np.round(-RARITY_UNITS * np.log(shares)).astype(np.float32)

    return night.once(("rarities", of.values), work)


def _closest(peers: Peers, of: Aggregate, kind: str) -> Floats:
    """The likeness of the most similar peer of this kind; NaN if there is none."""

    def work() -> Floats:
        among = peers.remembered if kind == ".fraud" else peers
        line, rarities = Line(among, among[kind]), _rarities(peers, of)
        names = list(map(value_of, of.values))
        own = as_codes(peers.night.own.select(names))
        # Only the peers that are compared are gathered: a busy key has many more.
        back = np.arange(1, COMPARED + 1)
        wanted = np.unique(np.maximum(np.unique(line.end)[:, None] - back, 0))
        wanted = wanted[wanted < len(line.order)]
        theirs = among.codes(names, line.order[wanted])
        end = np.searchsorted(wanted, line.end)
        best = np.full(len(own), np.nan)
        for step in back:
            rows = np.flatnonzero(line.end - step >= line.start)
            same = (own[rows] == theirs[end[rows] - step]).astype(np.float32)
            best[rows] = np.fmax(best[rows], np.einsum("rc,rc->r", same, rarities[rows]))
        return best / RARITY_UNITS

    return peers.night.once(("closest", of.key, of.values, kind), work)


def _all_of_it(peers: Peers, of: Aggregate) -> Floats:
    return _rarities(peers, of).sum(axis=1) / RARITY_UNITS


LIKE_FRAUD = "its details resemble those of a known fraud with $these"
UNLIKE_GENUINE = "its details differ from those of the genuine payments with $these"
NO_GENUINE = "$it has no known genuine use"


@function(
    "like_fraud",
    "likeness to the $noun's known frauds",
    LIKE_FRAUD,
    if_missing="",
    topic="likeness",
    steady="never",
)
def like_fraud(peers: Peers, of: Aggregate) -> Floats:
    return _closest(peers, of, ".fraud")


@function(
    "unlike_fraud",
    "difference from the $noun's known frauds",
    LIKE_FRAUD,
    if_missing="",
    topic="likeness",
    steady="never",
)
def unlike_fraud(peers: Peers, of: Aggregate) -> Floats:
    return _all_of_it(peers, of) - like_fraud(peers, of)


@function(
    "like_genuine",
    "likeness to the $noun's genuine payments",
    UNLIKE_GENUINE,
    if_missing=NO_GENUINE,
    topic="likeness",
)
def like_genuine(peers: Peers, of: Aggregate) -> Floats:
    return _closest(peers, of, ".genuine")


@function(
    "unlike_genuine",
    "difference from the $noun's genuine payments",
    UNLIKE_GENUINE,
    if_zero="",
    if_missing=NO_GENUINE,
    topic="likeness",
)
def unlike_genuine(peers: Peers, of: Aggregate) -> Floats:
    return _all_of_it(peers, of) - like_genuine(peers, of)


@function(
    "closer_to_fraud",
    "likeness to the $noun's known frauds, less that to its genuine payments",
    LIKE_FRAUD,
    if_missing="",
    topic="likeness",
    steady="never",
)
def closer(peers: Peers, of: Aggregate) -> Floats:
    return like_fraud(peers, of) - np.nan_to_num(like_genuine(peers, of))
