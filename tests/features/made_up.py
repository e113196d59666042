"""A small world of transactions and labels around one night."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from fraud_core.features import families, matrix, window
from fraud_core.features.aggregate import SERIES, Aggregate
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
    "is_verdict": pl.Boolean,
}
ROLES = {"shop": "entity", "kind": "categorical"}
ROLES |= dict.fromkeys(["risk", "before", "after"], "numeric")
LINKS = [("card_id", "kind"), ("shop", "risk"), (SERIES,)]
COMPARED = ("kind", "risk", "shop")


def released_spec(delay, **changes):
    """As 0.1.0 stored it."""
    plain = {"timezone": ZONE.key, "has_card": True, "has_approved": True, "roles": ROLES}
    return FeatureSpec(version=1, delay_days=delay, **plain | changes)


def full_spec(delay):
    """With every function that there is."""
    spec = released_spec(delay).model_copy(
        update={"version": 2, "running_totals": (("before", -1),)}
    )
    return spec.adding(
        [
            Aggregate(function="days_behind"),
            Aggregate(function="amount_share", values=("before",)),
            Aggregate(function="amount_gap", values=("before",)),
            Aggregate(function="unexplained", values=("before", "after")),
            *families.of_memory(("card_id",)),
            *families.of_memory(("shop",)),
            *(each for link in LINKS for each in families.of_a_link(link)),
            *families.of_numbers(("card_id",), ["amount", "risk"]),
            *families.of_variety(("shop",), ["card_id"]),
            *families.of_resemblance(COMPARED),
        ]
    )


def world(seed):
    """Transactions before, on and after DAY, some late, with labels that change their mind."""
    random = np.random.default_rng(seed)
    spans = [(0, 1), (0, 1), (-1, 0), (-45, 4), (-9, 0), (-200, -30)]
    days = [int(random.integers(*spans[random.integers(6)])) for _ in range(300)]
    times = [timedelta(day, 300 * int(random.integers(250))) for day in days]
    rows, labels, balances = [], [], {}
    for row_id, time in enumerate(sorted(times)):
        at = datetime(2025, 3, 30, tzinfo=UTC) + time
        day, card = at.astimezone(ZONE).date(), random.choice([None, *"ABCDEF"])
        amount = round(float(random.lognormal(3, 1.5) - 2), 2)
        customer = (card, random.integers(2))
        before = balances.get(customer, 1000.0 * (row_id + 1))
        balances[customer] = round(before - amount, 2)
        rows.append(
            {
                "row_id": row_id,
                "transaction_id": str(row_id),
                "occurred_at": at,
                "business_day": day,
                "first_night": day + timedelta(int(random.choice([0, 0, 0, 0, 0, 3]))),
                "amount": amount,
                "approved": bool(random.random() < 0.9),
                "card_id": card,
                "shop": random.choice([None, *"stuvwxyz"]),
                "kind": random.choice([None, *"klm"]),
                "risk": random.choice([None, 0.5, 2.0]),
                "before": before,
                "after": random.choice([None, 0.0, balances[customer]]),
            }
        )
        for rank in range(1, 1 + random.choice([0, 0, 0, 1, 2])):
            reported, arrived = (
                random.choice([None, day + timedelta(int(random.integers(12)))]) for _ in "12"
            )
            is_fraud = bool(random.random() < 0.7)
            from_column = is_fraud and not reported and bool(random.random() < 0.5)
            is_verdict = bool(arrived and not reported and not from_column)
            labels.append((row_id, day, is_fraud, from_column, reported, arrived, rank, is_verdict))
    return rows, labels


def tonight(rows):
    return [row for row in rows if row["business_day"] == row["first_night"] == DAY]


def build(rows, labels, spec, targets=None, behind=0):
    history = window.compact(pl.DataFrame(rows, spec.row_schema), spec)
    known = Labels(pl.DataFrame(labels, LABELS, orient="row"), [], spec.delay_days).known(DAY)
    targets = pl.DataFrame(targets or tonight(rows), spec.row_schema)
    return matrix.build(targets, history, known, spec, DAY, DAY, behind)


def is_known(label, delay):
    _, day, _, from_column, reported, arrived, _, _ = label
    if from_column or not (reported or arrived):
        reported = day + timedelta(delay)
    return all(night is None or night <= DAY for night in (reported, arrived))
