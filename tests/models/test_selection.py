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


@pytest.mark.parametrize("name", SELECTORS)
def test_it_keeps_the_features_that_matter(name):
    fitted = fit(
        Recipe(model="logistic", selector=name, keep=4, resampler="smote"), TRAIN, COSTS, 0
    )
    kept = fitted.members[0].encoder.columns
    assert len(kept) == 4 and {"signal", "gappy", "country"} < set(kept)
    assert not {"constant", "empty"} & set(kept)
    dropped = [place for place, column in enumerate(fitted.columns) if column not in kept]
    assert not fitted.attributions(TRAIN.features[:20])[:, dropped].any()


@pytest.mark.parametrize(("first", "frauds_seen"), [(True, 300), (False, 2700)])
@pytest.mark.parametrize("name", SELECTORS)
def test_it_judges_the_rows_from_before_or_after_resampling(monkeypatch, name, first, frauds_seen):
    seen = []

    def select(rows, *rest, select=feature_selection.select):
        seen.append(rows.frauds)
        return select(rows, *rest)

    monkeypatch.setattr(feature_selection, "select", select)
    recipe = Recipe(model="logistic", selector=name, keep=2, resampler="smote", select_first=first)
    assert "signal" in fit(recipe, TRAIN, COSTS, seed=0).members[0].encoder.columns
    assert seen == [frauds_seen]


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
