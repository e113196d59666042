"""Features against a slow, obvious reference, and against everything that a night can't know."""

from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fraud_core.features.catalogue import catalogue, narrowed
from fraud_core.features.functions import FUNCTIONS
from fraud_core.features.spec import FeatureSpec
from tests.features import reference
from tests.features.made_up import DAY, build, full_spec, is_known, released_spec, tonight, world

seeds, delays = st.integers(0, 10**6), st.sampled_from([0, 2, 7])


def nearly(features):
    return {
        name: value if value is None or name == "kind" else pytest.approx(value, 2e-3, 1e-4)
        for name, value in features.items()
    }


def test_these_tests_cover_every_function():
    assert {each.function for each in full_spec(7).aggregates} == set(FUNCTIONS)


@settings(max_examples=5)
@given(seeds, delays)
def test_a_released_models_features_agree_with_the_reference(seed, delay):
    rows, labels = world(seed)
    seen, _ = reference.as_seen(rows, labels, delay, version=1)
    built = build(rows, labels, released_spec(delay)).iter_rows(named=True)
    for me, got in zip((row for row in seen if row.age == 0), built, strict=True):
        assert got == nearly(reference.released_features(me, seen, max(delay, 1)))


@settings(max_examples=6)
@given(seeds, delays, st.sampled_from([0, 5]))
def test_features_agree_with_the_reference(seed, delay, behind):
    rows, labels = world(seed)
    seen, old = reference.as_seen(rows, labels, delay, 2, behind)
    reference.number_series(old + seen)
    lag = max(delay, 1) + behind
    built = build(rows, labels, full_spec(delay), behind=behind).iter_rows(named=True)
    for me, got in zip((row for row in seen if row.age == 0), built, strict=True):
        released = reference.released_features(me, seen, lag)
        assert got == nearly(released | reference.later_features(me, seen, old, lag, behind))


@settings(max_examples=15)
@given(seeds, delays)
def test_nothing_that_the_night_cannot_know_changes_a_feature(seed, delay):
    rows, labels = world(seed)
    spec = full_spec(delay)
    known = [label for label in labels if is_known(label, delay) and label[1] < DAY]
    accused = {label[0] for label in known if label[2]}
    arrived = [row for row in rows if row["first_night"] <= DAY]
    needed = [
        row
        for row in arrived
        if (DAY - row["business_day"]).days < (180 if row["row_id"] in accused else delay + 31)
    ]
    assert len(needed) < len(arrived) < len(rows) and len(known) < len(labels)

    assert_frame_equal(build(rows, labels, spec), build(needed, known, spec), check_exact=True)


def test_a_verdict_changes_only_the_features_of_verdicts():
    rows, _ = world(4)
    yesterday = DAY - timedelta(1)
    young = [
        row["row_id"] for row in rows if row["first_night"] == row["business_day"] == yesterday
    ]
    verdicts = [(row, yesterday, row % 2 == 0, False, None, DAY, 1, True) for row in young]
    without, reviewed = (build(rows, labels, full_spec(7)) for labels in ([], verdicts))
    changed = [name for name in without.columns if not without[name].equals(reviewed[name])]
    assert changed and all("verdict" in name for name in changed)


def test_a_rows_features_do_not_depend_on_the_rows_scored_with_it():
    rows, labels = world(1)
    together = build(rows, labels, full_spec(2))
    alone = build(rows, labels, full_spec(2), tonight(rows)[3:5])
    assert_frame_equal(alone, together[3:5], check_exact=True)


def test_a_stored_list_is_all_that_is_computed_and_each_feature_keeps_its_value():
    rows, labels = world(5)
    spec = full_spec(2)
    few = FeatureSpec.model_validate_json(spec.with_only(spec.aggregates[3::11]).model_dump_json())
    assert_frame_equal(build(rows, labels, few), build(rows, labels, spec)[:, 3::11])


def test_a_model_keeps_the_features_that_drift_and_its_reasons_need():
    kept = [feature.name for feature in catalogue(narrowed(full_spec(7), ["shop+risk.count_7d"]))]
    assert kept == ["amount", "labels.days_behind", "shop+risk.frauds_180d", "shop+risk.count_7d"]


@pytest.mark.parametrize(
    "spec",
    [released_spec(2, has_card=False), released_spec(2, has_card=False, roles={}), full_spec(2)],
)
def test_a_first_day_with_no_history_or_no_cards_has_every_described_feature(spec):
    built = build(tonight(world(2)[0]), [], spec)
    assert built.columns == [feature.name for feature in catalogue(spec)]
    assert built.select(pl.col(pl.Float32).is_finite().all()).to_numpy().all()
