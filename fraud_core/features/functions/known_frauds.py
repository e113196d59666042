"""What the night's labels say of a key."""

from typing import Any

import numpy as np

from fraud_core.arrays import Flags, Floats
from fraud_core.features.aggregate import Aggregate
from fraud_core.features.functions.activity import DAY
from fraud_core.features.functions.definition import function
from fraud_core.features.peers import Array, Peers

# A category's fraud rate starts as the overall rate, with the weight of this many frauds.
PRIOR_FRAUDS = 2
# That no fraud is known is never a reason to suspect one.
FRAUD: dict[str, Any] = {"topic": "fraud", "if_zero": "", "if_missing": ""}
VERDICTS: dict[str, Any] = FRAUD | {"topic": "verdicts"}


def _in_label_window(peers: Peers, days: int) -> Flags:
    """The newest `days` that have their labels, and any fraud that is known of later ones."""
    return peers[".age"] < peers.night.spec.label_lag + peers.night.days_behind + days


def _days_since(peers: Peers, second: Floats) -> Floats:
    return (peers.own(".second") - second) / DAY


def _in_run(peers: Peers) -> Flags:
    last_genuine = peers.to_peers(peers.max(peers[".second"], peers[".genuine"]))
    return peers[".fraud"] & ~(peers[".second"] <= last_genuine)


@function(
    "frauds_${window}d",
    "the $noun's known frauds in the last $label_days days",
    "$it had {value:.0f} known fraud(s) in the last {days} days",
    **FRAUD,
)
def frauds(peers: Peers, of: Aggregate) -> Array:
    return peers.count(peers[".fraud"] & _in_label_window(peers, of.window))


@function(
    "fraud_rate_${window}d",
    "the $noun's fraud rate in the last $label_days days",
    "$it had fraud in {value:.0%} of its labelled transactions of the last {days} days",
    **FRAUD,
)
def fraud_rate(peers: Peers, of: Aggregate) -> Floats:
    found = frauds(peers, of)
    return found / (found + peers.count(peers[".genuine"] & _in_label_window(peers, of.window)))


@function(
    "days_since_last_fraud",
    "days since the $noun's last known fraud",
    "$it had its last known fraud {value:.0f} day(s) before",
    **FRAUD,
)
def last_fraud(peers: Peers, of: Aggregate) -> Floats:
    return _days_since(peers, peers.max(peers[".second"], peers[".fraud"]))


@function(
    "days_since_first_fraud",
    "days since the $noun's first known fraud",
    "$it had its first known fraud {value:.0f} day(s) before",
    **FRAUD,
)
def first_fraud(peers: Peers, of: Aggregate) -> Floats:
    return _days_since(peers, peers.min(peers[".second"], peers[".fraud"]))


@function(
    "days_since_last_genuine",
    "days since the $noun's last known genuine use",
    "$it had its last known genuine use {value:.0f} day(s) before",
    if_missing="$it has no known genuine use",
    topic="fraud",
)
def last_genuine(peers: Peers, of: Aggregate) -> Floats:
    return _days_since(peers, peers.max(peers[".second"], peers[".genuine"]))


@function(
    "days_since_run_start",
    "days since the $noun's first fraud of the current run",
    "$it had its first fraud of the current run {value:.0f} day(s) before",
    **FRAUD,
)
def run_start(peers: Peers, of: Aggregate) -> Floats:
    return _days_since(peers, peers.min(peers[".second"], _in_run(peers)))


@function(
    "run_length",
    "the $noun's known frauds since its last genuine use",
    "$it has had {value:.0f} known fraud(s) since its last genuine use",
    **FRAUD,
)
def run_length(peers: Peers, of: Aggregate) -> Array:
    return peers.count(_in_run(peers))


@function(
    "fraud_lift",
    "the $noun's known fraud rate against the overall rate",
    "$it has {value:.1f} times the overall fraud rate",
    steady="never",
)
def fraud_lift(peers: Peers, of: Aggregate) -> Floats:
    all_frauds, all_genuine = (peers.night.column(name).sum() for name in (".fraud", ".genuine"))
    found = peers.count(peers[".fraud"])
    expected = all_frauds / (all_frauds + all_genuine) * (found + peers.count(peers[".genuine"]))
    return (found + PRIOR_FRAUDS) / (expected + PRIOR_FRAUDS)


@function(
    "frauds_${window}d",
    "the $noun's known frauds $span",
    "{value:.0f} earlier payment(s) with $these (were) fraud",
    **FRAUD,
    steady="never",
)
def remembered_frauds(peers: Peers, of: Aggregate) -> Array:
    old = peers.remembered
    return old.count(old[".fraud"] & (old[".age"] < of.window))


@function(
    "fraud_rate_${window}d",
    "the $noun's known frauds $span against its recent genuine uses",
    "$it has known frauds from the last $window days",
    **FRAUD,
    steady="never",
)
def remembered_rate(peers: Peers, of: Aggregate) -> Floats:
    found = remembered_frauds(peers, of)
    return found / (found + peers.count(peers[".genuine"]))


@function(
    "verdict_frauds_${window}d",
    "the $noun's frauds that only a verdict bears out",
    "reviewers found fraud in {value:.0f} earlier payment(s) with $these",
    **VERDICTS,
    steady="never",
)
def verdict_frauds(peers: Peers, of: Aggregate) -> Array:
    old = peers.remembered
    return old.count(old[".found"] & (old[".age"] < of.window))


@function(
    "verdict_share",
    "the share of fraud among the $noun's verdicts that await a report",
    "reviewers found fraud in {value:.0%} of the recent alerts with $these",
    **VERDICTS,
    steady="never",
)
def verdict_share(peers: Peers, of: Aggregate) -> Floats:
    waiting = _in_label_window(peers, 0)
    found = peers.count(peers[".found"] & waiting)
    return np.divide(found, found + peers.count(peers[".cleared"] & waiting))
