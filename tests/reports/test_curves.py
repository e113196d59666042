import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from fraud_core.monitoring.curves import model_curves
from fraud_core.ui.report.axes import number_axis


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    probability = (rng.random(20_000) ** 8).round(3)
    is_fraud = rng.random(len(probability)) < probability
    rows = pl.DataFrame({"probability": probability, "is_fraud": is_fraud, "empty": None})
    rows = rows.with_columns(
        weight=pl.when("is_fraud").then(1.0).otherwise(4.0),
        size=pl.col("probability").cast(pl.Float32),
        kind=(pl.col("probability") * 20).cast(pl.Int32).cast(pl.String),
        empty=pl.col("empty").cast(pl.Float32),
    )
    return rows.filter(pl.col("is_fraud") | (pl.int_range(pl.len()) % 4 == 0))


def test_the_areas_match_scikit_learn_with_weights_and_ties(sample):
    curves = model_curves(sample, {})
    truth, score, weight = sample.select("is_fraud", "probability", "weight")
    precision = average_precision_score(truth, score, sample_weight=weight)
    assert curves["average_precision"] == pytest.approx(precision)
    assert curves["roc_auc"] == pytest.approx(roc_auc_score(truth, score, sample_weight=weight))


def test_true_probabilities_lie_on_the_diagonal(sample):
    given, found = np.transpose(model_curves(sample, {})["calibration"])
    assert found == pytest.approx(given, abs=0.04)


def test_each_class_is_shared_out_whole_among_the_bars(sample):
    shown = model_curves(sample, {"size": 0.5, "kind": 0.3, "empty": 0.2})["distributions"]
    assert [feature["feature"] for feature in shown] == ["size", "kind", "empty"]
    for feature in shown:
        assert np.sum([bar[1:] for bar in feature["bars"]], axis=0) == pytest.approx([1, 1])


@pytest.mark.parametrize("values", [[0], [0.3], [-40, -3], [-5, 1234], [7e6]])
def test_an_axis_holds_its_values_and_zero(values):
    axis = number_axis(values)
    assert axis.low <= min(values) and max(values) <= axis.high
    assert (0, "0") in axis.ticks and 2 <= len(axis.ticks) <= 7
