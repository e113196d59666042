"""Which finished trial wins, and which are worth blending."""

from fraud_core.models.recipe import Recipe
from fraud_core.models.zoo import BLEND
from fraud_core.training.candidates import QUICK, scoring_effort
from fraud_core.training.forward_validation import ForwardValidation
from fraud_core.training.trials import Trial, blend_trials, forecast_of

MAX_MEMBERS = 3
# Smaller gains, however certain, are not worth a slower night.
LEAST_PRECISION_GAIN = 0.004
LEAST_LOG_LOSS_SHARE = 0.01


def choose(validation: ForwardValidation, finished: list[Trial]) -> Trial:
    """The cheapest to score of those that nothing clearly beats, first in money, then in log loss.

    A few large frauds decide savings, so the highest figure is often luck. Log loss draws on every
    row, and settles what money cannot. Among equals the earlier candidate wins, unless a blend
    ranks frauds better: averaging is a safe bet, so it needs a gain but no proof. It still gives
    way to a simpler candidate that ranks them as well.
    """
    forecasts = {trial.recipe: forecast_of(validation, trial) for trial in finished}
    rivals = max(len(finished) - 1, 1)
    richest = max(forecasts.values(), key=validation.saved)
    field = [
        trial
        for trial in finished
        if not validation.clearly_saves_more(richest, forecasts[trial.recipe], rivals)
    ]
    sharpest = forecasts[min(field, key=lambda trial: trial.metrics["log_loss"]).recipe]

    def is_sharp_enough(trial: Trial) -> bool:
        gain = validation.log_loss_gain(sharpest, forecasts[trial.recipe], rivals)
        return gain.low <= 0 or gain.value < LEAST_LOG_LOSS_SHARE * trial.metrics["log_loss"]

    field = list(filter(is_sharp_enough, field))
    simplest = min(field, key=lambda trial: scoring_effort(trial.recipe))
    blends = [trial for trial in field if trial.recipe.members and _gains(trial, simplest)]
    best = max(blends, key=_precision, default=simplest)
    as_good = [trial for trial in field if not _gains(best, trial)]
    return min(as_good, key=lambda trial: scoring_effort(trial.recipe))


def best_blend(validation: ForwardValidation, finished: list[Trial]) -> Trial | None:
    """Start from the best model that scores quickly, and add the one that helps most, in turn."""
    best_of_each: dict[str, Trial] = {}
    for trial in sorted(finished, key=lambda trial: trial.metrics["log_loss"]):
        if trial.recipe.model in QUICK:
            best_of_each.setdefault(trial.recipe.model, trial)
    pool = [trial.recipe for trial in best_of_each.values()]

    members, best = tuple(pool[:1]), None
    while len(members) < min(MAX_MEMBERS, len(pool)):
        larger = (_blend_of(*members, other) for other in pool if other not in members)
        trial = max((blend_trials(validation, each, finished) for each in larger), key=_precision)
        if best and not _gains(trial, best):
            break
        members, best = trial.recipe.members, trial
    return best


def _blend_of(*members: Recipe) -> Recipe:
    return Recipe(model=BLEND, members=tuple(sorted(members, key=lambda member: member.model)))


def _precision(trial: Trial) -> float:
    return trial.metrics["average_precision"] or 0.0


def _gains(trial: Trial, other: Trial) -> bool:
    return _precision(trial) >= _precision(other) + LEAST_PRECISION_GAIN
