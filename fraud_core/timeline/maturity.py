"""How long a transaction's reports take to come in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MATURE_SHARE = 0.9
MIN_REPORTS_FOR_A_LAG = 10


@dataclass(frozen=True)
class Lag:
    days: int  # from a transaction to its first report
    age: int  # of the transaction now
    reports: int


def maturity_days(delay_days: int, lags: Sequence[Lag]) -> int:
    """`delay_days`, or the days by which nine in ten dated reports are in if that is longer.

    Young transactions can only show short lags, so a plain quantile would be too low. Each lag is
    therefore weighed only against the transactions that were old enough to show it (the
    Lynden-Bell estimator).
    """
    rows = [(each.days, each.age, each.reports) for each in lags]
    lag, age, count = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    if count.sum() < MIN_REPORTS_FOR_A_LAG:
        return delay_days
    share_in = 1.0
    for days in np.unique(lag[lag > delay_days])[::-1]:
        at_risk = count[(lag <= days) & (age >= days)].sum()
        # Among a mere handful of old transactions, one slow report must not decide for all.
        share_in *= 1 - count[lag == days].sum() / max(at_risk, 2 * MIN_REPORTS_FOR_A_LAG)
        if share_in < MATURE_SHARE:
            return int(days)
    return delay_days
