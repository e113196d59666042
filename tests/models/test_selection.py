from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from fraud_core.models import feature_selection
from fraud_core.models.pipeline import fit
from fraud_core.models.recipe import Recipe
from fraud_core.models.zoo import SELECTORS
from tests.models.examples import COSTS, make_examples

TRAIN = make_examples(3000, 300)


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("name", SELECTORS)
def test_it_keeps_the_features_that_matter(name, first):
    recipe = Recipe(model="logistic", selector=name, keep=4, resampler="smote", select_first=first)
    fitted = fit(recipe, TRAIN, COSTS, seed=0)
    kept = fitted.members[0].encoder.columns
    assert len(kept) == 4
    assert "signal" in kept
    # Synthetic frauds lie close together in every number, which misleads ReliefF about the rest.
    assert "country" in kept or (name == "relieff" and not first)
    assert not {"constant", "empty"} & set(kept)
    dropped = [place for place, column in enumerate(fitted.columns) if column not in kept]
    assert not fitted.attributions(TRAIN.features[:20])[:, dropped].any()


@pytest.mark.parametrize("name", SELECTORS)
def test_asking_for_more_features_than_there_are_keeps_them_all(name):
    examples = replace(TRAIN, features=TRAIN.features.select("signal", "empty"))
    fitted = fit(Recipe(model="logistic", selector=name, keep=9), examples, COSTS, seed=0)
    assert fitted.members[0].encoder.columns == ["signal", "empty"]


def test_the_counting_measures_follow_their_definitions():
    halves = np.array([[8.0, 0], [0, 8]])
    quarters = np.array([[4.0, 0], [4, 0], [0, 4], [0, 4]])
    assert feature_selection.symmetric_uncertainty(halves) == pytest.approx(1)
    assert feature_selection.symmetric_uncertainty(quarters) == pytest.approx(2 / 3)
    assert feature_selection.gain_ratio(quarters) == pytest.approx(1 / 2)
    table = np.array([[30.0, 2], [11, 9], [5, 5]])
    assert feature_selection.chi_squared(table) == pytest.approx(chi2_contingency(table).statistic)
