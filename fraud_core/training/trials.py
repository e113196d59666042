"""One recipe's run through the folds."""

import logging
import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fraud_core.arrays import Floats
from fraud_core.errors import FraudError
from fraud_core.models.recipe import Recipe
from fraud_core.training.candidates import QUICK
from fraud_core.training.forward_validation import Forecast, ForwardValidation

log = logging.getLogger(__name__)

Status = Literal["done", "dropped", "skipped", "failed"]


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    status: Status
    reason: str | None = None
    seconds: float = 0.0
    metrics: dict[str, Any] = field(default_factory=dict)
    raw: Floats | None = None  # out-of-fold scores, of a trial that is done


def try_recipe(validation: ForwardValidation, recipe: Recipe, pace: Trial | None = None) -> Trial:
    """Score every fold, or stop as soon as it is clearly behind `pace`."""
    start = time.perf_counter()
    try:
        trial = _run(validation, recipe, pace)
    except Exception as error:  # whatever one library does, the other candidates go on
        trial = stopped(Trial(recipe, "failed"), error)
    trial = replace(trial, seconds=time.perf_counter() - start)
    log.info("%s: %s in %.0f s", recipe.name, trial.status, trial.seconds)
    return trial


def stopped(trial: Trial, error: Exception) -> Trial:
    """Skipped where the recipe does not suit the data, and failed where something broke."""
    if isinstance(error, FraudError):
        return replace(trial, status="skipped", reason=str(error), raw=None)
    reason = f"{type(error).__name__}: {error}".partition("\n")[0]
    return replace(trial, status="failed", reason=reason, raw=None)


def blend_trials(validation: ForwardValidation, recipe: Recipe, trials: list[Trial]) -> Trial:
    """A blend is the mean of its members' scores, so judging it takes no fit."""
    members = [find(trials, member) for member in recipe.members]
    scores = [member.raw for member in members if member and member.raw is not None]
    if len(scores) < len(members):
        return Trial(recipe, "skipped", "one of its members did not finish")
    return _done(validation, recipe, np.mean(scores, axis=0))


def find(trials: list[Trial], recipe: Recipe | None) -> Trial | None:
    return next((trial for trial in trials if trial.recipe == recipe), None)


def forecast_of(validation: ForwardValidation, trial: Trial) -> Forecast:
    assert trial.raw is not None
    return validation.forecast(trial.raw)


def _run(validation: ForwardValidation, recipe: Recipe, pace: Trial | None) -> Trial:
    raw = np.full(len(validation.loss), np.nan)
    target = validation.preview(pace.raw) if pace and pace.raw is not None else None
    *early, last = validation.warm_up, *validation.folds
    for number, fold in enumerate(early):
        raw[fold.validate] = validation.score(recipe, fold)
        if pace and target and (behind := _behind(validation, recipe, raw, target)):
            stage = f"fold {number}" if number else "the warm-up"
            return Trial(recipe, "dropped", f"{behind} than {pace.recipe.name} after {stage}")
    raw[last.validate] = validation.score(recipe, last)
    return _done(validation, recipe, raw)


def _done(validation: ForwardValidation, recipe: Recipe, raw: Floats) -> Trial:
    metrics = validation.metrics(validation.forecast(raw))
    return Trial(recipe, "done", metrics=metrics, raw=raw)


def _behind(
    validation: ForwardValidation, recipe: Recipe, raw: Floats, target: Forecast
) -> str | None:
    so_far = validation.preview(raw)
    if validation.clearly_saves_more(target, so_far, rivals=len(validation.folds)):
        return "clearly lower savings"
    # A plain, quick model may yet earn its place in a blend, though it is less sharp alone.
    if recipe.model in QUICK and recipe == Recipe(model=recipe.model, params=recipe.params):
        return None
    saves_more = validation.saved(so_far) > validation.saved(target.only(so_far.rows))
    if not saves_more and validation.log_loss_gain(so_far, target).high < 0:
        return "no more savings and a clearly higher log loss"
    return None
