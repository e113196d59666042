"""Features against a slow, obvious reference, and against everything that a night can't know."""

import math
import statistics
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fraud_core.features import matrix, window
from fraud_core.features.catalogue import catalogue
from fraud_core.features.spec import FeatureSpec
from fraud_core.timeline.knowledge import Labels

DAY = date(2025, 3, 30)  # 23 hours long in Berlin
ZONE = ZoneInfo("Europe/Berlin")
LABELS = {
    "row_id": pl.Int64,
    "business_day": pl.Date,
    "is_fraud": pl.Boolean,
    "from_column": pl.Boolean,
    "reported_day": pl.Date,
    "first_night": pl.Date,
    "rank": pl.Int32,
}
seeds, delays = st.integers(0, 10**6), st.sampled_from([0, 2, 7])


def spec_with(delay, **changes):
    roles = {"shop": "entity", "kind": "categorical", "risk": "numeric"}
    plain = {"timezone": ZONE.key, "has_card": True, "has_approved": True, "roles": roles}
    return FeatureSpec(delay_days=delay, **plain | changes)


def world(seed):
    """Transactions before, on and after DAY, some late, with labels that change their mind."""
    random = np.random.default_rng(seed)
    rows, labels = [], []
    for row_id in range(260):
        days = random.choice([0, 0, -1, int(random.integers(-45, 4)), int(random.integers(-9, 0))])
        at = datetime(2025, 3, 30, tzinfo=UTC) + timedelta(
            int(days), 300 * int(random.integers(250))
        )
        day = at.astimezone(ZONE).date()
        rows.append(
            {
                "row_id": row_id,
                "transaction_id": str(row_id),
                "occurred_at": at,
                "business_day": day,
                "first_night": day + timedelta(int(random.choice([0, 0, 0, 0, 0, 3]))),
                "amount": round(float(random.lognormal(3, 1.5) - 2), 2),
                "approved": bool(random.random() < 0.9),
                "card_id": random.choice([None, *"ABCDEF"]),
                "shop": random.choice([None, *"stuvwxyz"]),
                "kind": random.choice([None, *"klm"]),
                "risk": random.choice([None, 0.5, 2.0]),
            }
        )
        for rank in range(1, 1 + random.choice([0, 0, 0, 1, 2])):
            reported, arrived = (
                random.choice([None, day + timedelta(int(random.integers(12)))]) for _ in "12"
            )
            is_fraud = bool(random.random() < 0.7)
            from_column = is_fraud and not reported and bool(random.random() < 0.5)
            labels.append((row_id, day, is_fraud, from_column, reported, arrived, rank))
    files = [(DAY - timedelta(5), DAY - timedelta(5)), (DAY + timedelta(1), DAY + timedelta(1))]
    return rows, labels, files


def tonight(rows):
    return [row for row in rows if row["business_day"] == row["first_night"] == DAY]


def build(rows, labels, files, spec, targets=None):
    history = window.compact(pl.DataFrame(rows, spec.row_schema), spec)
    known = Labels(
        pl.DataFrame(labels, LABELS, orient="row").with_columns(is_verdict=False),
        files,
        spec.delay_days,
    )
    targets = pl.DataFrame(targets or tonight(rows), spec.row_schema)
    return matrix.build(targets, history, known, spec, DAY, DAY)


def is_known(label, delay):
    _, day, _, from_column, reported, arrived, _ = label
    if from_column or not (reported or arrived):
        reported = day + timedelta(delay)
    return all(night is None or night <= DAY for night in (reported, arrived))


def as_seen(rows, labels, delay):
    seen = []
    for row in (SimpleNamespace(**row) for row in rows):
        row.age = (DAY - row.business_day).days
        if not 0 <= row.age < max(delay, 1) + 30 or row.first_night > DAY:
            continue
        said = [label[2] for label in labels if label[0] == row.row_id and is_known(label, delay)]
        settled = row.age >= delay
        row.fraud = row.age > 0 and said[:1] == [True]
        row.genuine = row.age > 0 and not row.fraud and (settled or bool(said))
        row.paid = row.approved and row.amount > 0
        row.usual = row.paid and row.age > 0 and not row.fraud
        row.at, row.size = row.occurred_at.timestamp(), abs(row.amount)
        seen.append(row)
    return seen


def ratio(above, below):
    return above / below if below else None


def days_seen(seen, days):
    return len({row.age for row in seen if row.age < days})


def known_frauds(me, same, lag):
    frauds = [row.at for row in same if row.fraud]
    last_genuine = max((row.at for row in same if row.genuine), default=None)
    run = [at for at in frauds if last_genuine is None or at > last_genuine]
    yield "run_length", len(run)
    for name, at in {
        "first_fraud": min(frauds, default=None),
        "last_fraud": max(frauds, default=None),
        "last_genuine": last_genuine,
        "run_start": min(run, default=None),
    }.items():
        yield f"days_since_{name}", at and (me.at - at) / 86_400
    for days in (1, 7, 30):
        judged = [r.fraud for r in same if r.age < lag + days and (r.fraud or r.genuine)]
        yield f"frauds_{days}d", sum(judged)
        yield f"fraud_rate_{days}d", ratio(sum(judged), len(judged))
    yield "declines_1d", sum(row.age == 0 and not row.approved for row in same)


def of_card(me, same, seen):
    usual = [row.size for row in same if row.usual]
    usual = statistics.median(usual) if usual else None
    yield "usual_amount", usual
    yield "amount_to_usual", ratio(me.size, usual)
    largest = max((row.size for row in same if row.genuine and row.paid), default=None)
    yield "amount_to_largest", ratio(me.size, largest)
    for minutes in (10, 60, 1440):
        within = [row for row in same if 0 <= me.at - row.at < minutes * 60]
        yield f"count_{minutes}m", len(within)
        yield f"spend_{minutes}m", sum(row.size for row in within if row.paid)
    for days in (1, 7, 30):
        within = [row for row in same if row.age < days]
        yield f"count_{days}d", len(within) / days_seen(seen, days)
        yield f"spend_{days}d", sum(r.size for r in within if r.paid) / days_seen(seen, days)
    for days in (1, 7, 14):
        yield (
            f"unusual_{days}d",
            sum(bool(usual) and r.size > 3 * usual for r in same if r.age < days),
        )
    gaps = [(row.at - me.at) / 60 for row in same if row is not me]
    yield "count_next_hour", sum(0 < gap <= 60 for gap in gaps)
    yield "minutes_since_previous", min((-gap for gap in gaps if gap <= 0), default=None)
    yield "minutes_until_next", min((gap for gap in gaps if gap > 0), default=None)
    yield "largest_today", max(row.size for row in same if row.age == 0)
    yield "smallest_today", min(row.size for row in same if row.age == 0)
    yield "largest_lately", max((row.size for row in same if row.age in (1, 2)), default=None)


def of_shop(same, seen):
    daily = sum(row.age < 30 for row in same) / days_seen(seen, 30)
    yield "count_30d", daily
    yield "busyness", sum(row.age == 0 for row in same) / daily


def of_kind(same, seen):
    def judged(rows):
        return [row.fraud for row in rows if row.fraud or row.genuine]

    expected = statistics.mean(judged(seen)) * len(judged(same))
    yield "fraud_lift", (sum(judged(same)) + 2) / (expected + 2)
    yield "share", len(same) / len(seen)


def of_shop_or_kind(me, same, seen):
    usual = [math.log1p(row.size) for row in same if row.usual]
    yield "amount_to_usual", me.size / math.expm1(statistics.mean(usual)) if usual else None
    earlier = [row for row in seen if me.card_id and row.card_id == me.card_id and row.age > 0]
    yield "share_of_card", ratio(sum(row in same for row in earlier), len(earlier))


def reference(me, seen, lag):
    cards, shops, kinds = (
        [row for row in seen if getattr(row, key) == getattr(me, key)]
        for key in ("card_id", "shop", "kind")
    )
    families = {
        "card_id": [*of_card(me, cards, seen), *known_frauds(me, cards, lag)],
        "shop": [
            *of_shop(shops, seen),
            *known_frauds(me, shops, lag),
            *of_shop_or_kind(me, shops, seen),
        ],
        "kind": [*of_kind(kinds, seen), *of_shop_or_kind(me, kinds, seen)],
    }
    return {
        "amount": me.amount,
        "amount.cents": round(me.size * 100) % 100,
        "occurred_at.hour": me.occurred_at.astimezone(ZONE).hour,
        "approved": float(me.approved),
        "risk": me.risk,
        "kind": me.kind,
    } | {
        f"{key}.{name}": value if key == "kind" or getattr(me, key) else None
        for key, family in families.items()
        for name, value in family
    }


@settings(max_examples=8)
@given(seeds, delays)
def test_features_agree_with_the_reference(seed, delay):
    rows, labels, files = world(seed)
    seen = as_seen(rows, labels, delay)
    built = build(rows, labels, files, spec_with(delay))
    for me, got in zip((r for r in seen if r.age == 0), built.iter_rows(named=True), strict=True):
        assert got == {
            name: value if value is None or name == "kind" else pytest.approx(value, rel=2e-3)
            for name, value in reference(me, seen, max(delay, 1)).items()
        }


@settings(max_examples=15)
@given(seeds, delays)
def test_nothing_that_the_night_cannot_know_changes_a_feature(seed, delay):
    rows, labels, files = world(seed)
    spec = spec_with(delay)
    arrived = [row for row in rows if row["first_night"] <= DAY]
    in_window = [row for row in arrived if (DAY - row["business_day"]).days < spec.lookback_days]
    known = [label for label in labels if is_known(label, delay) and label[1] < DAY]
    assert len(in_window) < len(arrived) < len(rows) and len(known) < len(labels)

    assert_frame_equal(
        build(rows, labels, files, spec), build(in_window, known, files[:1], spec), check_exact=True
    )


def test_features_keep_their_meaning_between_label_files():
    rows, labels, _ = world(3)
    daily, monthly = ([(None, DAY - timedelta(days))] for days in (0, 29))
    assert_frame_equal(*(build(rows, labels, files, spec_with(7)) for files in (daily, monthly)))


def test_a_rows_features_do_not_depend_on_the_rows_scored_with_it():
    rows, labels, files = world(1)
    together = build(rows, labels, files, spec_with(2))
    alone = build(rows, labels, files, spec_with(2), tonight(rows)[3:5])
    assert_frame_equal(alone, together[3:5], check_exact=True)


@pytest.mark.parametrize("changes", [{"has_card": False}, {"has_card": False, "roles": {}}, {}])
def test_a_first_day_with_no_history_or_no_cards_has_every_described_feature(changes):
    spec = spec_with(2, **changes)
    built = build(tonight(world(2)[0]), [], [], spec)
    assert built.columns == [feature.name for feature in catalogue(spec)]
    assert built.select(pl.col(pl.Float32).is_finite().all()).to_numpy().all()
    assert all(feature.description and feature.sentence for feature in catalogue(spec))
