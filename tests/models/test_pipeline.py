from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from fraud_core.errors import FraudError
from fraud_core.models.encoding import Encoder
from fraud_core.models.learners.forests import as_forest
from fraud_core.models.pipeline import fit
from fraud_core.models.recipe import Recipe
from fraud_core.models.rows import CannotFit, Rows, sigmoid
from fraud_core.models.thinning import thin, unweighted
from tests.models.examples import COSTS, make_examples

TRAIN, LATER = make_examples(), make_examples(seed=1)
LOGISTIC, XGBOOST = Recipe(model="logistic"), Recipe(model="xgboost")


def raw_score(recipe, train=TRAIN, later=LATER):
    return fit(recipe, train, COSTS, seed=0).raw_score(later.features)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"model": "xgbost"}, 'unknown model "xgbost"; choose from: logistic, xgboost'),
        ({"model": "xgboost", "params": {"depth": 3}}, 'unknown xgboost parameter "depth"'),
        ({"model": "svm", "resampler": "smoat"}, "unknown resampler"),
        ({"model": "svm", "selector": "best"}, "unknown selector"),
        ({"model": "svm", "members": [LOGISTIC, XGBOOST]}, "has members"),
        ({"model": "blend", "members": [LOGISTIC]}, "at least two"),
        ({"model": "blend", "members": [LOGISTIC, XGBOOST], "resampler": "over"}, "only members"),
    ],
)
def test_a_recipe_refuses_what_it_does_not_know(fields, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Recipe(**fields)


def test_a_recipe_is_named_by_its_steps_and_survives_json():
    member = Recipe(model="catboost", params={"depth": 4}, resampler="smote", selector="su")
    blend = Recipe(model="blend", members=(member, LOGISTIC))
    assert blend.name == "blend(catboost(depth=4)+su+smote, logistic)"
    assert Recipe.model_validate_json(blend.model_dump_json()) == blend


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("logistic", {"C": -1}),
        ("xgboost", {"max_depth": "deep"}),
        ("xgboost", {"n_estimators": 0}),
        ("xgboost", {"objective": "count:poisson"}),
        ("catboost", {"depth": 99}),
        ("random_forest", {"n_estimators": 0}),
        ("svm", {"kernel": "square"}),
        ("mlp", {"learning_rate": 1e30, "epochs": 1}),
    ],
)
def test_an_impossible_parameter_is_explained(model, params):
    with pytest.raises(CannotFit, match="Check its parameters"):
        raw_score(Recipe(model=model, params=params))


@pytest.mark.parametrize("frauds", [5, 1, 0])
def test_too_few_frauds_is_a_reason_to_skip(frauds):
    with pytest.raises(CannotFit, match=f"Too few frauds.* has {frauds}"):
        raw_score(XGBOOST, make_examples(frauds=frauds))


@pytest.mark.parametrize("model", ["xgboost", "catboost", "random_forest", "qda", "svm"])
def test_twenty_frauds_are_enough(model):
    scores = raw_score(Recipe(model=model), make_examples(3000, 20, merchants=3))
    assert roc_auc_score(LATER.is_fraud, scores) > 0.8


def test_catboost_writes_nothing_where_it_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw_score(Recipe(model="catboost", params={"iterations": 5}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["xgboost", "catboost", "extra_trees"])
def test_the_thread_count_does_not_change_the_model(model, monkeypatch):
    from threadpoolctl import threadpool_limits

    scores = []
    for threads in (1, 2):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            rounds = "iterations" if model == "catboost" else "n_estimators"
            scores.append(raw_score(Recipe(model=model, params={rounds: 20})))
    np.testing.assert_allclose(*scores, atol=1e-5)


@pytest.mark.parametrize("model", ["logistic", "xgboost", "catboost", "lda", "svm"])
def test_weights_set_the_fraud_rate_of_raw_scores(model):
    """The classes overlap, so that every score has frauds and genuine rows to go by."""
    train = make_examples(3000, 900, apart=1)
    train = replace(train, features=train.features.select("signal"))
    heavier = replace(train, weight=train.weight * np.where(train.is_fraud, 1, 20))
    plain, rarer = (raw_score(Recipe(model=model), each, train) for each in (train, heavier))
    assert np.exp(np.median(plain - rarer)) == pytest.approx(20, rel=0.1)


def test_a_blend_scores_the_mean_of_its_members():
    blend = Recipe(model="blend", members=(LOGISTIC, XGBOOST))
    np.testing.assert_allclose(raw_score(blend), (raw_score(LOGISTIC) + raw_score(XGBOOST)) / 2)


def test_cost_sensitive_training_is_right_where_the_money_is():
    """`signal` tells only among the large amounts, which are few."""
    train = make_examples(12_000, 1200)
    is_large = train.loss > 150
    signal = np.random.default_rng(1).normal(2.5 * (train.is_fraud & is_large))
    train = replace(train, features=pl.DataFrame({"signal": signal.astype(np.float32)}))

    def misfit(recipe):
        raw = fit(recipe, train, COSTS, seed=0).raw_score(train.features)
        return np.average(
            np.logaddexp(0, raw) - train.is_fraud * raw, weights=train.weight * is_large
        )

    assert misfit(Recipe(model="logistic", cost_sensitive=True)) < 0.85 * misfit(LOGISTIC)


def test_a_network_stops_early_on_rows_that_no_resampler_copied(monkeypatch):
    from fraud_core.models.learners import networks

    seen, mlp = {}, networks.mlp

    def watch(rows, seed, held_back, **params):
        seen.update(learned={*map(bytes, rows.x)}, held_back={*map(bytes, held_back.x)})
        return mlp(rows, seed, held_back=held_back, **params)

    monkeypatch.setattr(networks, "mlp", watch)
    fit(Recipe(model="mlp", resampler="over", params={"epochs": 1}), TRAIN, COSTS, seed=0)
    assert seen["held_back"] and not seen["held_back"] & seen["learned"]


def test_scoring_finds_features_by_name():
    fitted = fit(XGBOOST, TRAIN, COSTS, seed=0)
    shuffled = LATER.features.select(*reversed(fitted.columns), extra=pl.lit("x"))
    np.testing.assert_array_equal(fitted.raw_score(shuffled), fitted.raw_score(LATER.features))
    with pytest.raises(FraudError, match="lack: signal"):
        fitted.raw_score(LATER.features.drop("signal"))


def test_a_training_row_is_not_encoded_with_its_own_label():
    examples = make_examples(10_000, 1000, merchants=1000)
    merchants = examples.features.select("merchant")
    encoder, x = Encoder.learn(merchants, examples.is_fraud, examples.weight)
    assert roc_auc_score(examples.is_fraud, encoder.encode(merchants)[:, 0]) > 0.7
    assert roc_auc_score(examples.is_fraud, x[:, 0]) == pytest.approx(0.5, abs=0.04)


def test_a_category_is_learned_even_if_it_is_not_among_the_commonest():
    examples = make_examples(10_000, 500, merchants=200)
    stolen = examples.is_fraud & (np.arange(10_000) % 25 == 0)
    merchants = examples.features.select(
        pl.when(pl.Series(stolen)).then(pl.lit("shady")).otherwise("merchant")
    )
    encoder, _ = Encoder.learn(
        merchants.to_series().to_frame("m"), examples.is_fraud, examples.weight
    )
    shady, unseen = encoder.encode(pl.DataFrame({"m": ["shady", "unseen"]}))
    assert shady[0] > 1
    assert not shady[1:].any()
    assert not unseen.any()


def test_thinning_keeps_frauds_and_hard_rows_and_the_total_weight():
    examples = make_examples(60_000, 100)
    signal = examples.features["signal"].to_numpy()
    rows = Rows(signal[:, None], examples.is_fraud, examples.weight)
    thinned = thin(rows, seed=0)
    assert len(thinned) < len(rows) / 3
    assert thinned.frauds == 100
    assert (thinned.x > 2.5).sum() > 0.9 * (signal > 2.5).sum()
    assert thinned.weight.sum() == pytest.approx(rows.weight.sum(), rel=0.03)
    assert len(thin(rows, seed=0, max_rows=2000)) == pytest.approx(2000, rel=0.1)


def test_a_model_without_weights_sees_rows_in_proportion_to_them():
    weight = np.random.default_rng(0).choice([1.0, 9.0], 2000)
    drawn = unweighted(Rows(np.float32(weight[:, None]), np.arange(2000) < 200, weight), seed=0)
    assert (drawn.x == 9).mean() == pytest.approx(0.9, abs=0.05)


def test_an_exported_forest_scores_as_scikit_learn_does():
    _, x = Encoder.learn(TRAIN.features, TRAIN.is_fraud, TRAIN.weight)
    trees = [
        DecisionTreeClassifier(max_features=3, min_samples_leaf=3, splitter=kind, random_state=0)
        for kind in ("best", "random")
    ]
    trees = [tree.fit(x, TRAIN.is_fraud) for tree in trees]
    on_a_threshold = np.tile(x[0], (200, 1))
    splits = np.flatnonzero(np.isfinite(trees[0].tree_.threshold))[:200]
    on_a_threshold[np.arange(len(splits)), trees[0].tree_.feature[splits]] = trees[
        0
    ].tree_.threshold[splits]
    x = np.vstack([x, on_a_threshold, np.where(np.eye(*x.shape, dtype=bool), np.nan, x)])
    expected = np.mean([tree.predict_proba(x)[:, 1] for tree in trees], axis=0)
    np.testing.assert_allclose(sigmoid(as_forest(trees).margin(x)), expected, atol=1e-3)
