"""Digests that say when two searches, or two models, are the same."""

import hashlib
import json
from importlib import metadata
from typing import Any

import numpy as np

from fraud_core.models.provenance import RunProvenance
from fraud_core.models.recipe import Recipe
from fraud_core.settings.money import Costs
from fraud_core.training.dataset import TrainingSet

LIBRARIES = [
    *("fraud-monitor", "numpy", "polars", "scikit-learn", "imbalanced-learn", "skops"),
    *("xgboost", "xgboost-cpu", "catboost", "keras", "tensorflow", "tensorflow-cpu"),
]


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def content_digest(data: TrainingSet) -> str:
    """Of everything that a fit reads."""
    frames = (data.features, data.rows.select("is_fraud", "loss", "net_loss", "weight"))
    arrays = [frame.hash_rows().to_numpy() for frame in frames]
    arrays += [
        np.asarray(part) for fold in data.folds for part in vars(fold).values() if part is not None
    ]
    sums = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
    return digest(data.spec.model_dump(), sums)


def basis(data: TrainingSet, costs: Costs) -> str:
    """Of the mature rows, their labels, the features and the costs."""
    features = (data.spec.model_dump(), data.features.columns)
    return digest(data.provenance.fingerprint, *features, costs.model_dump())


def model_id(run: RunProvenance, recipe: Recipe) -> str:
    """After an upgrade the same recipe is another model, which must not replace the stored one."""
    fit = (recipe.model_dump(), run.costs.model_dump(), run.seed)
    return digest(run.content, *fit, library_versions())


def library_versions() -> dict[str, str]:
    found = (each for name in LIBRARIES for each in metadata.distributions(name=name))
    return {each.name: each.version for each in found}
