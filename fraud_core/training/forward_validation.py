"""Forward validation: each fold is scored by a fit, calibrator and threshold from before it.

    rows, oldest first   |---------------------------------------------------->
    warm-up              | fit        | score |
    fold 1               | fit                | gap | score |
    fold 2               | fit                        | gap | score |

A fold's calibrator is fitted on those of its training rows that an earlier fit scored, just as a
model in service is calibrated. The warm-up is there so that the first fold has some too.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fraud_core.arrays import Flags, Floats
from fraud_core.decisions import costs as money
from fraud_core.decisions.policy import Policy, into_cases
from fraud_core.decisions.scoring import Model
from fraud_core.errors import CannotTrain
from fraud_core.models import calibration, pipeline
from fraud_core.models.recipe import Recipe
from fraud_core.models.rows import Positions
from fraud_core.settings.money import Rule
from fraud_core.training import measures
from fraud_core.training.dataset import Fold, TrainingSet
from fraud_core.training.measures import Difference

MIN_OF_EACH_CLASS = pipeline.LEAST_FRAUDS + calibration.LEAST_FRAUDS
ENOUGH_TO_CALIBRATE = 100  # frauds
FADE = 0.25  # what a stretch of rows counts for in calibration, beside the next
SAVINGS_UNDER: dict[str, Rule] = {
    "savings_ratio": "bayes_minimum_risk",
    "savings_ratio_fixed": "fixed_threshold",
    "savings_ratio_tuned": "tuned_threshold",
}


@dataclass(frozen=True)
class Forecast:
    """What a recipe would have said of the rows at these positions."""

    rows: Positions
    probability: Floats
    tuned_threshold: Floats

    def only(self, rows: Positions) -> "Forecast":
        kept = np.isin(self.rows, rows)
        return Forecast(self.rows[kept], self.probability[kept], self.tuned_threshold[kept])


class ForwardValidation:
    """Raw scores are arrays over all of the data's rows, NaN where no fit has scored the row."""

    def __init__(self, data: TrainingSet, policy: Policy, seed: int) -> None:
        self.data, self.policy, self.costs, self.seed = data, policy, policy.costs, seed
        self.is_fraud: Flags = data.rows["is_fraud"].to_numpy()
        self.loss: Floats = data.rows["loss"].to_numpy()  # as fits and calibrators see it
        self.net_loss: Floats = data.rows["net_loss"].to_numpy()  # as money counts it
        self.weight: Floats = data.rows["weight"].to_numpy()
        self.card = data.rows["card"].to_numpy()
        self._rows = data.rows.select(
            *("transaction_id", "business_day", "weight"),
            card_id="card",
            loss="net_loss",
            override=pl.lit(None, pl.String),
        )
        self.case = policy.cases(self._rows).to_numpy()
        shortfalls = [_shortfall(fold) for fold in data.folds]
        self.folds = [fold for fold, why in zip(data.folds, shortfalls, strict=True) if not why]
        self.skipped_folds = [f"fold {n} {why}" for n, why in enumerate(shortfalls, 1) if why]

    @cached_property
    def warm_up(self) -> Fold:
        """The first fold's training rows, cut where two thirds of their frauds have passed."""
        if not self.folds:
            raise CannotTrain("; ".join(self.skipped_folds) or "there is no validation fold")
        first = self.folds[0]
        frauds = np.flatnonzero(first.train_is_fraud)
        cut = frauds[max(2 * len(frauds) // 3, pipeline.LEAST_FRAUDS) - 1] + 1
        return Fold(first.train[:cut], first.train_is_fraud[:cut], first.train[cut:], first.width)

    def fit(
        self, recipe: Recipe, rows: Positions, is_fraud: Flags, width: int | None = None
    ) -> pipeline.Fitted:
        features = self.data.features[:, :width][rows]
        examples = pipeline.Examples(features, is_fraud, self.loss[rows], self.weight[rows])
        return pipeline.fit(recipe, examples, self.costs, self.seed)

    def score(self, recipe: Recipe, fold: Fold) -> Floats:
        fitted = self.fit(recipe, fold.train, fold.train_is_fraud, fold.width)
        raw = fitted.raw_score(self.data.features[fold.validate])
        if not np.isfinite(raw).all():
            raise ValueError("the model gave scores that are not numbers")
        return raw

    def calibrate(
        self, raw: Floats, rows: Positions, is_fraud: Flags
    ) -> tuple[calibration.Calibrator, float]:
        """A calibrator and a tuned threshold, from those of `rows` that were scored out of fold."""
        # A fit on less data, with younger features, understates risk more than the next one will.
        # So each stretch of rows counts for less, as far as later ones have frauds to stand alone.
        recency, share = np.zeros(len(rows)), 1.0
        for fold in reversed([self.warm_up, *self.folds]):
            stretch = np.isin(rows, fold.validate) & ~np.isnan(raw[rows])
            recency[stretch] = share
            share *= FADE ** min(1, is_fraud[stretch].sum() / ENOUGH_TO_CALIBRATE)
        used = recency > 0
        rows, is_fraud = rows[used], is_fraud[used]
        loss, weight = self.loss[rows], self.weight[rows] * recency[used]
        calibrator = calibration.fit_calibrator(raw[rows], is_fraud, loss, weight)
        probability = calibrator.probability(raw[rows], loss)
        net = self.net_loss[rows]
        return calibrator, measures.best_threshold(probability, is_fraud, net, weight, self.costs)

    def forecast(self, raw: Floats) -> Forecast:
        return self._calibrated(raw, self.folds)

    def forecast_by(self, model: Model, rows: Positions) -> Forecast:
        """What a finished model says of these rows."""
        first, features = self.data.described_for(model.spec)
        probability = model.bundle.probability(features[rows - first], self.loss[rows])
        return Forecast(rows, probability, np.full(len(rows), model.tuned_threshold))

    def preview(self, raw: Floats) -> Forecast:
        """The folds scored so far, and the warm-up calibrated on itself: never to be reported."""
        first = replace(self.folds[0], validate=self.warm_up.validate)
        scored = [fold for fold in self.folds if not np.isnan(raw[fold.validate]).any()]
        return self._calibrated(raw, [first, *scored])

    def metrics(self, forecast: Forecast) -> dict[str, Any]:
        rows = forecast.rows
        folds = [forecast.only(fold.validate) for fold in self.folds]
        return {
            **{
                name: self._savings(forecast, self.policy.under(rule)).ratio
                for name, rule in SAVINGS_UNDER.items()
            },
            "savings_ratio_by_fold": [self._savings(fold, self.policy).ratio for fold in folds],
            **measures.detection(
                forecast.probability,
                self._reviewed(forecast, self.policy),
                self.is_fraud[rows],
                self.weight[rows],
            ),
        }

    def savings_gain(self, one: Forecast, other: Forecast, rivals: int = 1) -> Difference:
        """The difference in savings ratio on the rows that both cover, under the policy."""
        one, other = one.only(other.rows), other.only(one.rows)
        rows = one.rows
        more = self._saved_by_row(one) - self._saved_by_row(other)
        period = self._savings(one, self.policy)
        plain = min(period.cost_of_no_alerts, period.cost_of_all_alerts) or 1.0
        by_row = more * self.weight[rows] / plain
        return measures.paired_difference(by_row, self.card[rows], rivals)

    def clearly_saves_more(self, one: Forecast, other: Forecast, rivals: int) -> bool:
        """By more than an average fraud: a few false alerts can be certain, and still trifling."""
        frauds = self.is_fraud[np.intersect1d(one.rows, other.rows, assume_unique=True)].sum()
        return self.savings_gain(one, other, rivals).low > 1 / max(frauds, 1)

    def log_loss_gain(self, one: Forecast, other: Forecast, rivals: int = 1) -> Difference:
        one, other = one.only(other.rows), other.only(one.rows)
        is_fraud, weight = self.is_fraud[one.rows], self.weight[one.rows]
        ours, theirs = (measures.log_loss_by_row(f.probability, is_fraud) for f in (one, other))
        share = weight / weight.sum()
        return measures.paired_difference((theirs - ours) * share, self.card[one.rows], rivals)

    def saved(self, forecast: Forecast) -> float:
        return self._savings(forecast, self.policy).saved

    def saved_by_rule(self, forecast: Forecast) -> float:
        """If every alert were reviewed, whatever the capacity."""
        unlimited = self.policy.model_copy(update={"daily_capacity": None})
        return self._savings(forecast, unlimited).saved

    def alerts(self, forecast: Forecast, policy: Policy | None = None) -> Flags:
        """Those that the rule raises, whatever the capacity."""
        rows = self._rows[forecast.rows].with_columns(
            probability=forecast.probability, tuned_threshold=forecast.tuned_threshold
        )
        return (policy or self.policy).raised(rows).to_numpy()

    def _calibrated(self, raw: Floats, folds: list[Fold]) -> Forecast:
        pieces = []
        for fold in folds:
            rows = fold.validate
            calibrator, threshold = self.calibrate(raw, fold.train, fold.train_is_fraud)
            probability = calibrator.probability(raw[rows], self.loss[rows])
            pieces.append((rows, probability, np.full(len(rows), threshold)))
        return Forecast(*map(np.concatenate, zip(*pieces, strict=True)))

    def _reviewed(self, forecast: Forecast, policy: Policy) -> Floats:
        """The share of each row that is alerted, and within its day's capacity."""
        is_alert = self.alerts(forecast, policy)
        rows, probability = forecast.rows[is_alert], forecast.probability[is_alert]
        alerts = self._rows[rows].with_columns(
            case=self.case[rows],
            in_hindsight=False,
            goes_first=False,
            expected_saving=money.expected_saving(probability, self.net_loss[rows], self.costs),
        )
        cases = into_cases(alerts, self.costs.review)
        of_case = np.zeros(len(self.case))
        of_case[cases["case"]] = policy.share_reviewed(cases)
        return of_case[self.case[forecast.rows]] * is_alert

    def _saved_by_row(self, forecast: Forecast) -> Floats:
        rows, reviewed = forecast.rows, self._reviewed(forecast, self.policy)
        pays = money.first_of_case(self.case[rows], reviewed > 0)
        worth = money.saved_by_row(self.is_fraud[rows], self.net_loss[rows], self.costs, pays)
        return reviewed * worth

    def _savings(self, forecast: Forecast, policy: Policy) -> money.Savings:
        rows, reviewed = forecast.rows, self._reviewed(forecast, policy)
        loss = self.net_loss[rows]
        payers = money.Payers.among(self.case[rows], reviewed > 0, loss)
        return money.savings(
            reviewed, self.is_fraud[rows], loss, self.costs, self.weight[rows], payers
        )


def _shortfall(fold: Fold) -> str | None:
    frauds = int(fold.train_is_fraud.sum())
    for count, what in ((frauds, "known frauds"), (len(fold.train) - frauds, "genuine rows")):
        if count < MIN_OF_EACH_CLASS:
            return f"has too few {what} to learn from ({count}, and needs {MIN_OF_EACH_CLASS})"
    return None if len(fold.validate) else "has no rows to validate on"
