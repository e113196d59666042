"""Numeric columns in the amount's unit, found by their values alone."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from fraud_core.features.aggregate import AMOUNT, CARD, Aggregate
from fraud_core.features.series import predecessors

LEAST_VALUES = 100  # distinct: fewer are counts or codes
LEAST_IN_CENTS = 0.95  # of its values, as a share of the amounts that are
LEAST_SIZE = 0.1  # of its median against the amounts'
LEAST_SHARE = 0.05  # of the rows, in which a sum with the amount must hold
CHANCE_FACTOR = 2  # times as often as it holds with other rows' amounts
MOST_COMPARED = 6
MOST_TOTALS = 6
PAIRED_ROWS = 5_000


def in_amounts_unit(rows: pl.DataFrame, names: list[str]) -> list[str]:
    """The columns with many values, of the amounts' size or more, in whole cents as they are."""

    def in_cents(values: pl.Series) -> float:
        # To the precision of a 32-bit float, which many exports pass through.
        return float(np.isclose(values, values.round(2), rtol=2e-7, atol=0).mean())

    amounts = rows[AMOUNT].abs()
    least_size = LEAST_SIZE * np.median(amounts)
    sizes = {name: rows[name].filter(rows[name] != 0).abs() for name in names}
    return [
        name
        for name, size in sizes.items()
        if size.n_unique() >= LEAST_VALUES
        and np.median(size) >= least_size
        and in_cents(size) >= LEAST_IN_CENTS * in_cents(amounts)
    ]


def comparisons(rows: pl.DataFrame, names: list[str]) -> Iterator[Aggregate]:
    """The amount against the first columns, and against the change from one to another."""
    for name in names[:MOST_COMPARED]:
        yield from (Aggregate(function=f, values=(name,)) for f in ("amount_share", "amount_gap"))
    rows = rows.gather_every(1 + len(rows) // PAIRED_ROWS)
    amount = rows[AMOUNT].abs().to_numpy()
    shares = {}
    for one, other in combinations(names[: 2 * MOST_COMPARED], 2):
        change = (rows[one] - rows[other]).abs().to_numpy()
        held, by_chance = (np.mean(np.abs(change - a) < 0.015) for a in (amount, amount[::-1]))
        if held >= max(LEAST_SHARE, CHANCE_FACTOR * by_chance):
            shares[one, other] = held
    for pair in sorted(shares, key=lambda pair: -shares[pair])[:MOST_COMPARED]:
        yield Aggregate(function="unexplained", values=pair)


def running_totals(rows: pl.DataFrame, names: list[str]) -> tuple[tuple[str, int], ...]:
    """The columns that a card's payments raise or lower by their amounts. Rows are a sample."""
    weight = np.append(rows["weight"].to_numpy(), 0)  # the last is for rows with no predecessor

    def share(name: str, change: pl.Series) -> float:
        earlier = predecessors(rows[CARD], rows[name], change)
        return float(np.average(weight[earlier], weights=weight[:-1]))

    found = {}
    for name in names:
        for sign in (1, -1):
            held = share(name, sign * rows[AMOUNT])
            if held >= LEAST_SHARE and held >= CHANCE_FACTOR * share(
                name, sign * rows[AMOUNT][::-1]
            ):
                found[name, sign] = held
    return tuple(sorted(found, key=lambda total: -found[total])[:MOST_TOTALS])
