from dataclasses import replace

import numpy as np
import pytest

from fraud_core.errors import FraudError
from fraud_core.models import pipeline
from fraud_core.models.recipe import Recipe
from fraud_core.models.zoo import MODELS
from fraud_core.settings.training import Training
from fraud_core.training import candidates, selection
from fraud_core.training.trials import try_recipe
from tests.training.made_up import (
    LOGISTIC,
    ONE_FEATURE,
    XGBOOST,
    champion_of,
    conclusion,
    training_set,
    trial_with_noise,
    validation_of,
)

DATA = training_set()
VALIDATION = validation_of(DATA)
NETWORK = Recipe(model="mlp")


def outcomes(result):
    return {trial.recipe: trial for trial in result.trials}


def test_the_default_zoo_has_four_models_with_and_without_resampling():
    tried = {(each.model, each.resampler) for each in candidates.entrants(Training())}
    for model in ("logistic", "random_forest", "xgboost", "catboost"):
        assert {(model, "none"), (model, "smote")} <= tried
    assert {each.model for each in candidates.entrants(Training(), "full")} == set(MODELS)


def test_a_grid_is_every_combination_that_differs():
    grid = {"model": "xgboost", "resampler": ["none", "over"], "ratio": [0.1, 0.5]}
    listed = Training(candidates=[grid | {"params": {"max_depth": [3, 4], "gamma": 1}}])
    names = [recipe.name for recipe in candidates.entrants(listed)]
    assert len(names) == 6 and "xgboost(gamma=1, max_depth=4)+over(0.5)" in names
    asked = candidates.entrants(listed, model="mlp", resampler="smote", selector="su")
    assert [recipe.name for recipe in asked] == ["mlp+su+smote"]


@pytest.mark.parametrize(
    "grid", [{"model": "xgbost"}, {"model": "xgboost", "params": {"depht": 3}}]
)
def test_a_misspelt_candidate_is_refused_with_the_choices(grid):
    with pytest.raises(FraudError, match="choose from"):
        candidates.entrants(Training(candidates=[grid]))


def test_a_weak_candidate_is_dropped_early_unless_it_is_the_champion():
    trial = outcomes(conclusion(DATA, [LOGISTIC, ONE_FEATURE]))[ONE_FEATURE]
    assert trial.status == "dropped" and "than logistic after" in trial.reason
    result = conclusion(DATA, [LOGISTIC, ONE_FEATURE], champion_of(DATA, ONE_FEATURE))
    assert outcomes(result)[ONE_FEATURE].status == "done"
    assert result.successor.model.recipe == LOGISTIC


@pytest.mark.parametrize("breaks_from", [0, len(DATA.rows)], ids=["first fit", "refit"])
def test_a_candidate_that_fails_is_recorded_and_stops_nothing(monkeypatch, breaks_from):
    def fit(recipe, examples, *rest, fit=pipeline.fit):
        if recipe == LOGISTIC and len(examples.loss) >= breaks_from:
            raise MemoryError("no room")
        return fit(recipe, examples, *rest)

    monkeypatch.setattr(pipeline, "fit", fit)
    other = Recipe(model="logistic", params={"C": 0.2})
    result = conclusion(DATA, [LOGISTIC, other])
    failed = outcomes(result)[LOGISTIC]
    assert (failed.status, failed.reason) == ("failed", "MemoryError: no room")
    assert result.winner.model.recipe == other


def test_the_same_data_and_seed_give_the_same_model():
    first, again, reseeded = (
        conclusion(DATA, [XGBOOST], training={"seed": seed}).winner.model.bundle.to_bytes()
        for seed in (1, 1, 2)
    )
    assert first == again != reseeded


def test_a_blend_is_judged_by_the_scores_that_it_would_give():
    trials = [try_recipe(VALIDATION, recipe) for recipe in (LOGISTIC, XGBOOST)]
    blend, fold = selection.best_blend(VALIDATION, trials), DATA.folds[0]
    assert np.allclose(blend.raw[fold.validate], VALIDATION.score(blend.recipe, fold))


def test_a_blend_wins_only_where_validation_says_so():
    for noise, blend_wins in ((2.0, True), (0.05, False)):
        trials = [
            trial_with_noise(VALIDATION, recipe, noise, seed)
            for seed, recipe in enumerate([XGBOOST, LOGISTIC])
        ]
        blend = selection.best_blend(VALIDATION, trials)
        assert (selection.choose(VALIDATION, [*trials, blend]) is blend) == blend_wins


def test_a_blend_gives_way_to_a_simpler_model_that_ties_it():
    first, tie = Recipe(model="catboost"), LOGISTIC
    blend = Recipe(model="blend", members=(first, tie))
    trial = trial_with_noise(VALIDATION, LOGISTIC, 0)

    def winner(precisions):
        trials = [
            replace(trial, recipe=recipe, metrics=trial.metrics | {"average_precision": precision})
            for recipe, precision in zip((first, tie, blend), precisions, strict=True)
        ]
        return selection.choose(VALIDATION, trials).recipe

    assert winner([0.70, 0.72, 0.721]) == tie
    assert winner([0.70, 0.71, 0.721]) == blend


def test_the_luckiest_of_equal_candidates_does_not_win():
    validation = validation_of(training_set(1500))
    recipes = [Recipe(model="logistic", params={"C": n}) for n in range(1, 13)]
    trials = [trial_with_noise(validation, each, 0.3, n) for n, each in enumerate(recipes)]
    luckiest = max(trials, key=lambda trial: trial.metrics["savings_ratio"])
    assert luckiest is not trials[0]
    assert selection.choose(validation, trials) is trials[0]


def test_a_model_that_scores_slowly_must_be_clearly_better():
    network = trial_with_noise(VALIDATION, NETWORK, 0)
    equal, worse = (trial_with_noise(VALIDATION, LOGISTIC, noise) for noise in (0.01, 2))
    assert selection.choose(VALIDATION, [network, equal]) is equal
    assert selection.choose(VALIDATION, [network, worse]) is network
