"""The reviewers of a backtest: which alerts they reach, and the verdicts that they give."""

from datetime import timedelta

import numpy as np
import polars as pl

from fraud_core.decisions.policy import places, within_capacity

VERDICT = {"row_id": pl.Int64, "is_fraud": pl.Boolean, "first_night": pl.Date}


class Reviewers:
    """With an `error_rate`, even of 0, each alert within capacity gets a verdict the next night."""

    def __init__(self, daily_capacity: int | None, error_rate: float | None, seed: int) -> None:
        self.daily_capacity, self.error_rate = daily_capacity, error_rate
        self.verdicts = None if error_rate is None else pl.DataFrame(schema=VERDICT)
        self._random = np.random.default_rng(seed)

    def reached(self, rows: pl.DataFrame) -> pl.Series:
        """Which of one day's rows are alerts within capacity. Those with a verdict stay so."""
        verdicts = rows.clear() if self.verdicts is None else self.verdicts
        has_verdict = pl.col("row_id").is_in(verdicts["row_id"].implode())
        alerts = rows.filter("is_alert").with_columns(
            in_hindsight=False, kept_place=pl.when(has_verdict).then(has_verdict.cum_sum())
        )
        reached = alerts.filter(within_capacity(places(alerts), self.daily_capacity))
        return rows["row_id"].is_in(reached["row_id"].implode())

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
