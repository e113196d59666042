"""Which of a model's features are watched for drift."""

from fraud_core.features.catalogue import catalogue
from fraud_core.features.spec import FeatureSpec

MOST_WATCHED = 40
# A feature is relied on if it has this share of the importance that an even split would give it.
LEAST_SHARE = 0.25


def watched_features(
    spec: FeatureSpec, importance: dict[str, float], history_days: int
) -> list[str]:
    """The amount, and those that the model relies on most, unless they move by construction.

    `history_days` were stored before the first validation row. While they are fewer than the
    longest window, its features are still filling up.
    """
    steady = ["always", *["with a full window"] * (history_days >= spec.lookback_days)]
    least = LEAST_SHARE / len(importance) if importance else 0
    relied_on = [
        feature.name
        for feature in catalogue(spec)
        if feature.steady in steady and importance.get(feature.name, 0) >= least
    ]
    relied_on.sort(key=lambda name: -importance.get(name, 0))
    return list(dict.fromkeys(["amount", *relied_on]))[:MOST_WATCHED]
