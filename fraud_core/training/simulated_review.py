"""The reviewers of a backtest: which alerts they reach, and the verdicts that they give."""

from datetime import timedelta

import numpy as np
import polars as pl

from fraud_core.decisions.policy import IS_FORCED, Policy, into_cases, places, within_capacity

VERDICT = {"row_id": pl.Int64, "is_fraud": pl.Boolean, "first_night": pl.Date}


class Reviewers:
    """With an `error_rate`, even of 0, each alert within capacity gets a verdict the next night."""

    def __init__(self, policy: Policy, error_rate: float | None, seed: int) -> None:
        self.policy, self.error_rate = policy, error_rate
        self.verdicts = None if error_rate is None else pl.DataFrame(schema=VERDICT)
        self._random = np.random.default_rng(seed)

    def reached(self, rows: pl.DataFrame) -> pl.Series:
        """Which of one day's rows are alerts within capacity. A case with a verdict stays so."""
        verdicts = rows.clear() if self.verdicts is None else self.verdicts
        alerts = rows.filter("is_alert")
        alerts = alerts.select(
            *("row_id", "transaction_id", "expected_saving", self.policy.cases(alerts)),
            in_hindsight=False,
            goes_first=IS_FORCED,
            is_waiting=~pl.col("row_id").is_in(verdicts["row_id"].implode()),
        )
        has_verdict = ~pl.col("is_waiting")
        cases = into_cases(alerts, self.policy.costs.review).with_columns(
            kept_place=pl.when(has_verdict).then(has_verdict.cum_sum())
        )
        reached = cases.filter(within_capacity(places(cases), self.policy.daily_capacity))
        return rows["row_id"].is_in(alerts.join(reached, "case", "semi")["row_id"].implode())

    def review(self, rows: pl.DataFrame) -> None:
        """Give verdicts on a day's rows so far, after the night that scored the latest of them."""
        if self.verdicts is None or self.error_rate is None:
            return
        alerts = rows.filter(self.reached(rows)).join(self.verdicts, "row_id", "anti")
        is_wrong = self._random.random(len(alerts)) < self.error_rate
        given = alerts.sort("transaction_id").select(
            "row_id", pl.col("is_fraud") ^ pl.Series(is_wrong), pl.col("first_night") + timedelta(1)
        )
        self.verdicts = pl.concat([self.verdicts, given])
