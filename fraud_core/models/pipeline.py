"""Fit a recipe: encode, thin, select and resample, scale, learn. It sees training rows only."""

import pkgutil
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fraud_core.arrays import Flags, Floats
from fraud_core.models.encoding import Encoder
from fraud_core.models.fitted import Fitted, Member
from fraud_core.models.predictor import Predictor
from fraud_core.models.recipe import Recipe
from fraud_core.models.rows import CannotFit, Rows, require_both_classes
from fraud_core.models.scaling import Scaler
from fraud_core.models.sizing import WIDEST, grown
from fraud_core.models.zoo import MODELS
from fraud_core.settings.money import Costs

LEAST_FRAUDS = 6
PROBES = 32
HELD_BACK = 0.2  # of each class, for a network to stop early on
LEAST_HELD_BACK = 8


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

    method = MODELS[recipe.model]
    weight = np.asarray(examples.weight, np.float64)
    encoder, x = Encoder.learn(examples.features, examples.is_fraud, weight)
    rows = Rows(x, examples.is_fraud, weight)
    true_log_odds = rows.log_odds
    if recipe.cost_sensitive:
        rows = replace(rows, weight=weight * _stakes(examples, costs))
    if x.shape[1] > WIDEST and recipe.thin and not recipe.selector:
        encoder, rows = _narrowed(encoder, rows, seed)
    del x  # the thinned copy is all that is needed
    shrink = thin if method.weighted else unweighted
    if recipe.thin and recipe.resampler != "under":
        rows = shrink(rows, seed, method.max_rows)

    sized = grown(recipe.model, rows.frauds, rows.x.shape, recipe.params)
    params = method.params | sized | recipe.params
    # Before resampling, or a network would stop early on copies of the rows that it learns from.
    rows, held_back = _hold_back(rows, seed) if params.get("patience") else (rows, rows[:0])

    if recipe.selector and recipe.select_first:
        encoder, rows, held_back = _selected(recipe, encoder, rows, held_back, seed)
    real = rows
    if recipe.resampler != "none":
        from fraud_core.models.resampling import resample

        rows = resample(rows, recipe, encoder.is_categorical, seed)
    if recipe.selector and not recipe.select_first:
        encoder, rows, held_back = _selected(recipe, encoder, rows, held_back, seed)
        real = rows

    if not method.weighted or (recipe.thin and recipe.resampler == "under"):
        rows = shrink(rows, seed, method.max_rows)
    scaler = None
    if method.scaled:
        scaler = Scaler.learn(real, encoder.is_categorical, recipe.tame_tails)
        rows = replace(rows, x=scaler.scale(rows.x))
        if len(held_back):
            params["held_back"] = replace(held_back, x=scaler.scale(held_back.x))
    scorer = _learn(recipe, rows, seed, params)
    return Member(encoder, scaler, scorer, true_log_odds - rows.log_odds)


def _narrowed(encoder: Encoder, rows: Rows, seed: int) -> tuple[Encoder, Rows]:
    """Only the features that a pilot model gains most from, for their number of columns."""
    from fraud_core.models.thinning import leading_features

    kept = leading_features(rows, encoder.sources, WIDEST, seed)
    return encoder.only(kept), rows.columns(np.isin(encoder.sources, kept))


def _hold_back(rows: Rows, seed: int) -> tuple[Rows, Rows]:
    frauds, genuine = (int(HELD_BACK * count) for count in (rows.frauds, len(rows) - rows.frauds))
    is_held = np.zeros(len(rows), bool)
    if min(frauds, genuine) >= LEAST_HELD_BACK:
        is_held[rows.sample(frauds, genuine, np.random.default_rng(seed))] = True
    return rows[~is_held], rows[is_held]


def stakes(loss: Floats, costs: Costs) -> Floats:
    """A large loss is alerted at a tiny probability, so a fit should try hardest to be right there.

    The square root keeps a few huge rows from being the whole lesson.
    """
    return np.sqrt(np.maximum(loss * costs.recovery_rate, costs.review or 1.0))


def _stakes(examples: Examples, costs: Costs) -> Floats:
    """Genuine rows weigh as frauds of their amount do, so the odds at each amount stay true."""
    stake = stakes(examples.loss, costs)
    return stake / np.average(stake[examples.is_fraud], weights=examples.weight[examples.is_fraud])


def _selected(
    recipe: Recipe, encoder: Encoder, rows: Rows, held_back: Rows, seed: int
) -> tuple[Encoder, Rows, Rows]:
    from fraud_core.models.feature_selection import select

    kept = select(rows, recipe, encoder.sources, encoder.is_categorical, seed)
    columns = np.isin(encoder.sources, kept)
    return encoder.only(kept), rows.columns(columns), held_back.columns(columns)


def _learn(recipe: Recipe, rows: Rows, seed: int, params: dict[str, Any]) -> Predictor:
    learner = pkgutil.resolve_name(f"{__package__}.learners.{MODELS[recipe.model].learner}")
    try:
        return learner(rows, seed, **params)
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
