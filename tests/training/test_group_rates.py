"""Rates by group, on made-up days."""

import numpy as np
import polars as pl
import pytest

from fraud_core.monitoring.group_rates import POOLED, GroupTally


def groups(seed, alert_rates, cards=3000, run=1):
    """Each card is in one group, and all of its `run` payments fare alike."""
    random = np.random.default_rng(seed)
    group = random.integers(len(alert_rates), size=cards)
    is_alert = random.random(cards) < np.array(alert_rates)[group]
    day = pl.DataFrame({"card": np.arange(cards).astype(str), "is_alert": is_alert}).with_columns(
        is_fraud=pl.Series(random.random(cards) < 0.05), is_judged=True, loss=10.0
    )
    tally = GroupTally(["band"])
    for _ in range(run):
        tally.add(day, pl.DataFrame({"band": group.astype(str)}), day["card"].is_not_null())
    return {each.name: each.rates for each in tally.groups()}


def test_a_group_with_thrice_the_false_alerts_is_marked():
    found = groups(0, [0.15, *[0.05] * 5])
    marked = {name for name, rates in found.items() if rates["false_alerts"].differs}
    rate = found["0"]["false_alerts"]
    assert marked == {"0"} and rate.is_higher and rate.low < 0.15 < rate.high


def test_many_alike_groups_whose_cards_repeat_are_seldom_marked():
    runs = [groups(seed, [0.1] * 15, run=6) for seed in range(10)]
    rates = [[rate for each in found.values() for rate in each.values()] for found in runs]
    assert sum(any(rate.differs for rate in page) for page in rates) <= 1
    alerts = [each["alerts"] for found in runs for each in found.values()]
    assert np.mean([rate.low < 0.1 < rate.high for rate in alerts]) > 0.9


def test_repeating_every_card_adds_no_certainty():
    once, often = (groups(1, [0.1, 0.1], run=run)["0"]["alerts"] for run in (1, 8))
    assert often.out_of == 8 * once.out_of
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.1)


def test_many_payments_without_a_card_may_be_one_persons():
    day = pl.DataFrame({"card": [f"row {number}" for number in range(100)]}).with_columns(
        is_alert=False, is_fraud=False, is_judged=True, loss=9.0
    )
    tally = GroupTally(["email"])
    tally.add(day, day.with_columns(email=pl.lit("someone")), has_card=day["card"].is_null())
    assert [group.name for group in tally.groups()] == [POOLED]


def test_each_rate_has_its_own_rows_and_a_value_of_few_cards_is_not_shown():
    rows = [
        ("a", True, True, True, 9.0),
        ("b", False, True, True, 9.0),
        ("c", True, False, True, 9.0),
        ("d", True, False, False, 9.0),  # too young to judge
        ("e", False, False, True, 0.0),  # declined
    ]
    day = pl.DataFrame(rows, ["card", "is_alert", "is_fraud", "is_judged", "loss"], orient="row")
    tally = GroupTally(["holder"])
    tally.add(day, day.select(holder="card"), day["card"].is_not_null())
    (group,) = tally.groups()
    counts = {name: (rate.events, rate.out_of) for name, rate in group.rates.items()}
    assert group.name == POOLED
    assert counts == {"alerts": (3, 4), "false_alerts": (1, 1), "misses": (1, 2)}
