"""The search on frames: a small run of the benchmark, and what only looks like an attack."""

import numpy as np
import polars as pl
import pytest

from benchmarks.attacks import Portfolio, day, run_nights
from fraud_core.decisions.incidents.common_point import _cards_by_run

TONIGHT = 39


@pytest.fixture(scope="module")
def quiet():
    return Portfolio(days=TONIGHT + 1, cards=1000, seed=200).rows


def paid(number, cards, merchant, amount=30.0, approved=True, reported=None):
    return pl.DataFrame({"card_id": [f"card {card}" for card in cards]}).with_columns(
        business_day=day(number),
        merchant=pl.lit(merchant),
        amount=amount,
        approved=approved,
        reported=pl.lit(reported and day(reported), pl.Date),
    )


def named(quiet, *added, entities=("merchant",), nights=(TONIGHT,)):
    rows = pl.concat([quiet, *added], how="diagonal_relaxed")
    rows = rows.with_columns(terminal="till of " + pl.col("merchant"))
    found = run_nights(rows, list(entities), list(map(day, nights)))
    return [(each.sightings[0].kind, each.sightings[0].value) for each in found]


def test_injected_attacks_are_named_in_time_and_quiet_nights_raise_at_most_one():
    portfolio = Portfolio(days=50, cards=2000, seed=201)
    nights = [day(number) for number in range(20, 50)]
    assert len(run_nights(portfolio.rows, ["merchant"], nights)) <= 1
    portfolio.add_breach(last=24)
    for number in range(30, 36):
        portfolio.add_testing(number)
    incidents = run_nights(portfolio.rows, ["merchant"], nights)
    assert len(incidents) == len(portfolio.attacks)
    for attack in portfolio.attacks:
        found = attack.named_by(incidents)
        assert found.night <= attack.deadline
        assert len(found.cards & attack.cards) > 0.7 * len(attack.cards)


@pytest.mark.parametrize(
    ("amount", "approved", "is_attack"),
    [
        (1.0, True, True),
        (0.0, True, True),
        (50.0, False, True),
        (50.0, True, False),
        (-1.0, True, False),
    ],
)
def test_what_counts_as_a_probe(quiet, amount, approved, is_attack):
    found = named(quiet, paid(TONIGHT, range(400), "shop", amount, approved))
    assert found == [("card_testing", "shop")] * is_attack


def test_a_billing_day_a_cheap_shop_and_an_outage_are_no_attack(quiet):
    billing = [paid(number, range(300), "music", 0.99) for number in (TONIGHT - 31, TONIGHT)]
    fares = [paid(n, range(50 * n, 50 * n + 50), "bus", 1.5) for n in range(TONIGHT + 1)]
    outage = [paid(n, range(40 * n, 40 * n + 80), "mall", approved=n < TONIGHT) for n in range(40)]
    assert named(quiet, *billing, *fares, *outage) == []


def test_one_attack_seen_in_two_columns_and_on_two_nights_is_one_incident(quiet):
    attack = paid(TONIGHT - 1, range(50), "shop", 1.0), paid(TONIGHT, range(50, 99), "shop", 1.0)
    found = named(quiet, *attack, entities=("merchant", "terminal"), nights=(TONIGHT - 1, TONIGHT))
    assert found == [("card_testing", "shop")]


def test_the_breached_shop_is_named_and_not_the_giant_that_its_victims_also_use(quiet):
    giant, cafe = paid(30, range(400), "giant"), paid(30, range(60), "cafe")
    thefts = paid(34, range(30), "fence", reported=TONIGHT)
    assert named(quiet, giant, cafe, thefts, nights=[TONIGHT - 1]) == []
    assert named(quiet, giant, cafe, thefts) == [("common_point", "cafe")]


def test_a_visit_after_the_theft_is_no_exposure(quiet):
    thefts = paid(28, range(30), "fence", reported=32)
    assert named(quiet, thefts, paid(30, range(60), "cafe")) == []


def test_the_neighbour_of_a_shop_that_has_gone_bad_is_not_named(quiet):
    honest = paid(20, range(60), "cafe"), paid(21, range(60), "kiosk")
    bad = [paid(30 + n, range(10 * n, 10 * n + 10), "kiosk", reported=35) for n in range(3)]
    assert named(quiet, *honest, *bad) == []


def test_cards_are_counted_once_in_each_run_of_days():
    random = np.random.default_rng(0)
    place, card, number = (random.integers(top, size=600) for top in (4, 30, 40))
    visits = pl.DataFrame(
        {"value": place.astype(str), "card_id": card.astype(str), "business_day": map(day, number)}
    ).cast({"value": pl.Categorical, "card_id": pl.Categorical})
    places = pl.Series(["2", "0"], dtype=pl.Categorical)
    for length, counts in enumerate(_cards_by_run(visits, places, day(0), 40), 1):
        for first in range(41 - length):
            within = (number >= first) & (number < first + length)
            cards = [len(set(card[within & (place == each)])) for each in range(4)]
            assert counts[:, first].tolist() == [cards[2], cards[0], cards[1] + cards[3]]
    assert length == 30
