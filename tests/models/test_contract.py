"""What every registered model promises."""

import subprocess
import sys
from functools import cache

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from fraud_core.models.pipeline import fit
from fraud_core.models.recipe import Recipe
from fraud_core.models.zoo import MODELS
from tests.models.examples import COSTS, make_bundle, make_examples

TRAIN, HELD_OUT, LATER = (make_examples(900, 60, seed, merchants=4, apart=3) for seed in range(3))
SHORT = {"epochs": 3, "learning_rate": 0.005, "min_batches": 25}
RECIPES = {
    name: Recipe(model=name, params=SHORT if "epochs" in model.params else {})
    for name, model in MODELS.items()
}
RECIPES["blend"] = Recipe(
    model="blend",
    members=(
        Recipe(model="xgboost", cost_sensitive=True),
        Recipe(model="logistic", selector="su", resampler="smote"),
    ),
)
every_model = pytest.mark.parametrize("name", RECIPES)

RELOAD = """
import pathlib, numpy, polars
from fraud_core.models.bundle import Bundle

features = polars.read_parquet("features.parquet")
for path in pathlib.Path().glob("*.zip"):
    bundle = Bundle.from_bytes(path.read_bytes())
    numpy.save(path.stem, bundle.probability(features, features["amount"].to_numpy()))
"""


@cache
def bundle(name):
    return make_bundle(RECIPES[name], TRAIN, HELD_OUT)


@cache
def probability(name):
    return bundle(name).probability(LATER.features, LATER.loss)


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    """A folder that was a new process's home and working folder while it loaded every model."""
    folder = tmp_path_factory.mktemp("bundles")
    LATER.features.write_parquet(folder / "features.parquet")
    for name in RECIPES:
        (folder / f"{name}.zip").write_bytes(bundle(name).to_bytes())
    environment = {"HOME": str(folder), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", RELOAD], cwd=folder, env=environment, check=True)
    return folder


@every_model
def test_it_ranks_later_frauds_first_and_counts_them(name):
    assert roc_auc_score(LATER.is_fraud, probability(name)) > 0.85
    assert probability(name) @ LATER.weight == pytest.approx(LATER.is_fraud.sum(), rel=0.35)


@every_model
def test_a_new_process_gives_the_same_scores(name, reloaded):
    np.testing.assert_allclose(np.load(reloaded / f"{name}.npy"), probability(name), rtol=1e-3)


def test_no_library_leaves_a_file_behind(reloaded):
    assert {path.suffix for path in reloaded.iterdir()} == {".zip", ".npy", ".parquet"}


@every_model
def test_a_score_does_not_depend_on_its_batch(name):
    for row in (0, 17):
        alone = bundle(name).probability(LATER.features[row], LATER.loss[[row]])
        assert alone == pytest.approx(probability(name)[row], rel=1e-3)
    assert bundle(name).probability(LATER.features[:0], LATER.loss[:0]).shape == (0,)


@every_model
def test_rows_unlike_any_seen_get_a_probability(name):
    strange = LATER.features[:4].with_columns(
        country=pl.Series(["Atlantis", None, "", "DE"]),
        signal=pl.Series([None, np.inf, -3e38, np.nan], dtype=pl.Float32),
        amount=pl.Series([0, 1e12, None, -5], dtype=pl.Float32),
    )
    scores = bundle(name).probability(strange, np.array([0, 1e12, 1, 0]))
    assert ((scores > 0) & (scores <= 1)).all()


@every_model
def test_a_column_that_never_varied_in_training_changes_nothing(name):
    woken = LATER.features[:50].with_columns(constant=pl.lit(900.0), empty=pl.lit(-70.0))
    scores = bundle(name).probability(woken, LATER.loss[:50])
    np.testing.assert_allclose(scores, probability(name)[:50], rtol=1e-3)


@every_model
def test_attributions_name_what_gives_frauds_away(name):
    pushes = bundle(name).attributions(LATER.features.filter(LATER.is_fraud))
    assert pushes.shape == (60, LATER.features.width)
    push = dict(zip(bundle(name).columns, pushes.mean(axis=0), strict=True))
    assert max(push, key=push.get) == "signal"
    assert push["constant"] == push["empty"] == 0


@pytest.mark.parametrize("name", ["xgboost", "catboost", "random_forest", "svm", "mlp", "blend"])
def test_the_same_data_and_seed_give_the_same_model(name):
    again = fit(RECIPES[name], TRAIN, COSTS, seed=0)
    first = bundle(name).fitted
    np.testing.assert_array_equal(again.raw_score(LATER.features), first.raw_score(LATER.features))
