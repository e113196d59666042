import json

import polars as pl
import pytest

from fraud_core.monitoring.baseline import Baseline, learn_baseline
from fraud_core.monitoring.drift import Day, measure_drift
from tests.reports.traffic import FEATURES, day, featured, sampled

TRAINED = 28  # days, so the first night is a Monday


def flagged(rows, nights, trained=TRAINED, first_night=TRAINED):
    """For each night, the shifts that are over their limit, by feature."""
    watched = FEATURES + [name for name in rows.columns if name.startswith("noise")]
    learned = learn_baseline(sampled(rows, 0, trained - 1, 20_000), watched)
    baseline = Baseline.from_json(json.loads(json.dumps(learned.to_json())))
    recent, found = [], []
    for night in range(first_night, first_night + nights):
        sample = sampled(rows, night, night, 2000)
        recent = [Day(day(night), len(sample), baseline.observe(sample)), *recent[:6]]
        shifts = measure_drift(baseline, recent, threshold=0.08)
        found.append({shift.feature: shift for shift in shifts if shift.severity >= 1})
    return found


def changed(rows, when, **columns):
    return rows.with_columns(
        pl.when(when).then(new).otherwise(name).cast(rows[name].dtype).alias(name)
        for name, new in columns.items()
    )


@pytest.fixture(scope="module")
def rows():
    return featured(TRAINED + 14, 1500)


@pytest.mark.parametrize(("cards", "noise_columns"), [(30, 0), (300, 0), (3000, 0), (150, 400)])
def test_sixty_steady_nights_flag_nothing(cards, noise_columns):
    assert not any(flagged(featured(TRAINED + 60, cards, 7, noise_columns=noise_columns), 60))


@pytest.mark.parametrize("weekday", [0, 4, 5, 6])
def test_amounts_rising_by_half_are_flagged_and_dated_within_two_nights(weekday):
    first = TRAINED + 7 + weekday
    nights = flagged(featured(first + 2, 1000, weekday, dearer_from=first), first + 2 - TRAINED)
    assert not any(nights[:-2])
    shift = nights[-1]["amount"]
    assert shift.first_day == day(first)
    assert shift.observed > shift.expected + 0.08


@pytest.mark.parametrize("trained", [TRAINED, 4], ids=["seen", "never seen"])
def test_even_very_different_weekends_are_not_drift(rows, trained):
    weekend = pl.col("business_day").dt.weekday() > 5
    lavish = changed(rows, weekend, amount=pl.col("amount") * 2, category=pl.lit("travel"))
    assert not any(
        "amount" in night or "category" in night for night in flagged(lavish, 14, trained)
    )


def test_one_odd_day_is_not_lasting_drift(rows):
    holiday = changed(rows, pl.col("business_day") == day(30), amount=pl.col("amount") * 1.6)
    assert not any(flagged(holiday, 7))


@pytest.mark.parametrize(
    ("feature", "value", "condition"),
    [("amount", None, "missing"), ("country", "ZZ", "a rare or new value")],
)
def test_a_broken_column_is_flagged_the_same_night(rows, feature, value, condition):
    broken = changed(rows, pl.col("business_day") >= day(TRAINED), **{feature: pl.lit(value)})
    shift = flagged(broken, 1)[0][feature]
    assert (shift.condition, shift.expected, shift.observed) == (condition, 0, 1)


def test_a_flood_of_high_scores_is_flagged(rows):
    large = (pl.col("business_day") >= day(TRAINED)) & (pl.col("amount") > 120)
    assert list(flagged(changed(rows, large, probability=0.7), 2)[1]) == ["probability"]


def test_the_baseline_is_weighted_back_to_the_traffic(rows):
    training = rows.filter(pl.col("business_day") < day(TRAINED))
    small = pl.col("amount") < 30
    thinned = training.filter(small).gather_every(5).with_columns(weight=5.0)
    nights = rows.filter(pl.col("business_day") >= day(TRAINED))
    assert not any(flagged(pl.concat([thinned, training.filter(~small), nights]), 14))
