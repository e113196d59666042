"""Which finished trial wins, and which are worth blending."""

from fraud_core.models.recipe import Recipe
from fraud_core.training.candidates import QUICK, scoring_effort
from fraud_core.training.trials import Trial, forecast_of
from fraud_core.training.validation import Validation

MAX_MEMBERS = 3


def choose(validation: Validation, finished: list[Trial]) -> Trial:
    """The cheapest to score of those that nothing clearly beats, first in money, then in log loss.

    A few large frauds decide savings, so the highest figure is often luck. Log loss draws on every
    row, and settles what money cannot. Among equals, the earlier candidate wins.
    """
    field = [(trial, forecast_of(validation, trial)) for trial in finished]
    _, richest = max(field, key=lambda entry: validation.saved(entry[1]))
    field = [entry for entry in field if validation.savings_gain(richest, entry[1]).low <= 0]
    _, sharpest = min(field, key=lambda entry: entry[0].metrics["log_loss"])
    field = [entry for entry in field if validation.log_loss_gain(sharpest, entry[1]).low <= 0]
    return min((trial for trial, _ in field), key=lambda trial: scoring_effort(trial.recipe))


def propose_blend(finished: list[Trial]) -> Recipe | None:
    """The best trial of each of the best few models that score quickly."""
    best: dict[str, Recipe] = {}
    for trial in sorted(finished, key=lambda trial: trial.metrics["log_loss"]):
        if trial.recipe.model in QUICK and not trial.recipe.cost_sensitive:
            best.setdefault(trial.recipe.model, trial.recipe)
    members = sorted(list(best.values())[:MAX_MEMBERS], key=lambda member: member.model)
    return Recipe(model="blend", members=tuple(members)) if len(members) > 1 else None
