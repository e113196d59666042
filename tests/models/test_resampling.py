import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fraud_core.models.encoding import Encoder
from fraud_core.models.pipeline import fit
from fraud_core.models.recipe import Recipe
from fraud_core.models.resampling import resample
from fraud_core.models.rows import CannotFit, Rows
from fraud_core.models.zoo import RESAMPLERS
from tests.models.examples import COSTS, make_examples

TRAIN, LATER = make_examples(), make_examples(seed=1)
every_resampler = pytest.mark.parametrize("name", [name for name in RESAMPLERS if name != "none"])


def resampled(examples, name, **options):
    encoder, x = Encoder.learn(examples.features, examples.is_fraud, examples.weight)
    rows = Rows(x, examples.is_fraud, examples.weight)
    recipe = Recipe(model="logistic", resampler=name, **options)
    return encoder, rows, resample(rows, recipe, encoder.is_categorical, seed=0)


def distinct(x):
    return {row.tobytes() for row in np.ascontiguousarray(x)}


@every_resampler
@pytest.mark.parametrize("model", ["logistic", "decision_tree"])
def test_it_trains_on_categories_and_gaps(name, model):
    fitted = fit(Recipe(model=model, resampler=name), TRAIN, COSTS, seed=0)
    assert roc_auc_score(LATER.is_fraud, fitted.raw_score(LATER.features)) > 0.85


@every_resampler
def test_it_reaches_the_ratio_and_invents_no_category_or_gap(name):
    encoder, before, after = resampled(TRAIN, name, ratio=0.5)
    assert after.frauds / (len(after) - after.frauds) == pytest.approx(0.5, rel=0.3)
    real, made = before.x[before.is_fraud], after.x[after.is_fraud]
    assert distinct(made[:, encoder.is_categorical]) <= distinct(real[:, encoder.is_categorical])
    assert distinct(np.isnan(made)) <= distinct(np.isnan(real))


@every_resampler
def test_weights_stay_with_their_rows(name):
    examples = replace(TRAIN, weight=1 + np.arange(len(TRAIN.weight)) / 1000)
    _, before, after = resampled(examples, name)
    own_weight = {row.tobytes(): w for row, w in zip(before.x, before.weight, strict=True)}
    fraud_weights = set(before.weight[before.is_fraud])
    for row, weight in zip(after.x, after.weight, strict=True):
        real = row.tobytes() in own_weight
        assert weight == own_weight[row.tobytes()] if real else weight in fraud_weights


def test_synthetic_numbers_are_new_and_lie_between_real_frauds():
    encoder, before, after = resampled(TRAIN, "smote")
    signal = np.searchsorted(encoder.sources, encoder.columns.index("signal"))
    real, made = before.x[before.is_fraud, signal], after.x[len(before) :, signal]
    assert not np.isin(made, real).any()
    assert real.min() < made.min() < made.max() < real.max()


@pytest.mark.parametrize("name", ["under", "over", "smote"])
def test_raw_scores_return_to_the_true_fraud_rate(name):
    fitted = fit(Recipe(model="logistic", resampler=name), TRAIN, COSTS, seed=0)
    expected_frauds = LATER.weight @ (1 / (1 + np.exp(-fitted.raw_score(LATER.features))))
    assert expected_frauds == pytest.approx(LATER.is_fraud.sum(), rel=0.4)


def test_smote_needs_no_categories():
    numbers = replace(TRAIN, features=TRAIN.features.select("signal", "gappy"))
    _, before, after = resampled(numbers, "smote")
    assert after.frauds == len(before) - before.frauds


def test_a_thousand_categories_take_little_memory():
    examples = make_examples(12_000, 300, merchants=1000)
    tracemalloc.start()
    resampled(examples, "smote")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000 * 1000 * 4 / 2


@pytest.mark.parametrize("name", ["adasyn", "borderline_smote"])
def test_cleanly_separated_classes_are_a_reason_to_skip(name):
    examples = make_examples(apart=1000)
    examples = replace(examples, features=examples.features.select("signal"))
    with pytest.raises(CannotFit, match=f"{name} .*Try smote"):
        fit(Recipe(model="logistic", resampler=name), examples, COSTS, seed=0)


def test_too_few_frauds_for_the_neighbours_is_a_reason_to_skip():
    with pytest.raises(CannotFit, match="smote needs at least 8 and has 7"):
        resampled(make_examples(frauds=7), "smote", neighbours=7)


@pytest.mark.parametrize("name", ["under", "over", "smote"])
def test_rows_already_past_the_ratio_are_left_alone(name):
    _, before, after = resampled(TRAIN, name, ratio=0.01)
    assert after is before
