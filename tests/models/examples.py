"""Small, awkward training data: heavy tails, gaps, an empty column, categories and weights."""

import numpy as np
import polars as pl

from fraud_core.models.bundle import Bundle
from fraud_core.models.calibration import fit_calibrator
from fraud_core.models.pipeline import Examples, fit
from fraud_core.settings.money import Costs

COSTS = Costs()


def make_examples(rows=1500, frauds=90, seed=0, merchants=40, apart=2.5):
    """Frauds stand out in `signal`, less in `gappy` and `country`, and in nothing else."""
    rng = np.random.default_rng(seed)
    is_fraud = rng.permutation(rows) < frauds
    amount = rng.lognormal(3.5, 1.2, rows)
    abroad = rng.random(rows) < np.where(is_fraud, 0.5, 0.1)
    country = np.where(abroad, "NA", rng.choice(["DE", "FR", ""], rows))
    features = pl.DataFrame(
        {
            "amount": amount,
            "country": pl.Series(country).replace("", None),
            "signal": rng.normal(apart * is_fraud),
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(1.0 * is_fraud)),
            "wild": rng.standard_cauchy(rows) * 1e6,
            "merchant": [f"m{number}" for number in rng.integers(merchants, size=rows)],
            "constant": np.ones(rows),
            "empty": np.full(rows, np.nan),
        }
    ).with_columns(pl.col(pl.Float64).cast(pl.Float32).fill_nan(None))
    return Examples(features, is_fraud, amount, np.where(is_fraud, 1.0, 3.0))


def make_bundle(recipe, train, held_out, seed=0):
    fitted = fit(recipe, train, COSTS, seed)
    raw = fitted.raw_score(held_out.features)
    calibrator = fit_calibrator(raw, held_out.is_fraud, held_out.loss, held_out.weight)
    return Bundle(fitted, calibrator)
