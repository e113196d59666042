from fraud_core.models.sizing import WORK, grown
from fraud_core.settings.training import Training
from fraud_core.training.candidates import entrants

NARROW, WIDE = (50_000, 60), (50_000, 250)


def test_trees_grow_with_the_frauds_and_within_the_budget():
    assert grown("xgboost", 400, NARROW, {}) == {}
    some, many = (grown("xgboost", frauds, NARROW, {}) for frauds in (2_000, 13_000))
    assert some["n_estimators"] < many["n_estimators"] and some["max_leaves"] < many["max_leaves"]
    assert grown("xgboost", 10**6, WIDE, {})["n_estimators"] * WIDE[0] * WIDE[1] <= WORK


def test_only_wide_data_gets_coarse_bins_and_a_recipes_own_depth_stands():
    assert "max_bin" in grown("xgboost", 9_000, WIDE, {})
    assert not {"max_bin", "max_leaves"} & set(grown("xgboost", 9_000, NARROW, {"max_depth": 4}))


def test_the_default_search_narrows_as_fits_get_slow():
    sizes = [(400, 400), (9_000, 60), (9_000, 400)]
    assert [len(entrants(Training(), frauds=f, features=n)) for f, n in sizes] == [10, 2, 1]
