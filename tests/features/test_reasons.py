import numpy as np
import pytest

from fraud_core.decisions.reasons import Speaker
from fraud_core.features.catalogue import catalogue
from tests.features.made_up import build, full_spec, tonight, world

SPEC = full_spec(7)
NAMES = [feature.name for feature in catalogue(SPEC)]
SPEAKER = Speaker(SPEC, NAMES)


def reasons(row, values, pushes):
    by_feature = np.array([pushes.get(name, 0.0) for name in NAMES])
    return SPEAKER.reasons(row | {"probability": 0.5}, values, by_feature)[0]


@pytest.fixture(scope="module")
def lone():
    """A card's only payment, and its features."""
    rows, labels = world(0)
    row = tonight(rows)[0]
    row |= {"card_id": "new", "amount": 381.45, "approved": True}
    return row, build(rows, labels, SPEC, [row]).row(0, named=True)


@pytest.mark.parametrize("name", ["spend_10m", "spend_1d", "spend_30d", "largest_today"])
def test_a_lone_payment_is_not_called_a_spree(lone, name):
    assert reasons(*lone, {f"card_id.{name}": 2, "amount": 1}) == "amount is 381.45"


def test_several_payments_are(lone):
    row, values = lone
    said = reasons(row, values | {"card_id.spend_10m": 500.0}, {"card_id.spend_10m": 1})
    assert said == "this card spent 500.00 in the last 10 minutes"


def test_a_link_is_explained_once_by_its_number_of_frauds(lone):
    row, values = lone
    values = values | {"card_id+kind.frauds_180d": 4.0, "card_id+kind.fraud_rate_7d": 1.0}
    values |= {"shop+risk.frauds_180d": 1.0}
    said = reasons(row, values, {"card_id+kind.fraud_rate_7d": 2, "shop+risk.frauds_180d": 1})
    assert said == "4 earlier payments with this card and kind were fraud"


def test_that_no_fraud_is_known_is_never_a_reason(lone):
    said = reasons(*lone, {"card_id.frauds_7d": 2, "card_id.days_since_last_fraud": 1})
    assert said.startswith("nothing stands out")


def test_every_feature_can_be_said():
    rows, labels = world(1)
    described = build(rows, labels, SPEC).iter_rows(named=True)
    for row, values in list(zip(tonight(rows), described, strict=True))[::6]:
        for name in NAMES:
            assert not set("{}$") & set(reasons(row, values, {name: 1})), name


def test_a_reasons_size_is_its_share_of_all_that_raised_the_score():
    pushes = {"amount": 3.0, "occurred_at.hour": 1.0, "card_id.spend_1d": -5.0}
    by_feature = np.array([pushes.get(name, 0.0) for name in NAMES])
    assert np.count_nonzero(by_feature) == len(pushes)
    row = {"amount": 80.0, "card_id": "c1", "probability": 0.5}
    text, sizes = SPEAKER.reasons(row, dict.fromkeys(NAMES, 4.0), by_feature)
    assert (text.count("; "), sizes) == (1, [0.75, 0.25])
