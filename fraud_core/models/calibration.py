"""Raw scores to probabilities: a logistic regression on a smooth, rising curve of the score.

With few frauds the curve is all but straight, which is Platt's method; it gains bends as frauds
allow. The amount joins in where the score is seen to be wrong about it.
"""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel

from fraud_core.arrays import Flags, Floats
from fraud_core.models.rows import log_tails, require_both_classes, sigmoid

LEAST_FRAUDS = 2
STRAIGHT_WITHIN = 12.0  # log-odds from the centre, so that no wild score steers the fit
MOST_KNOTS = 8
LEAST_SLOPE = 0.02  # never flat, so the model's ranking survives
BEND_PENALTY = 2.0
SLOPE_PENALTY = 0.1
AMOUNT_PENALTY = 0.2
AMOUNT_EVIDENCE = 8.0  # log-likelihood that three amount terms gain by chance once in a thousand


class Calibrator(BaseModel):
    centre: float
    knots: list[float]
    loss_cap: float | None = None  # set where the amount is used
    coefficients: list[float] = []

    def probability(self, raw: Floats, loss: Floats) -> Floats:
        terms = self.terms(raw, loss)
        return sigmoid((np.array(terms).T * self.coefficients).sum(axis=1))

    def terms(self, raw: Floats, loss: Floats) -> list[Floats]:
        """A constant; a ramp for each stretch between knots, whose coefficient is the curve's
        slope there; then any terms of the amount."""
        z = _centred(raw, self.centre)
        beyond = [np.logaddexp(0, 2 * (z - knot)) / 2 for knot in self.knots]
        ramps = [a - b for a, b in zip([z, *beyond], [*beyond, 0 * z], strict=True)]
        terms = [np.ones(len(z)), *ramps]
        if self.loss_cap:
            capped = np.clip(loss, 0, self.loss_cap)
            size = np.log1p(capped) / np.log1p(self.loss_cap)
            # The last term is what makes summed probability x loss match the frauds' loss.
            terms += [4 * size - 2, 4 * size**2 - 1, 4 * capped / self.loss_cap]
        return terms


def fit_calibrator(raw: Floats, is_fraud: Flags, loss: Floats, weight: Floats) -> Calibrator:
    """`raw` must come from rows that the model did not train on, weighted to the true rate."""
    require_both_classes(is_fraud, LEAST_FRAUDS, "calibration")
    centre = float(np.quantile(raw[is_fraud], 0.25))
    plain = Calibrator(centre=centre, knots=_knots(_centred(raw[is_fraud], centre)))
    cap = float(np.quantile(loss[is_fraud], 0.99))
    plain, plain_cost = _fitted(plain, raw, is_fraud, loss, weight)
    if cap <= 0:
        return plain
    with_amount = plain.model_copy(update={"loss_cap": cap})
    with_amount, cost = _fitted(with_amount, raw, is_fraud, loss, weight)
    return with_amount if plain_cost - cost > AMOUNT_EVIDENCE else plain


def _centred(raw: Floats, centre: float) -> Floats:
    return log_tails(np.asarray(raw, np.float64) - centre, STRAIGHT_WITHIN)


def _knots(fraud_scores: Floats) -> list[float]:
    count = min(MOST_KNOTS, int(np.sqrt(len(fraud_scores)) / 5))
    low, high = np.quantile(fraud_scores, [0.02, 0.9])
    return np.linspace(low, high, count + 2)[1:-1].tolist() if high > low else []


def _fitted(
    shape: Calibrator, raw: Floats, is_fraud: Flags, loss: Floats, weight: Floats
) -> tuple[Calibrator, float]:
    terms = np.array(shape.terms(raw, loss))
    frauds, genuine = weight[is_fraud].sum(), weight[~is_fraud].sum()
    # One fraud's worth of doubt moves each way: the count holds, and a clean split stays finite.
    doubt = frauds / (is_fraud.sum() + 2)
    target = np.where(is_fraud, 1 - doubt / frauds, doubt / genuine)

    unit = np.eye(len(terms))
    slopes, amounts = unit[1 : len(shape.knots) + 2], unit[len(shape.knots) + 2 :]
    bends = np.diff(slopes, axis=0)
    penalty = (
        BEND_PENALTY * bends.T @ bends
        + SLOPE_PENALTY * slopes.T @ slopes / len(slopes)
        + AMOUNT_PENALTY * amounts.T @ amounts
    )
    least = np.where(slopes.any(axis=0), LEAST_SLOPE, -np.inf)

    def cost(coefficients: Floats) -> float:
        log_odds = coefficients @ terms
        misfit = weight @ (np.logaddexp(0, log_odds) - target * log_odds)
        return float(misfit + coefficients @ penalty @ coefficients / 2)

    def derivatives(coefficients: Floats) -> tuple[Floats, Floats]:
        p = sigmoid(coefficients @ terms)
        gradient = terms @ (weight * (p - target)) + penalty @ coefficients
        return gradient, (terms * (weight * p * (1 - p))) @ terms.T + penalty + 1e-9 * unit

    start = np.where(slopes.any(axis=0), 0.5, 0.0)
    start[0] = np.log(frauds / (weight @ np.exp(np.minimum(start @ terms, 0))))
    start[: len(shape.coefficients)] = shape.coefficients
    coefficients, reached = _minimised(cost, derivatives, start, least)
    return shape.model_copy(update={"coefficients": coefficients.tolist()}), reached


def _minimised(
    cost: Callable[[Floats], float],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    point: Floats,
    least: Floats,
) -> tuple[Floats, float]:
    """Newton's method within lower bounds. It needs a tenth of the passes that L-BFGS does."""
    from scipy.optimize import lsq_linear

    reached = cost(point)
    for _ in range(100):
        gradient, hessian = derivatives(point)
        root = np.linalg.cholesky(hessian)
        bounds = (least - point, np.inf)
        step = lsq_linear(root.T, -np.linalg.solve(root, gradient), bounds, method="bvls").x
        while (lower := cost(point + step)) > reached and np.abs(step).max() > 1e-9:
            step /= 2
        point, gain, reached = point + step, reached - lower, lower
        if gain < 1e-5:
            break
    return point, reached
