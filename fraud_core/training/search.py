"""A retraining's steps, which need no database: try each recipe, pick one, judge it, refit."""

from dataclasses import dataclass

from pydantic import BaseModel

from fraud_core.errors import CannotTrain
from fraud_core.models.bundle import Bundle
from fraud_core.models.recipe import Recipe
from fraud_core.settings import Settings
from fraud_core.settings.money import Costs, Decision
from fraud_core.training import candidates, selection
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.forward_validation import Validation
from fraud_core.training.promotion import Champion, Ruling, judge
from fraud_core.training.refit import Refit, refit
from fraud_core.training.trials import Trial, blend_trials, find, stopped, try_recipe


class Plan(BaseModel, frozen=True):
    """All that a search depends on besides its data, so that any machine can run any step."""

    entrants: tuple[Recipe, ...]  # those that can win; the first sets the pace for the rest
    champion: Recipe | None
    blend: bool
    costs: Costs
    decision: Decision
    seed: int

    @classmethod
    def of(cls, settings: Settings, entrants: list[Recipe], champion: Recipe | None) -> "Plan":
        return cls(
            entrants=tuple(entrants),
            champion=champion,
            blend=settings.training.blend,
            costs=settings.costs,
            decision=settings.decision,
            seed=settings.training.seed,
        )

    @property
    def compared(self) -> list[Recipe]:
        return candidates.distinct([*self.entrants, *filter(None, [self.champion])])

    @property
    def to_fit(self) -> list[Recipe]:
        return candidates.distinct([part for each in self.compared for part in _parts(each)])

    def may_drop(self, recipe: Recipe) -> bool:
        needed = [self.to_fit[0], *(member for each in self.compared for member in each.members)]
        return recipe != self.champion and recipe not in needed

    def validation(self, data: TrainingSet) -> Validation:
        return Validation(data, self.costs, self.decision, self.seed)


@dataclass(frozen=True)
class Conclusion:
    trials: list[Trial]
    winner: Refit
    successor: Refit | None  # the model that has earned promotion, which may not be the winner
    ruling: Ruling


@dataclass(frozen=True)
class Outcome:
    """The model to promote or, where the champion stays, the search's winner."""

    recipe: Recipe
    bundle: Bundle
    tuned_threshold: float
    promote: bool
    conclusion: Conclusion


def retrain(
    data: TrainingSet,
    settings: Settings,
    champion: Champion | None,
    recipes: list[Recipe] | None = None,
) -> Outcome:
    entrants = recipes or candidates.entrants(settings.training)
    plan = Plan.of(settings, entrants, champion.recipe if champion else None)
    validation = plan.validation(data)
    trials: list[Trial] = []
    for recipe in plan.to_fit:
        trials.append(try_recipe(validation, recipe, trials[0] if plan.may_drop(recipe) else None))
    end = conclude(validation, plan, trials, champion)
    model, promote = end.successor or end.winner, end.successor is not None
    return Outcome(model.trial.recipe, model.bundle, model.tuned_threshold, promote, end)


def conclude(
    validation: Validation, plan: Plan, trials: list[Trial], champion: Champion | None
) -> Conclusion:
    """Blend, choose, judge and refit. A recipe whose refit fails gives way to the next best."""
    entrants = list(plan.entrants)
    trials = [*trials, *(blend_trials(validation, r, trials) for r in plan.compared if r.members)]
    if plan.blend and (blend := selection.best_blend(validation, _finished(trials, entrants))):
        entrants.append(blend.recipe)
        trials += [] if find(trials, blend.recipe) else [blend]

    models: dict[Recipe, Refit] = {}
    while finished := _finished(trials, entrants):
        winner = selection.choose(validation, finished)
        ruling = judge(validation, winner, trials, champion)
        try:
            for needed in filter(None, [winner, ruling.successor]):
                models[needed.recipe] = models.get(needed.recipe) or refit(validation, needed)
        except Exception as error:
            trials = [stopped(each, error) if each is needed else each for each in trials]
        else:
            successor = models[ruling.successor.recipe] if ruling.successor else None
            return Conclusion(trials, models[winner.recipe], successor, ruling)
    raise CannotTrain(_why_none_finished(validation, trials))


def _parts(recipe: Recipe) -> tuple[Recipe, ...]:
    return recipe.members or (recipe,)


def _finished(trials: list[Trial], recipes: list[Recipe]) -> list[Trial]:
    found = (find(trials, recipe) for recipe in recipes)
    return [trial for trial in found if trial and trial.status == "done"]


def _why_none_finished(validation: Validation, trials: list[Trial]) -> str:
    if not validation.folds:
        return (
            f"No model can be validated yet: {trials[0].reason}. "
            "Load more labelled history with `fraud ingest --history`, or wait for more to mature."
        )
    reasons = "".join(
        f"\n  {trial.recipe.name}: {trial.reason}" for trial in trials if trial.reason
    )
    return f"No candidate could be trained:{reasons}\nTry another model or resampler."
