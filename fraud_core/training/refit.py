"""A trial's recipe, fitted on every row and calibrated on its out-of-fold scores."""

import logging
import time
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.decisions.scoring import Model
from fraud_core.features.catalogue import narrowed
from fraud_core.models.bundle import Bundle
from fraud_core.training.forward_validation import MIN_OF_EACH_CLASS, ForwardValidation
from fraud_core.training.sampling import draw
from fraud_core.training.trials import Trial

log = logging.getLogger(__name__)

NEARLY_ALL = 0.85  # of the frauds before a fold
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
    raw = _scores_like_the_final_fit(validation, trial)
    calibrator, threshold = validation.calibrate(raw, rows, validation.is_fraud)
    bundle, spec = Bundle(fitted, calibrator), narrowed(validation.data.spec, fitted.columns)
    return Refit(trial, Model(trial.recipe, bundle, threshold, validation.costs, spec))


def _scores_like_the_final_fit(validation: ForwardValidation, trial: Trial) -> Floats:
    """Slow labels leave a fold's fit far weaker than the final one, which its calibrator would
    overstate. The last two folds are then scored again, by fits on all the rows before them.
    """
    assert trial.raw is not None
    raw, again = trial.raw.copy(), []
    for fold in validation.folds[-2:]:
        before = np.arange(fold.validate.min())
        ungapped = replace(fold, train=before, train_is_fraud=validation.is_fraud[before])
        if fold.train_is_fraud.sum() < NEARLY_ALL * ungapped.train_is_fraud.sum():
            raw[fold.validate] = validation.score(trial.recipe, ungapped)
            again.append(fold)
    if again and validation.is_fraud[again[0].validate].sum() >= MIN_OF_EACH_CLASS:
        raw[: again[0].validate.min()] = np.nan  # weaker still
    return raw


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
