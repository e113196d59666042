"""Whether a retraining's work replaces the champion.

1. `propose` picks the recipe that should serve next, if any.
2. That recipe is refitted, and `holds.doubts` looks for signs that it learned from bad data.
3. `obstacle` names anything else that leaves the last word to a person.
"""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from fraud_core.decisions.scoring import Model
from fraud_core.models.provenance import RunProvenance
from fraud_core.models.recipe import Recipe
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.forward_validation import ForwardValidation
from fraud_core.training.measures import Difference
from fraud_core.training.trials import Trial, find, forecast_of

UNUSABLE = (
    "The champion no longer matches the settings, no longer loads, or learned from a retracted file"
)
# A model from a short history serves until this share of as many rows has truly matured.
MATURED_SHARE = 0.5


@dataclass(frozen=True)
class Champion:
    recipe: Recipe
    trained_as_of: date
    provenance: RunProvenance
    metrics: dict[str, Any]  # its recipe's, in the run that made it
    model: Model | None  # None if it can no longer score
    learned_from_retracted: bool = False  # it still scores, but a refit is due to replace it

    @property
    def is_sound(self) -> bool:
        return self.model is not None and not self.learned_from_retracted

    def is_current(self, run: RunProvenance) -> bool:
        """Whether it was fitted on the run's very rows, labels and costs."""
        return self.is_sound and self.provenance.basis == run.basis

    def model_for(self, data: TrainingSet) -> Model | None:
        """The model, if it is sound and the last fold's rows have its features."""
        has_features = self.model and len(data.described_for(self.model.spec)[1])
        return self.model if has_features and self.is_sound else None


@dataclass(frozen=True)
class Proposal:
    successor: Trial | None  # with None, the champion stays
    reason: str
    gain: Difference | None = None  # the winner's savings ratio less the champion's
    doubts: tuple[str, ...] = ()


def propose(
    validation: ForwardValidation,
    run: RunProvenance,
    winner: Trial,
    trials: list[Trial],
    champion: Champion | None,
) -> Proposal:
    if champion is None:
        return Proposal(winner, "It is the first model.")
    if champion.is_sound and (why := _why_better_informed(champion, validation.data)):
        return Proposal(None, why)
    champions_trial = find(trials, champion.recipe)
    if champions_trial is None or champions_trial.status != "done":
        return _propose_without_its_recipe(validation, run, winner, champion)

    gain, lead = None, ""
    if winner.recipe != champion.recipe:
        gain = validation.savings_gain(
            forecast_of(validation, winner), forecast_of(validation, champions_trial)
        )
        lead = f"{winner.recipe.name} against the champion's recipe: savings ratio {gain}"
        if gain.low > 0:
            return Proposal(winner, f"{lead}.", gain)
        lead += ", which is not clearly better. "
    if not champion.is_sound:
        return Proposal(champions_trial, f"{lead}{UNUSABLE}, so its recipe was refitted.", gain)
    if champion.is_current(run):
        return Proposal(None, f"{lead}There are no new mature rows.", gain)
    why = "The champion's recipe was refitted on today's data."
    return Proposal(champions_trial, lead + why, gain)


def obstacle(
    champion: Champion | None, *, has_changed: bool, is_manual: bool, is_chosen_by_a_person: bool
) -> str | None:
    """What keeps a successor out of service although nothing about it is in doubt."""
    if has_changed:
        return "the champion changed while this run was finishing"
    if champion and is_manual:
        return "promotion is set to wait for a person"
    if champion and champion.is_sound and is_chosen_by_a_person:
        return "a person chose the champion, and no rows have matured since"
    return None


def gain_over_champion(
    validation: ForwardValidation, trial: Trial, champion: Champion
) -> Difference | None:
    """Against the champion itself, on the folds that learned from newer rows than it did."""
    model, data = champion.model_for(validation.data), validation.data
    seen_rows = data.rows_through(champion.provenance.last_instant)
    newer = [fold.validate for fold in validation.folds if fold.train.max() >= seen_rows]
    if model is None or not newer:
        return None
    rows = np.concatenate(newer)
    # Only the champion's alerts get verdicts, so a wrong one would always count in its favour.
    rows = rows[~data.rows["by_verdict"].to_numpy()[rows]]
    served = validation.forecast_by(model, rows[rows >= data.described_for(model.spec)[0]])
    return validation.savings_gain(forecast_of(validation, trial), served)


def _why_better_informed(champion: Champion, data: TrainingSet) -> str | None:
    old, new = champion.provenance, data.provenance
    if data.as_of < champion.trained_as_of and new.last_day <= old.last_day:
        return f"Nothing changes, as the champion is newer, as of {champion.trained_as_of}."
    is_first_to_mature = old.assumed_delay_days is not None and new.assumed_delay_days is None
    if is_first_to_mature and new.mature_rows < MATURED_SHARE * old.mature_rows:
        return (
            f"The provisional champion learned from {old.mature_rows:,} transactions, and only "
            f"{new.mature_rows:,} have matured so far."
        )
    return None


def _propose_without_its_recipe(
    validation: ForwardValidation, run: RunProvenance, winner: Trial, champion: Champion
) -> Proposal:
    if not champion.is_sound:
        return Proposal(winner, f"{UNUSABLE}.")
    lead = "The champion's recipe could not be validated on these folds."
    gain = gain_over_champion(validation, winner, champion)
    if gain and gain.low > 0:
        return Proposal(winner, f"{lead} Against the champion itself: savings ratio {gain}.", gain)
    if champion.is_current(run):
        return Proposal(None, f"{lead} There are no new mature rows.", gain)
    return Proposal(winner, lead, gain, ("it has not clearly beaten the champion itself",))
