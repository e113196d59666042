import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fraud_core.decisions import costs
from fraud_core.errors import CannotTrain
from fraud_core.models import calibration
from fraud_core.models.recipe import Recipe
from fraud_core.settings.money import Costs
from fraud_core.training import archive, measures, refit
from fraud_core.training.trials import forecast_of, try_recipe
from tests.training.made_up import (
    LOGISTIC,
    conclusion,
    relabelled,
    training_set,
    true_log_odds,
    validation_of,
)

EVERY_STEP = Recipe(model="logistic", resampler="smote", selector="chi2", keep=3)


@pytest.mark.parametrize("folds", [1, 3])
def test_no_statistic_of_held_out_or_later_rows_reaches_a_forecast(folds):
    data = training_set(3000, folds, gap=100)
    validation = validation_of(data)
    before = forecast_of(validation, try_recipe(validation, EVERY_STEP))

    for fold in data.folds:
        # Spoil all that the fold may not learn from: its own rows, the gap and the future.
        witnesses = fold.validate[::20]
        held_out = np.arange(3000) > fold.train.max()
        spoilt = pl.Series(held_out & ~np.isin(np.arange(3000), witnesses))
        features = data.features.with_columns(
            *(pl.when(spoilt).then(pl.col(n) * -50 + 7).otherwise(n) for n in "abc"),
            kind=pl.when(spoilt).then(pl.lit("web")).otherwise("kind"),
        )
        rows = data.rows.with_columns(pl.when(spoilt).then(pl.col("loss") * 99).otherwise("loss"))
        labels = np.where(held_out, np.arange(3000) % 3 == 0, validation.is_fraud)
        changed = validation_of(relabelled(replace(data, features=features, rows=rows), labels))
        after = forecast_of(changed, try_recipe(changed, EVERY_STEP))

        assert not np.array_equal(after.probability, before.probability)
        for figure in ("probability", "tuned_threshold"):
            assert np.array_equal(*(getattr(f.only(witnesses), figure) for f in (before, after)))


def test_only_real_rows_that_the_fit_never_saw_are_calibrated_on_and_measured(monkeypatch):
    data = training_set(3000)
    row_with_loss = {loss: row for row, loss in enumerate(data.rows["loss"])}
    calibrated, fit_calibrator = [], calibration.fit_calibrator

    def watch(raw, is_fraud, loss, weight):
        calibrated.append(([row_with_loss[each] for each in loss], raw, is_fraud, weight))
        return fit_calibrator(raw, is_fraud, loss, weight)

    monkeypatch.setattr(calibration, "fit_calibrator", watch)
    trial = conclusion(data, [EVERY_STEP]).winner.trial

    validation = validation_of(data)
    unseen = np.full(3000, np.nan)
    for fold in (validation.warm_up, *data.folds):
        assert fold.train.max() < fold.validate.min()
        unseen[fold.validate] = validation.score(EVERY_STEP, fold)
    assert len(calibrated) > len(data.folds)
    for rows, raw, is_fraud, weight in calibrated:
        assert len(set(rows)) == len(rows) and weight.max() == 1
        assert np.array_equal(raw, unseen[rows])
        assert np.array_equal(is_fraud, validation.is_fraud[rows])
    assert trial.metrics["frauds"] == validation.is_fraud[1200:].sum()
    assert trial.metrics["expected_frauds"] == pytest.approx(trial.metrics["frauds"], rel=0.35)


def test_a_fold_is_calibrated_on_the_labels_known_at_its_start():
    data = training_set(3000, folds=2)
    reported_late = data.rows["is_fraud"].to_numpy() | (np.arange(3000) % 10 == 0)
    later = replace(data, rows=data.rows.with_columns(is_fraud=reported_late))
    one, other = (
        forecast_of(v, try_recipe(v, LOGISTIC)) for v in map(validation_of, (data, later))
    )
    assert np.array_equal(one.probability, other.probability)


def test_calibration_follows_the_latest_fit_where_earlier_ones_understated_risk():
    data = training_set(20_000)
    validation, truth = validation_of(data), true_log_odds(data.features)
    raw = truth - 1
    raw[data.folds[-1].validate] += 1
    calibrator, _ = validation.calibrate(raw, np.arange(20_000), validation.is_fraud)
    total = calibrator.probability(truth, validation.loss).sum()
    assert total == pytest.approx(validation.is_fraud.sum(), rel=0.25)


def test_slow_labels_do_not_make_the_final_model_overstate_fraud():
    data = training_set(12_000)
    half_known = (
        replace(f, train_is_fraud=f.train_is_fraud & (f.train % 2 == 0)) for f in data.folds
    )
    model = conclusion(replace(data, folds=tuple(half_known)), [LOGISTIC])
    total = model.winner.model.bundle.probability(data.features, data.rows["loss"].to_numpy()).sum()
    assert total == pytest.approx(data.rows["is_fraud"].sum(), rel=0.15)


def test_a_weighted_sample_gives_the_figures_and_probabilities_of_the_whole():
    whole = training_set(12_000)
    is_fraud = whole.rows["is_fraud"].to_numpy()
    kept = np.flatnonzero(is_fraud | (np.arange(12_000) % 4 == 0))
    folds = tuple(
        replace(
            fold,
            train=np.flatnonzero(np.isin(kept, fold.train)),
            train_is_fraud=is_fraud[np.intersect1d(kept, fold.train)],
            validate=np.flatnonzero(np.isin(kept, fold.validate)),
        )
        for fold in whole.folds
    )
    rows = whole.rows[kept].with_columns(weight=np.where(is_fraud[kept], 1.0, 4.0))
    sample = replace(whole, features=whole.features[kept], rows=rows, folds=folds)

    full, sampled = (conclusion(data, [LOGISTIC]) for data in (whole, sample))
    for name in ("savings_ratio", "average_precision", "expected_frauds"):
        expected = full.winner.trial.metrics[name]
        assert sampled.winner.trial.metrics[name] == pytest.approx(expected, rel=0.1)
    total = sampled.winner.model.bundle.probability(
        whole.features, whole.rows["loss"].to_numpy()
    ).sum()
    assert total == pytest.approx(is_fraud.sum(), rel=0.1)


@pytest.mark.parametrize("frauds", [5, 1, 0])
def test_a_fold_with_too_few_frauds_is_left_out_with_a_reason(frauds):
    data = training_set(3000)
    is_fraud = data.rows["is_fraud"].to_numpy().copy()
    is_fraud[np.flatnonzero(is_fraud[:1200])[frauds:]] = False
    data = relabelled(data, is_fraud)

    assert (
        f"fold 1 has too few known frauds to learn from ({frauds},"
        in (validation_of(data).skipped_folds[0])
    )
    winner = conclusion(data, [LOGISTIC]).winner
    assert len(winner.trial.metrics["savings_ratio_by_fold"]) == 2
    with pytest.raises(CannotTrain, match=r"too few known frauds.*fraud ingest --history"):
        conclusion(replace(data, folds=data.folds[:1]), [LOGISTIC])


def test_figures_that_are_undefined_are_null():
    data = training_set(3000, folds=1)
    data = relabelled(data, data.rows["is_fraud"].to_numpy() & (np.arange(3000) < 1200))
    metrics = conclusion(data, [LOGISTIC]).winner.trial.metrics
    assert [metrics[name] for name in ("savings_ratio", "roc_auc", "recall")] == [None] * 3
    json.dumps(metrics, allow_nan=False)


def test_the_tuned_threshold_is_the_best_of_all_thresholds():
    rng = np.random.default_rng(0)
    probability = rng.random(300).round(2)
    is_fraud, loss = rng.random(300) < probability**3, rng.choice([0.0, 8.0, 30.0], 300)
    weight = rng.choice([1.0, 3.0], 300)

    def saved(threshold):
        alerted = (probability >= threshold) & (loss > 0)
        return costs.savings(alerted, is_fraud, loss, Costs(), weight).saved

    best = measures.best_threshold(probability, is_fraud, loss, weight, Costs())
    assert saved(best) == max(map(saved, probability)) > 0
    assert measures.best_threshold(probability, is_fraud, loss, weight, Costs(review=99)) == 1


def test_a_run_of_frauds_on_one_card_counts_as_one_piece_of_evidence():
    gains = np.r_[np.ones(30), np.zeros(5000)]
    apart = measures.paired_difference(gains, np.arange(5030))
    together = measures.paired_difference(gains, np.r_[np.zeros(30, int), np.arange(1, 5001)])
    assert apart.value == together.value == 30
    assert apart.low == pytest.approx(30 - 1.96 * 30**0.5, abs=2)
    assert together.low == 0


def test_the_stored_sample_is_bounded_and_stands_for_all_validation_rows(monkeypatch):
    monkeypatch.setattr(refit, "SAMPLE_ROWS", 1000)
    validation = validation_of(training_set())
    trial = try_recipe(validation, LOGISTIC)
    sample = refit.validation_sample(validation, trial)
    assert len(sample) == 1000
    assert sample["weight"].sum() == pytest.approx(3600, rel=0.05)
    frauds = sample.filter("is_fraud")["weight"].sum()
    assert frauds == pytest.approx(trial.metrics["frauds"], rel=0.1)


def test_a_training_set_survives_packing():
    data = training_set(500, folds=4)
    back = archive.unpack(archive.pack(data))
    assert back.features.equals(data.features) and back.rows.equals(data.rows)
    assert (back.as_of, back.spec, back.provenance) == (data.as_of, data.spec, data.provenance)
    for one, other in zip(back.folds, data.folds, strict=True):
        assert all(map(np.array_equal, vars(one).values(), vars(other).values()))


def test_a_rise_in_fraud_during_the_last_fold_is_not_counted_twice():
    def risen(data, first):
        lift = 1.5 * (np.arange(len(data.rows)) >= first)
        chance = np.random.default_rng(5).logistic(size=len(lift))
        return relabelled(data, chance < true_log_odds(data.features) + lift)

    data = training_set(folds=1)
    data, later = risen(data, data.folds[0].validate[0]), risen(training_set(seed=1), 0)
    loss = later.rows["loss"].to_numpy()

    def expected_share(young):
        model = conclusion(replace(data, young=young), [LOGISTIC]).winner.model
        return model.bundle.probability(later.features, loss).sum() / later.rows["is_fraud"].sum()

    assert expected_share(pl.DataFrame()) > 1.4
    assert expected_share(later.features.with_columns(loss=loss)) == pytest.approx(1, abs=0.15)
