import numpy as np
import polars as pl
import pytest

from fraud_core.features.leakage import leaking_columns
from tests.conftest import outside_data

SIZE = 20_000
rng = np.random.default_rng(0)
FRAUD = rng.random(SIZE) < 0.02
CHANCE, NOISE = rng.random(SIZE), rng.normal(size=SIZE)
IDS = np.arange(SIZE).astype(str)


def filled_where(rows, values):
    return pl.select(pl.when(pl.Series(rows)).then(pl.Series(values))).to_series()


GIVEAWAYS = {
    "a copy of the label": FRAUD,
    "a status": np.where(FRAUD, "disputed", "settled"),
    "a status that misses some frauds": np.where(FRAUD & (CHANCE < 0.7), "lost", "none"),
    "a status with other disputes": np.where(FRAUD | (CHANCE < 0.004), "open", "none"),
    "a refunded sum": np.where(FRAUD, 50 + NOISE, 0.0),
    "a later score": FRAUD * 8 + NOISE,
    "a case number": np.where(FRAUD, IDS, "none"),
    "filled in for frauds": filled_where(FRAUD, NOISE),
    "blank for frauds": filled_where(~FRAUD, IDS),
    "NaN for frauds": np.where(FRAUD, np.nan, NOISE),
}
HONEST = {
    "a strong measurement": FRAUD * 3 + NOISE,
    "a channel that all fraud uses": np.where(FRAUD | (CHANCE < 0.05), "web", "shop"),
    "a rare category that is all fraud": np.where(FRAUD & (CHANCE < 0.3), "crypto", "other"),
    "merchants compromised for a while": (2 * (np.arange(SIZE) // 500) + FRAUD).astype(str),
    "an id": IDS,
    "a constant": np.zeros(SIZE),
    "empty": pl.Series([None] * SIZE, dtype=pl.Float32),
}


def test_columns_that_all_but_determine_the_label_are_found_and_no_others():
    assert list(leaking_columns(pl.DataFrame(GIVEAWAYS | HONEST), FRAUD)) == list(GIVEAWAYS)


def test_a_sample_is_judged_at_the_true_fraud_rate():
    column = pl.DataFrame({"status": GIVEAWAYS["a status with other disputes"]})
    assert not leaking_columns(column, FRAUD, np.where(FRAUD, 1, 50))


def test_a_handful_of_frauds_proves_nothing():
    few = np.arange(SIZE) < 4
    assert not leaking_columns(pl.DataFrame({"early": few}), few)


@pytest.mark.parametrize("genuine", [500, 60_000])
def test_the_strong_columns_of_the_ulb_data_are_honest(genuine):
    rows = pl.read_csv(
        outside_data("ulb_creditcard.csv.gz"), columns=["V10", "V12", "V14", "V17", "Class"]
    )
    rows = rows.filter((pl.col("Class") == 1) | (pl.int_range(pl.len()).shuffle(0) < genuine))
    assert not leaking_columns(rows.drop("Class"), rows["Class"] == 1)
