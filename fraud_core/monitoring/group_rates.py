"""Alert, false-alert and miss rates by group, and which groups differ beyond chance.

A card's alerts and frauds come in runs, so 100 of them say less than 100 separate ones would. Each
count is divided by its design effect, which measures that, before any interval or test.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fraud_core.arrays import Flags, Floats

# A value that few cards share may be one person's, so it is pooled and never shown.
FEWEST_CARDS = 30
MOST_GROUPS = 20
MOST_VALUES = 5_000  # a column with more is an id, not a set of groups
CLUSTERS = 2_000  # cards are dealt into this many, which bounds memory and keeps each card whole
CHANCE = 0.05  # that any group at all is marked when none differs
POOLED, BLANK = "(all others)", "(blank)"

_ALERT, _FRAUD, _JUDGED = pl.col("is_alert"), pl.col("is_fraud"), pl.col("is_judged")
# Each rate's events, and the transactions that it is a share of.
RATES = {
    "alerts": (_ALERT, pl.col("loss") > 0),
    "false_alerts": (_ALERT, _JUDGED & ~_FRAUD),
    "misses": (~_ALERT, _JUDGED & _FRAUD),
}


@dataclass(frozen=True)
class Rate:
    events: int
    out_of: int
    low: float
    high: float
    p_value: float  # against the rest of its column
    is_higher: bool
    differs: bool = False

    @property
    def value(self) -> float:
        return self.events / self.out_of


@dataclass(frozen=True)
class Group:
    column: str
    name: str
    rates: dict[str, Rate]  # of `RATES`, less any that has no transactions


class GroupTally:
    """Takes replayed days one at a time. Refunds and declines don't count."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._counts: dict[str, list[pl.DataFrame]] = {column: [] for column in columns}
        self.too_varied: list[str] = []

    def add(self, day: pl.DataFrame, values: pl.DataFrame, has_card: pl.Series) -> None:
        """`values` has the columns, for the day's rows in the same order."""
        # Rows without a card may all be one person's, so their clusters lie apart from the cards'.
        apart = has_card.not_().cast(pl.UInt64) * CLUSTERS
        counts = day.select(
            cluster=pl.col("card").hash() % CLUSTERS + apart,
            **{name: (event & among).cast(pl.Int64) for name, (event, among) in RATES.items()},
            **{f"{name} of": among.cast(pl.Int64) for name, (_, among) in RATES.items()},
        )
        for column, earlier in list(self._counts.items()):
            rows = counts.with_columns(group=values[column].fill_null(BLANK))
            summed = pl.concat([*earlier, rows.filter(pl.col("alerts of") > 0)], how="diagonal")
            self._counts[column] = [summed.group_by("group", "cluster").sum()]
            if summed["group"].n_unique() > MOST_VALUES:
                del self._counts[column]
                self.too_varied.append(column)

    def groups(self) -> list[Group]:
        found = [
            group
            for column, counts in self._counts.items()
            if counts
            for group in _groups(column, _pooled(counts[0]))
        ]
        bar = _holm_bar([rate.p_value for group in found for rate in group.rates.values()])
        for group in found:
            for name, rate in group.rates.items():
                group.rates[name] = replace(rate, differs=rate.p_value <= bar)
        return found


def _pooled(counts: pl.DataFrame) -> pl.DataFrame:
    cards = (pl.col("cluster") < CLUSTERS).sum()
    sizes = counts.group_by("group").agg(pl.col("alerts of").sum(), cards=cards)
    shown = sizes.filter(pl.col("cards") >= FEWEST_CARDS).top_k(
        MOST_GROUPS, by=["alerts of", "group"]
    )
    is_shown = pl.col("group").is_in(shown["group"].implode())
    group = pl.when(is_shown).then("group").otherwise(pl.lit(POOLED))
    return counts.with_columns(group).group_by("group", "cluster").sum()


def _groups(column: str, counts: pl.DataFrame) -> list[Group]:
    """The largest first."""
    sizes = counts.group_by("group").agg(pl.col("alerts of").sum())
    groups = []
    for name in sizes.sort(pl.col("group") == POOLED, -pl.col("alerts of"), "group")["group"]:
        is_own = (counts["group"] == name).to_numpy()
        rates = {
            rate: _rate(counts[rate].to_numpy(), counts[f"{rate} of"].to_numpy(), is_own)
            for rate in RATES
            if counts[f"{rate} of"].filter(is_own).sum()
        }
        groups.append(Group(column, name, rates))
    return groups


def _rate(events: Floats, out_of: Floats, is_own: Flags) -> Rate:
    from scipy.stats import binomtest, fisher_exact

    # A group with few events can't show how they cluster, so it takes at least its column's effect.
    effect = max(_design_effect(events, out_of), _design_effect(events[is_own], out_of[is_own]))
    own, rest = ((int(events[rows].sum()), int(out_of[rows].sum())) for rows in (is_own, ~is_own))
    table = [[round(count / effect) for count in (k, n - k)] for k, n in (own, rest)]
    low, high = binomtest(table[0][0], max(sum(table[0]), 1)).proportion_ci()
    value = own[0] / own[1]
    is_higher = own[0] * rest[1] > rest[0] * own[1]
    return Rate(*own, min(low, value), max(high, value), fisher_exact(table).pvalue, is_higher)


def _design_effect(events: Floats, out_of: Floats) -> float:
    """The count's variance between clusters, over what it would be if rows were independent."""
    share = events.sum() / out_of.sum()
    independent = out_of.sum() * share * (1 - share)
    return max(1.0, np.square(events - share * out_of).sum() / independent) if independent else 1.0


def _holm_bar(p_values: list[float]) -> float:
    """The largest p-value that counts, by Holm's method for many tests at once."""
    bar = -1.0
    for passed, p_value in enumerate(sorted(p_values)):
        if p_value > CHANCE / (len(p_values) - passed):
            break
        bar = p_value
    return bar
