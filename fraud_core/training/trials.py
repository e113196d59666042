"""One recipe's run through the folds."""

import logging
import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fraud_core.costs import Floats
from fraud_core.errors import FraudError
from fraud_core.models.recipe import Recipe
from fraud_core.training.validation import Forecast, Validation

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


def try_recipe(validation: Validation, recipe: Recipe, pace: Trial | None = None) -> Trial:
    """Score every fold, or stop at the first after which it is clearly behind `pace`."""
    start = time.perf_counter()
    try:
        trial = _run(validation, recipe, pace if pace and pace.status == "done" else None)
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


def blend_trials(validation: Validation, recipe: Recipe, trials: list[Trial]) -> Trial:
    """A blend is the mean of its members' scores, so judging it takes no fit."""
    members = [find(trials, member) for member in recipe.members]
    scores = [member.raw for member in members if member and member.raw is not None]
    if len(scores) < len(members):
        return Trial(recipe, "skipped", "one of its members did not finish")
    return _done(validation, recipe, np.mean(scores, axis=0))


def find(trials: list[Trial], recipe: Recipe | None) -> Trial | None:
    return next((trial for trial in trials if trial.recipe == recipe), None)


def forecast_of(validation: Validation, trial: Trial) -> Forecast:
    assert trial.raw is not None
    return validation.forecast(trial.recipe, trial.raw)


def _run(validation: Validation, recipe: Recipe, pace: Trial | None) -> Trial:
    raw = np.full(len(validation.loss), np.nan)
    raw[validation.warm_up.validate] = validation.score(recipe, validation.warm_up)
    for number, fold in enumerate(validation.folds, 1):
        raw[fold.validate] = validation.score(recipe, fold)
        if pace and number < len(validation.folds):
            so_far = validation.forecast(recipe, raw)
            if behind := _how_far_behind(validation, so_far, forecast_of(validation, pace)):
                reason = f"{behind} than {pace.recipe.name} after fold {number}"
                return Trial(recipe, "dropped", reason)
    return _done(validation, recipe, raw)


def _done(validation: Validation, recipe: Recipe, raw: Floats) -> Trial:
    metrics = validation.metrics(validation.forecast(recipe, raw))
    return Trial(recipe, "done", metrics=metrics, raw=raw)


def _how_far_behind(validation: Validation, one: Forecast, other: Forecast) -> str | None:
    savings = validation.savings_gain(one, other)
    if savings.high < 0:
        return f"a savings ratio {-savings.value:.3f} lower"
    if savings.value <= 0 and validation.log_loss_gain(one, other).high < 0:
        return "no more savings and a clearly higher log loss"
    return None
