"""A trial's recipe, fitted on every row and calibrated on its out-of-fold scores."""

import logging
import time
from dataclasses import dataclass

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.decisions.scoring import Model
from fraud_core.features.catalogue import narrowed
from fraud_core.models.bundle import Bundle
from fraud_core.models.calibration import Calibrator
from fraud_core.models.fitted import Fitted
from fraud_core.training.forward_validation import MIN_OF_EACH_CLASS, ForwardValidation
from fraud_core.training.sampling import draw
from fraud_core.training.trials import Trial

log = logging.getLogger(__name__)

NEARLY_ALL = 0.85  # of the frauds before a fold
ENOUGH_ALONE = 1_000  # frauds in the last fold, for it alone to calibrate
ROWS_TOGETHER = 3  # a card's rows err together, so sums vary this much more than by chance
MOST_SHIFT = 1.0  # in log-odds
SAMPLE_ROWS = 20_000
EVEN_SHARES = 6  # of the sample drawn evenly, to about two for frauds and risky rows
EXPLAINED_ROWS = 200
TIMED_ROWS = 2000


@dataclass(frozen=True)
class Refit:
    trial: Trial
    model: Model


def refit(validation: ForwardValidation, trial: Trial) -> Refit:
    rows = np.arange(len(validation.loss))
    log.info("Refitting %s on all %s rows", trial.recipe.name, f"{len(rows):,}")
    fitted = validation.fit(trial.recipe, rows, validation.is_fraud).without_unused()
    raw, latest = _scores_like_the_final_fit(validation, trial)
    calibrator, threshold = validation.calibrate(raw, rows, validation.is_fraud)
    if latest and len(young := validation.data.young):
        fitted = fitted.shifted(level_shift(fitted, latest, calibrator, young))
    bundle, spec = Bundle(fitted, calibrator), narrowed(validation.data.spec, fitted.columns)
    return Refit(trial, Model(trial.recipe, bundle, threshold, validation.costs, spec))


def level_shift(
    final: Fitted, latest: Fitted, calibrator: Calibrator, young: pl.DataFrame
) -> float:
    """The log-odds to add, for the final fit to expect as many frauds as the last fold's does.

    Where fraud rose during the last fold, that fold's fit ran low, and the calibrator makes up for
    it. The final fit has learned the rise itself, and would count it twice. The two are compared on
    young rows, which neither learned from; a difference that could be chance is left alone.
    """
    from scipy.optimize import brentq

    loss, raw = young["loss"].to_numpy(), final.raw_score(young)
    ours = calibrator.probability(raw, loss)
    gaps = calibrator.probability(latest.raw_score(young), loss) - ours
    noise, gap = ROWS_TOGETHER * (gaps**2).sum(), gaps.sum()
    if gap**2 <= noise:
        return 0.0
    wanted = ours.sum() + gap * (1 - noise / gap**2)

    def excess(shift: float) -> float:
        return float(calibrator.probability(raw + shift, loss).sum() - wanted)

    limit = np.copysign(MOST_SHIFT, gap)
    return float(brentq(excess, 0, limit) if excess(0) * excess(limit) < 0 else limit)


def _scores_like_the_final_fit(
    validation: ForwardValidation, trial: Trial
) -> tuple[Floats, Fitted | None]:
    """Slow labels leave a fold's fit far weaker than the final one, which its calibrator would
    overstate. The last folds are then scored again, by fits on all the rows before them.

    Where there are young rows to compare on, the last fold always is, and its fit is returned.
    """
    assert trial.raw is not None
    raw, again, fitted = trial.raw.copy(), [], None
    last = validation.folds[-1]
    stands_alone = validation.is_fraud[last.validate].sum() >= ENOUGH_ALONE
    for fold in validation.folds[-1 if stands_alone else -2 :]:
        before = np.arange(fold.validate.min())
        is_fraud = validation.is_fraud[before]
        is_weak = fold.train_is_fraud.sum() < NEARLY_ALL * is_fraud.sum()
        fitted = None
        if is_weak or (fold is last and len(validation.data.young)):
            fitted = validation.fit(trial.recipe, before, is_fraud, fold.width)
            raw[fold.validate] = fitted.raw_score(validation.data.features[fold.validate])
        if is_weak or stands_alone:
            again.append(fold)
    if again and validation.is_fraud[again[0].validate].sum() >= MIN_OF_EACH_CLASS:
        raw[: again[0].validate.min()] = np.nan  # weaker still
    return raw, fitted


def validation_sample(validation: ForwardValidation, trial: Trial) -> pl.DataFrame:
    """Validation rows with their out-of-fold probability, weighted to stand for all of them."""
    assert trial.raw is not None
    forecast = validation.forecast(trial.raw)
    rows = forecast.rows
    # Drawn towards the rows that curves and thresholds turn on, and weighted back.
    is_fraud, weight = validation.is_fraud[rows], validation.weight[rows]
    rarity = np.where(is_fraud, 1.0, forecast.probability) / max(weight @ is_fraud, 1.0)
    kept, boost = draw(weight * (rarity + EVEN_SHARES / weight.sum()), SAMPLE_ROWS, validation.seed)
    outcomes = validation.data.rows[rows[kept]].select("is_fraud", "loss", "business_day")
    return validation.data.features[rows[kept]].with_columns(
        *outcomes, weight=weight[kept] * boost, probability=forecast.probability[kept]
    )


def importance(bundle: Bundle, sample: pl.DataFrame) -> dict[str, float]:
    """Each feature's share of the attributions of the riskiest rows, largest first."""
    riskiest = sample.sort("probability", descending=True, maintain_order=True)[:EXPLAINED_ROWS]
    sizes = np.abs(bundle.attributions(riskiest.select(bundle.columns))).mean(axis=0)
    shares = sizes / (sizes.sum() or 1.0)
    return {bundle.columns[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable")}


def microseconds_a_row(bundle: Bundle, sample: pl.DataFrame) -> float:
    rows = sample[:TIMED_ROWS]
    start = time.perf_counter()
    bundle.probability(rows.select(bundle.columns), rows["loss"].to_numpy())
    return (time.perf_counter() - start) * 1e6 / len(rows)
