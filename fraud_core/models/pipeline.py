"""Fit a recipe: encode, thin, select and resample, scale, learn. It sees training rows only."""

import pkgutil
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fraud_core.costs import Flags, Floats, expected_saving
from fraud_core.models.catalogue import MODELS
from fraud_core.models.encoding import Encoder
from fraud_core.models.fitted import Fitted, Member
from fraud_core.models.recipe import Recipe
from fraud_core.models.rows import CannotFit, Rows, require_both_classes
from fraud_core.models.scaling import Scaler
from fraud_core.models.scorer import Scorer
from fraud_core.settings.money import Costs

LEAST_FRAUDS = 6
PROBES = 32
LARGEST_STAKE = 0.98  # a quantile of the frauds' stakes, so that no one fraud is the whole lesson


@dataclass(frozen=True)
class Examples:
    features: pl.DataFrame
    is_fraud: Flags
    loss: Floats
    weight: Floats  # how many transactions each row stands for


def fit(recipe: Recipe, examples: Examples, costs: Costs, seed: int) -> Fitted:
    """A blend's raw score is exactly the mean of its members', each fitted with this seed."""
    require_both_classes(examples.is_fraud, LEAST_FRAUDS, "a model")
    if recipe.members:
        parts = [fit(member, examples, costs, seed) for member in recipe.members]
        return replace(parts[0], members=tuple(one for part in parts for one in part.members))
    member = _fit_member(recipe, examples, costs, seed % 2**31)
    fitted = Fitted(examples.features.columns, (member,), _probes(examples))
    if not np.isfinite(fitted.raw_score(fitted.probes)).all():
        raise CannotFit(
            f"{recipe.name} diverged. Check its parameters, above all its learning rate."
        )
    return fitted


def _fit_member(recipe: Recipe, examples: Examples, costs: Costs, seed: int) -> Member:
    from fraud_core.models.thinning import thin, unweighted

    model = MODELS[recipe.model]
    weight = np.asarray(examples.weight, np.float64)
    encoder, x = Encoder.learn(examples.features, examples.is_fraud, weight)
    rows = Rows(x, examples.is_fraud, weight)
    true_log_odds = rows.log_odds
    if recipe.cost_sensitive:
        rows = replace(rows, weight=weight * _stakes(examples, costs))
    shrink = thin if model.weighted else unweighted
    if recipe.thin and recipe.resampler != "under":
        rows = shrink(rows, seed, model.max_rows)

    if recipe.selector and recipe.select_first:
        encoder, rows = _selected(recipe, encoder, rows, seed)
    real = rows
    if recipe.resampler != "none":
        from fraud_core.models.resampling import resample

        rows = resample(rows, recipe, encoder.is_categorical, seed)
    if recipe.selector and not recipe.select_first:
        encoder, rows = _selected(recipe, encoder, rows, seed)
        real = rows

    if not model.weighted or (recipe.thin and recipe.resampler == "under"):
        rows = shrink(rows, seed, model.max_rows)
    scaler = None
    if model.scaled:
        scaler = Scaler.learn(real, encoder.is_categorical, recipe.tame_tails)
        rows = replace(rows, x=scaler.scale(rows.x))
    return Member(encoder, scaler, _learn(recipe, rows, seed), true_log_odds - rows.log_odds)


def _stakes(examples: Examples, costs: Costs) -> Floats:
    """Weighs each fraud by what catching it saves, keeping the frauds' total weight.

    A fraud too small to alert on still counts as much as a false alert: it shows what fraud
    looks like, and its probability must be right too.
    """
    frauds = examples.is_fraud
    stake = expected_saving(frauds[frauds], examples.loss[frauds], costs)
    stake = np.maximum(np.minimum(stake, np.quantile(stake, LARGEST_STAKE)), costs.review or 1.0)
    stakes = np.ones(len(frauds))
    stakes[frauds] = stake / np.average(stake, weights=examples.weight[frauds])
    return stakes


def _selected(recipe: Recipe, encoder: Encoder, rows: Rows, seed: int) -> tuple[Encoder, Rows]:
    from fraud_core.models.selection import select

    kept = select(rows, recipe, encoder.sources, encoder.is_categorical, seed)
    x = np.ascontiguousarray(rows.x[:, np.isin(encoder.sources, kept)])
    return encoder.only(kept), replace(rows, x=x)


def _learn(recipe: Recipe, rows: Rows, seed: int) -> Scorer:
    model = MODELS[recipe.model]
    learner = pkgutil.resolve_name(f"{__package__}.learners.{model.learner}")
    try:
        return learner(rows, seed, **model.params | recipe.params)
    except (ValueError, TypeError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise CannotFit(
            f"{recipe.name} cannot be fitted: {reason}. Check its parameters, or try another model."
        ) from error


def _probes(examples: Examples) -> pl.DataFrame:
    """Each column is drawn apart from the others, so a bundle holds no real transaction."""
    rng = np.random.default_rng(0)
    classes = [np.flatnonzero(examples.is_fraud), np.flatnonzero(~examples.is_fraud)]
    return pl.DataFrame(
        column.gather(np.concatenate([rng.choice(members, PROBES // 2) for members in classes]))
        for column in examples.features
    )
