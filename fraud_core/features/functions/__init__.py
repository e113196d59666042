"""Every function that an aggregate can name: how it is computed, and how to say it."""

from fraud_core.features.functions import activity, amounts, known_frauds, own_columns, resemblance
from fraud_core.features.functions.definition import FUNCTIONS

__all__ = ["FUNCTIONS", "activity", "amounts", "known_frauds", "own_columns", "resemblance"]
