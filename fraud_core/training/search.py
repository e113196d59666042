"""A retraining's steps, which need no database: try each recipe, pick one, refit, and check it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from fraud_core.decisions.policy import Policy
from fraud_core.errors import CannotTrain
from fraud_core.models.provenance import RunProvenance
from fraud_core.models.recipe import Recipe
from fraud_core.settings import Settings
from fraud_core.training import candidates, holds, identity, selection
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.forward_validation import ForwardValidation
from fraud_core.training.measures import Difference
from fraud_core.training.promotion import Champion, propose
from fraud_core.training.refit import Refit, refit
from fraud_core.training.trials import Trial, blend_trials, find, stopped, try_recipe


class Plan(BaseModel, frozen=True):
    """All that a search depends on besides its data, so that any machine can run any step."""

    entrants: tuple[Recipe, ...]  # those that can win; the first sets the pace for the rest
    champion: Recipe | None
    blend: bool
    policy: Policy
    seed: int

    @classmethod
    def of(cls, settings: Settings, entrants: list[Recipe], champion: Recipe | None) -> "Plan":
        return cls(
            entrants=tuple(entrants),
            champion=champion,
            blend=settings.training.blend,
            policy=Policy.of(settings),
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


@dataclass(frozen=True)
class Conclusion:
    trials: list[Trial]
    winner: Refit
    successor: Refit | None  # to replace the champion; it may not be the winner
    reason: str
    gain: Difference | None  # the winner's savings ratio less the champion's
    doubts: list[str]  # about the successor; with any, it is held for a person


class Search:
    def __init__(self, data: TrainingSet, plan: Plan) -> None:
        self.data, self.plan = data, plan
        self.validation = ForwardValidation(data, plan.policy, plan.seed)

    @cached_property
    def provenance(self) -> RunProvenance:
        costs = self.plan.policy.costs
        return RunProvenance(
            **dict(self.data.provenance),
            folds=len(self.validation.folds),
            skipped_folds=self.validation.skipped_folds,
            costs=costs,
            seed=self.plan.seed,
            content=identity.content_digest(self.data),
            basis=identity.basis(self.data, costs),
        )

    def try_one(self, recipe: Recipe, ended: list[Trial]) -> Trial:
        pace = find(ended, self.plan.to_fit[0]) if self.plan.may_drop(recipe) else None
        return try_recipe(self.validation, recipe, pace)

    def try_the_rest(self, ended: Sequence[Trial] = ()) -> Iterator[Trial]:
        """A trial of each recipe that has had none, in turn."""
        trials = list(ended)
        for recipe in self.plan.to_fit:
            if not find(trials, recipe):
                trials.append(self.try_one(recipe, trials))
                yield trials[-1]

    def conclude(
        self, trials: list[Trial], champion: Champion | None, label_findings: Sequence[str] = ()
    ) -> Conclusion:
        """Blend, choose and refit. A recipe whose refit fails gives way to the next best."""
        validation = self.validation
        entrants, trials = self._with_blends(trials)
        refits: dict[Recipe, Refit] = {}
        while finished := _finished(trials, entrants):
            winner = selection.choose(validation, finished)
            proposal = propose(validation, self.provenance, winner, trials, champion)
            try:
                for needed in filter(None, [winner, proposal.successor]):
                    refits[needed.recipe] = refits.get(needed.recipe) or refit(validation, needed)
            except Exception as error:
                trials = [stopped(each, error) if each is needed else each for each in trials]
                continue
            successor, doubts = None, list(proposal.doubts)
            if proposal.successor:
                successor = refits[proposal.successor.recipe]
                doubts += holds.doubts(validation, successor, champion, label_findings)
            best = refits[winner.recipe]
            return Conclusion(trials, best, successor, proposal.reason, proposal.gain, doubts)
        raise CannotTrain(_why_none_finished(validation, trials))

    def _with_blends(self, trials: list[Trial]) -> tuple[list[Recipe], list[Trial]]:
        """The entrants and the trials, with the blends that were asked for and the best one."""
        validation, entrants = self.validation, list(self.plan.entrants)
        asked = [recipe for recipe in self.plan.compared if recipe.members]
        trials = [*trials, *(blend_trials(validation, recipe, trials) for recipe in asked)]
        best = self.plan.blend and selection.best_blend(validation, _finished(trials, entrants))
        if best:
            entrants.append(best.recipe)
            trials += [] if find(trials, best.recipe) else [best]
        return entrants, trials


def retrain(
    data: TrainingSet,
    settings: Settings,
    champion: Champion | None,
    recipes: list[Recipe] | None = None,
) -> tuple[Conclusion, Champion | None]:
    """A whole retraining in memory, and the champion after it if no person steps in."""
    entrants = recipes or candidates.entrants(
        settings.training, frauds=data.provenance.frauds, features=data.features.width
    )
    search = Search(data, Plan.of(settings, entrants, champion.recipe if champion else None))
    end = search.conclude(list(search.try_the_rest()), champion)
    if end.successor and not end.doubts:
        trial, model = end.successor.trial, end.successor.model
        champion = Champion(trial.recipe, data.as_of, search.provenance, trial.metrics, model)
    return end, champion


def _parts(recipe: Recipe) -> tuple[Recipe, ...]:
    return recipe.members or (recipe,)


def _finished(trials: list[Trial], recipes: list[Recipe]) -> list[Trial]:
    found = (find(trials, recipe) for recipe in recipes)
    return [trial for trial in found if trial and trial.status == "done"]


def _why_none_finished(validation: ForwardValidation, trials: list[Trial]) -> str:
    if not validation.folds:
        return (
            f"No model can be validated yet: {trials[0].reason}. "
            "Load more labelled history with `fraud ingest --history`, or wait for more to mature."
        )
    reasons = "".join(
        f"\n  {trial.recipe.name}: {trial.reason}" for trial in trials if trial.reason
    )
    return f"No candidate could be trained:{reasons}\nTry another model or resampler."
