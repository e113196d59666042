"""Two models' alerts on the same days: how they overlap, and which saves more."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from fraud_core.arrays import Flags
from fraud_core.decisions import costs
from fraud_core.decisions.policy import Policy
from fraud_core.training.measures import Difference, paired_difference


@dataclass(frozen=True)
class Side:
    raised: int  # whatever the capacity
    alerts: int  # within it
    cases: int
    # Of the judged transactions alone.
    frauds_caught: int
    savings: float


@dataclass(frozen=True)
class HeadToHead:
    transactions: int
    one: Side
    other: Side
    shared_alerts: int
    judged_days: int
    judged: int
    frauds: int
    gain: Difference | None  # of one's savings over the other's; None while no fraud is judged


def head_to_head(days: Iterable[tuple[pl.DataFrame, pl.DataFrame]], policy: Policy) -> HeadToHead:
    """Each pair is one replayed day, with the same rows in the same order."""
    totals: Counter[str] = Counter()
    sides: tuple[Counter[str], ...] = Counter(), Counter()
    gains = []
    for pair in days:
        day = pair[0]
        is_judged, is_fraud, loss = (day[n].to_numpy() for n in ("is_judged", "is_fraud", "loss"))
        case = policy.cases(day.rename({"card": "card_id"})).to_numpy()
        saved = []
        for side, rows in zip(sides, pair, strict=True):
            is_alert: Flags = rows["is_alert"].to_numpy()
            counted = is_alert & is_judged
            pays = costs.first_of_case(case, counted)
            saved.append(counted * costs.saved_by_row(is_fraud, loss, policy.costs, pays))
            side.update(
                raised=int(rows["is_raised"].sum()),
                alerts=int(is_alert.sum()),
                cases=len(np.unique(case[is_alert])),
                frauds_caught=int((counted & is_fraud).sum()),
                savings=saved[-1].sum().item(),
            )
        totals.update(
            transactions=len(day),
            shared_alerts=int((day["is_alert"] & pair[1]["is_alert"]).sum()),
            judged_days=int(is_judged.any()),
            judged=int(is_judged.sum()),
            frauds=int((is_judged & is_fraud & (loss > 0)).sum()),
        )
        by_row = day.select(pl.col("card").hash(), gain=pl.Series(saved[0] - saved[1]))
        gains.append(by_row.filter(is_judged))

    gain = None
    if totals["frauds"]:
        card, by_card = pl.concat(gains)
        gain = paired_difference(by_card.to_numpy(), card.to_numpy())
    return HeadToHead(one=Side(**sides[0]), other=Side(**sides[1]), gain=gain, **totals)
