"""imbalanced-learn's samplers, made safe for weights, gaps and categories.

They work on scaled rows. A synthetic fraud then takes its categories, its gaps and its weight from
the real fraud nearest to it, so only measured numbers are ever interpolated.
"""

from functools import partial

import numpy as np
from imblearn import over_sampling, under_sampling
from sklearn.metrics import pairwise_distances_argmin

from fraud_core.arrays import Flags
from fraud_core.models.recipe import Recipe
from fraud_core.models.rows import CannotFit, Rows, require_both_classes
from fraud_core.models.scaling import Scaler

# Neighbour searches are quadratic, so synthetic frauds grow from a sample of at most this size.
SEED_FRAUDS, SEED_GENUINE = 8_000, 20_000
SVM_SEED_FRAUDS, SVM_SEED_GENUINE = 2_000, 6_000

SYNTHESISERS = {
    "smote": (over_sampling.SMOTE, "k_neighbors"),
    "smote_enn": (over_sampling.SMOTE, "k_neighbors"),
    "smote_tomek": (over_sampling.SMOTE, "k_neighbors"),
    "borderline_smote": (over_sampling.BorderlineSMOTE, "k_neighbors"),
    "svm_smote": (over_sampling.SVMSMOTE, "k_neighbors"),
    "adasyn": (over_sampling.ADASYN, "n_neighbors"),
    "rose": (partial(over_sampling.RandomOverSampler, shrinkage=1.0), None),
}
CLEANERS = {
    "smote_enn": under_sampling.EditedNearestNeighbours,
    "smote_tomek": under_sampling.TomekLinks,
}


def resample(rows: Rows, recipe: Recipe, is_categorical: Flags, seed: int) -> Rows:
    """Rows that already hold `recipe.ratio` frauds for each genuine one gain and lose none."""
    name = recipe.resampler
    genuine = len(rows) - rows.frauds
    wanted = int(recipe.ratio * genuine) - rows.frauds
    if name in ("under", "over"):
        return _redrawn(rows, recipe, seed) if wanted > 0 else rows
    require_both_classes(rows.is_fraud, recipe.neighbours + 1, name)
    scaler = Scaler.learn(rows, is_categorical, recipe.tame_tails)
    if wanted > 0:
        new = _synthetic(_seeds(rows, recipe, seed), recipe, wanted, scaler, is_categorical, seed)
        rows = Rows(
            np.vstack([rows.x, new.x]),
            np.append(rows.is_fraud, new.is_fraud),
            np.append(rows.weight, new.weight),
        )
    if name in CLEANERS:
        cleaner = CLEANERS[name](sampling_strategy="all")
        cleaner.fit_resample(scaler.scale(rows.x), rows.is_fraud.astype(int))
        rows = rows[np.sort(cleaner.sample_indices_)]
        require_both_classes(rows.is_fraud, 2, f"what {name} leaves")
    return rows


def _redrawn(rows: Rows, recipe: Recipe, seed: int) -> Rows:
    under = recipe.resampler == "under"
    kind = under_sampling.RandomUnderSampler if under else over_sampling.RandomOverSampler
    sampler = kind(sampling_strategy=recipe.ratio, random_state=seed)
    sampler.fit_resample(np.zeros((len(rows), 1)), rows.is_fraud.astype(int))
    return rows[np.sort(sampler.sample_indices_)]


def _seeds(rows: Rows, recipe: Recipe, seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    if recipe.resampler == "svm_smote":
        return rows[rows.sample(SVM_SEED_FRAUDS, SVM_SEED_GENUINE, rng)]
    return rows[rows.sample(SEED_FRAUDS, SEED_GENUINE, rng)] if recipe.thin else rows


def _synthetic(
    seeds: Rows, recipe: Recipe, count: int, scaler: Scaler, is_categorical: Flags, seed: int
) -> Rows:
    name = recipe.resampler
    kind, option = SYNTHESISERS[name]
    options = {option: recipe.neighbours} if option else {}
    sampler = kind(sampling_strategy={1: seeds.frauds + count}, random_state=seed, **options)
    z = scaler.scale(seeds.x)
    try:
        new = sampler.fit_resample(z, seeds.is_fraud.astype(int))[0][len(seeds) :]
    except (ValueError, RuntimeError) as error:
        raise CannotFit(f"{name} cannot resample these rows: {error} Try smote.") from error
    if not len(new):
        raise CannotFit(f"{name} found no fraud on the border between the classes. Try smote.")
    new = new.astype(np.float32)
    parents = seeds[seeds.is_fraud][pairwise_distances_argmin(new, z[seeds.is_fraud])]
    x = np.where(is_categorical | np.isnan(parents.x), parents.x, scaler.unscale(new))
    return Rows(x, parents.is_fraud, parents.weight)
