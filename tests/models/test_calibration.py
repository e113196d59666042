import numpy as np
import pytest

from fraud_core.models.calibration import fit_calibrator
from fraud_core.models.rows import CannotFit, sigmoid


def traffic(rows, centre, seed=0):
    """True log-odds, the labels drawn from them, and losses."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(centre, 2.5, rows)
    return truth, rng.random(rows) < sigmoid(truth), rng.lognormal(3.5, 1.2, rows)


def calibrated(raw, is_fraud, loss):
    return fit_calibrator(raw, is_fraud, loss, np.ones(len(raw)))


def test_a_few_dozen_frauds_give_no_ties_and_no_zeros():
    truth, is_fraud, loss = traffic(15_000, -9)
    assert 24 <= is_fraud.sum() <= 48
    calibrator = calibrated(3 * truth + 20, is_fraud, loss)
    curve = calibrator.probability(np.linspace(-80, 40, 500), np.full(500, 50.0))
    assert (np.diff(curve) > 0).all()
    assert 0 < curve[0] < curve[-1] < 1
    assert calibrator.probability(3 * truth + 20, loss).sum() == pytest.approx(is_fraud.sum(), 0.02)


def test_many_frauds_straighten_a_bent_score():
    truth, is_fraud, loss = traffic(60_000, -4)
    raw = np.where(truth > -1, 4 * (truth + 1), truth + 1)
    error = calibrated(raw, is_fraud, loss).probability(raw, loss) - sigmoid(truth)
    assert np.abs(error[truth > -3]).mean() < 0.015


def test_weighted_rows_stand_for_those_left_out():
    truth, is_fraud, loss = traffic(60_000, -6)
    kept = is_fraud | (np.arange(len(truth)) % 10 == 0)
    weight = np.where(is_fraud, 1.0, 10.0)[kept]
    calibrator = fit_calibrator(truth[kept], is_fraud[kept], loss[kept], weight)
    assert calibrator.probability(truth, loss).sum() == pytest.approx(is_fraud.sum(), rel=0.1)


def test_a_score_that_holds_the_amount_matches_both_count_and_loss():
    truth, is_fraud, loss = traffic(60_000, -6)
    calibrator = calibrated(truth + np.log(loss), is_fraud, loss)
    truth, _, loss = traffic(60_000, -6, seed=1)
    probability = calibrator.probability(truth + np.log(loss), loss)
    assert probability.sum() == pytest.approx(sigmoid(truth).sum(), rel=0.1)
    assert probability @ loss == pytest.approx(sigmoid(truth) @ loss, rel=0.15)


def test_the_amount_is_left_out_where_it_adds_only_noise():
    assert calibrated(*traffic(30_000, -7)).loss_cap is None


@pytest.mark.parametrize(
    "distort",
    [
        lambda truth, _: np.sinh(truth) * 1e3,
        lambda truth, _: np.where(truth > -2, 9.0, -9.0),
        lambda truth, _: np.zeros_like(truth),
        lambda truth, _: -truth,
        lambda truth, is_fraud: truth + 100 * is_fraud,
    ],
    ids=["wild", "two values", "constant", "backwards", "perfect"],
)
def test_a_degenerate_score_still_sums_to_the_count(distort):
    truth, is_fraud, loss = traffic(10_000, -6)
    raw = distort(truth, is_fraud)
    probability = calibrated(raw, is_fraud, loss).probability(raw, loss)
    assert probability.sum() == pytest.approx(is_fraud.sum(), rel=0.02)
    assert (np.diff(probability[np.argsort(raw)]) >= -1e-12).all()


def test_frauds_that_lose_nothing_can_be_calibrated_on():
    truth, is_fraud, loss = traffic(5_000, -5)
    probability = calibrated(truth, is_fraud, 0 * loss).probability(truth, loss)
    assert probability.sum() == pytest.approx(is_fraud.sum(), rel=0.02)


@pytest.mark.parametrize("frauds", [0, 1])
def test_too_few_frauds_is_a_reason_to_skip(frauds):
    with pytest.raises(CannotFit, match=f"calibration needs at least 2 and has {frauds}"):
        calibrated(np.arange(100.0), np.arange(100) < frauds, np.ones(100))
