from dataclasses import replace

import numpy as np
import pytest

from fraud_core.training import holds
from fraud_core.training.promotion import gain_over_champion, obstacle, propose
from fraud_core.training.refit import Refit
from fraud_core.training.search import retrain
from fraud_core.training.trials import Trial
from tests.training.made_up import (
    LOGISTIC,
    ONE_FEATURE,
    XGBOOST,
    champion_of,
    relabelled,
    search_of,
    settings,
    training_set,
    trial_with_noise,
    validation_of,
)

DATA = training_set()
SEARCH = search_of(DATA)
VALIDATION = SEARCH.validation
SHARP = trial_with_noise(VALIDATION, XGBOOST, 0)
CLOSE = trial_with_noise(VALIDATION, LOGISTIC, 0.3)
BLUNT = trial_with_noise(VALIDATION, LOGISTIC, 5)


@pytest.fixture(scope="module")
def champion():
    return champion_of(DATA)


def proposal(champions_trial, champion, validation=VALIDATION):
    return propose(validation, SEARCH.provenance, SHARP, [SHARP, champions_trial], champion)


def doubts(trial, champion, validation=VALIDATION, model=None, findings=()):
    refit = Refit(trial, model or champion.model)
    return "; ".join(holds.doubts(validation, refit, champion, findings))


def test_a_new_recipe_needs_an_interval_above_zero(champion):
    clear, unclear = proposal(BLUNT, champion), proposal(CLOSE, champion)
    assert clear.successor is SHARP and clear.gain.low > 0
    assert unclear.successor is CLOSE and unclear.gain.low < 0 < unclear.gain.high
    ratios = [trial.metrics["savings_ratio"] for trial in (SHARP, BLUNT)]
    assert clear.gain.value == pytest.approx(ratios[0] - ratios[1])


def test_with_no_new_rows_the_champion_stays():
    assert proposal(CLOSE, champion_of(DATA, is_current=True)).successor is None


def test_when_its_recipe_cannot_be_fitted_the_champion_itself_must_be_beaten(champion):
    skipped = Trial(LOGISTIC, "skipped", "too few frauds")
    weak = replace(champion_of(DATA, ONE_FEATURE), recipe=LOGISTIC)
    assert proposal(skipped, champion).doubts
    for beaten in (weak, replace(champion, model=None)):
        assert proposal(skipped, beaten).successor is SHARP and not proposal(skipped, beaten).doubts


def test_savings_are_compared_under_the_configured_rule(champion):
    never = validation_of(DATA, decision={"rule": "fixed_threshold", "threshold": 1.0})
    found = proposal(BLUNT, champion, never)
    assert found.gain.value == 0 and found.successor is BLUNT


def test_a_refit_that_is_clearly_worse_than_the_champion_itself_is_held(champion):
    assert not doubts(CLOSE, champion)
    assert "than the champion itself" in doubts(BLUNT, champion)
    # Rows that the champion learned from prove nothing in its favour.
    assert "itself" not in doubts(BLUNT, champion_of(DATA, seen_rows=len(DATA.rows)))


def test_a_refit_far_below_the_champions_record_is_held_and_a_sound_one_takes_over():
    weekly = champion_of(DATA, seen_rows=len(DATA.rows))
    is_fraud = DATA.rows["is_fraud"].to_numpy()
    shuffled = relabelled(DATA, np.random.default_rng(0).permutation(is_fraud))
    end, after = retrain(shuffled, settings(), weekly, [LOGISTIC])
    assert after is weekly and "its ROC AUC is 0." in end.doubts[0]
    for seed in range(1, 6):
        end, after = retrain(training_set(seed=seed), settings(), weekly, [LOGISTIC])
        assert after.model is end.successor.model


def test_a_refit_that_saves_nothing_is_held_but_not_for_want_of_reviewers(champion):
    assert "save nothing" in doubts(CLOSE, champion, validation_of(DATA, costs={"review": 1e6}))
    assert not doubts(CLOSE, champion, validation_of(DATA, review={"daily_capacity": 0}))


@pytest.mark.parametrize(("threshold", "is_held"), [(0.005, True), (0.07, False), (0.8, True)])
def test_a_severalfold_change_of_alert_volume_is_held(champion, threshold, is_held):
    validation = validation_of(DATA, decision={"rule": "tuned_threshold"})
    old, new = (replace(champion.model, tuned_threshold=each) for each in (0.1, threshold))
    found = doubts(CLOSE, replace(champion, model=old), validation, new)
    assert ("alerts on the latest fold" in found) == is_held


def test_a_champion_that_learned_from_a_retracted_file_gives_way_only_to_a_sound_refit():
    flagged = replace(champion_of(DATA, is_current=True), learned_from_retracted=True)
    assert proposal(CLOSE, flagged).successor is CLOSE
    assert not obstacle(flagged, has_changed=False, is_manual=False, is_chosen_by_a_person=True)
    by_threshold = validation_of(DATA, decision={"rule": "tuned_threshold"})
    busier = replace(flagged.model, tuned_threshold=0.001)
    assert not doubts(CLOSE, flagged, by_threshold, busier)
    assert "a gap" in doubts(CLOSE, flagged, findings=["a gap"])
    assert "ROC AUC" in doubts(trial_with_noise(VALIDATION, LOGISTIC, 50), flagged)


def test_an_open_finding_about_labels_holds_a_refit_if_the_champion_can_go_on(champion):
    assert "a gap" in doubts(CLOSE, champion, findings=["a gap"])
    broken = replace(champion, model=None)
    assert not doubts(CLOSE, broken, model=champion.model, findings=["a gap"])


def test_wrong_verdicts_on_the_champions_own_alerts_do_not_count_in_its_favour():
    champion = champion_of(DATA, ONE_FEATURE)
    loss, is_fraud = (DATA.rows[name].to_numpy() for name in ("loss", "is_fraud"))
    is_alert = champion.model.bundle.probability(DATA.features, loss) * loss >= 5
    wrong = is_alert & ~is_fraud & (np.arange(len(loss)) % 3 == 0)

    def gain(by_verdict):
        rows = DATA.rows.with_columns(is_fraud=is_fraud | wrong, by_verdict=by_verdict)
        validation = validation_of(replace(DATA, rows=rows))
        trial = trial_with_noise(validation, LOGISTIC, 0)
        return gain_over_champion(validation, trial, champion).value

    assert gain(np.zeros_like(wrong)) < 0 < gain(wrong)
