"""Whether a retraining's work replaces the model in service."""

from dataclasses import dataclass

import numpy as np

from fraud_core.models.bundle import Bundle
from fraud_core.models.recipe import Recipe
from fraud_core.training.forward_validation import Forecast, Validation
from fraud_core.training.measures import Difference
from fraud_core.training.trials import Trial, find, forecast_of

UNUSABLE = "The champion no longer matches the settings, or no longer loads"
# Of savings ratio. A few more false alerts can be certain, and still no reason to go stale.
PRICE_OF_FRESHNESS = 0.02


@dataclass(frozen=True)
class InService:
    """The champion as it was fitted, for rows that it has never seen."""

    bundle: Bundle
    tuned_threshold: float
    seen_rows: int  # it learned from none of the data's rows from this position on


@dataclass(frozen=True)
class Champion:
    recipe: Recipe
    is_current: bool = False  # fitted on these very rows and costs
    is_usable: bool = True  # it loads, and has the features that the settings ask for
    in_service: InService | None = None


@dataclass(frozen=True)
class Ruling:
    successor: Trial | None  # to be refitted and promoted; with None, the champion stays
    reason: str
    gain: Difference | None = None  # the winner's savings ratio less the champion's


def judge(
    validation: Validation, winner: Trial, trials: list[Trial], champion: Champion | None
) -> Ruling:
    if champion is None:
        return Ruling(winner, "It is the first model.")
    defender = find(trials, champion.recipe)
    if defender is None or defender.status != "done":
        return _judge_without_defender(validation, winner, champion)

    gain, lead = None, ""
    if winner.recipe != champion.recipe:
        gain = validation.savings_gain(
            forecast_of(validation, winner), forecast_of(validation, defender)
        )
        lead = f"{winner.recipe.name} against the champion's recipe: savings ratio {gain}"
        if gain.low > 0:
            return Ruling(winner, f"{lead}.", gain)
        lead += ", which is not clearly better. "
    if not champion.is_usable:
        why = f"{UNUSABLE}, so its recipe was refitted."
        return Ruling(defender, lead + why, gain)
    if champion.is_current:
        return Ruling(None, lead + "There are no new mature rows.", gain)
    refit = _gain_over_service(validation, defender, champion.in_service)
    if refit and refit.high < -PRICE_OF_FRESHNESS:
        why = f"On newer data its recipe does clearly worse than the champion itself: {refit}."
        return Ruling(None, lead + why, gain)
    return Ruling(defender, lead + "The champion's recipe was refitted on today's data.", gain)


def _judge_without_defender(validation: Validation, winner: Trial, champion: Champion) -> Ruling:
    if not champion.is_usable:
        return Ruling(winner, f"{UNUSABLE}.")
    lead = "The champion's recipe could not be validated on these folds"
    gain = _gain_over_service(validation, winner, champion.in_service)
    if gain and gain.low > 0:
        return Ruling(winner, f"{lead}. Against the champion itself: savings ratio {gain}.", gain)
    return Ruling(None, f"{lead}, and nothing has clearly beaten the champion itself.", gain)


def _gain_over_service(
    validation: Validation, trial: Trial, model: InService | None
) -> Difference | None:
    """Only folds that learned from newer rows than the champion say anything about a refit."""
    if model is None:
        return None
    newer = [fold.validate for fold in validation.folds if fold.train.max() >= model.seen_rows]
    if not newer:
        return None
    rows = np.concatenate(newer)
    probability = model.bundle.probability(validation.data.features[rows], validation.loss[rows])
    served = Forecast(rows, probability, np.full(len(rows), model.tuned_threshold))
    return validation.savings_gain(forecast_of(validation, trial), served)
