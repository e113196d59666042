"""A replay's figures with 95% intervals, beside a plain amount threshold and doing nothing."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.decisions import costs
from fraud_core.settings.money import Costs
from fraud_core.training.measures import ranking
from fraud_core.training.sampling import draw

DRAWS = 200
GENUINE_ROWS_A_DRAW = 20_000

Figures = dict[str, float | None]


def judge_replay(rows: pl.DataFrame, prices: Costs, top_k: int) -> pl.DataFrame:
    """Rows of strategy, measure, value, low and high.

    `rows` has business_day, card, is_fraud, loss, probability, is_alert and above_threshold.
    """
    strategies = {
        "model": (pl.col("probability"), pl.col("is_alert")),
        "amount_threshold": (pl.col("loss"), pl.col("above_threshold")),
        "nothing": (pl.lit(None, pl.Float64), pl.lit(False)),
    }
    results = [
        (strategy, *figure)
        for strategy, (rank, alerted) in strategies.items()
        for figure in _figures(rows.with_columns(rank=rank, alerted=alerted), prices, top_k)
    ]
    schema = {"strategy": str, "measure": str, "value": float, "low": float, "high": float}
    return pl.DataFrame(results, schema, orient="row")


def daily_card_precision(rows: pl.DataFrame, top_k: int) -> Floats:
    """Each day's share of defrauded cards among the riskiest, less cards caught on earlier days."""
    cards = rows.group_by("business_day", "card").agg(pl.col("rank", "is_fraud").max())
    cards = cards.sort("business_day", "rank", "card", descending=[False, True, False])
    caught, shares = cards["card"].clear(), []
    for day in cards.partition_by("business_day"):
        riskiest = day.filter(~pl.col("card").is_in(caught.implode())).head(top_k)
        caught = caught.append(riskiest.filter("is_fraud")["card"])
        shares.append(riskiest["is_fraud"].sum() / top_k)
    return np.array(shares)


def _figures(rows: pl.DataFrame, prices: Costs, top_k: int) -> Iterator[tuple[object, ...]]:
    random = np.random.default_rng(0)
    measure = _measurer(rows, prices)
    exact = measure(np.arange(len(rows)), np.ones(len(rows)))

    # Each draw weighs whole cards, as their frauds come in runs. It keeps the frauds, the alerts
    # and a weighted sample of the rest, so that its cost is bounded.
    matters = rows.select(pl.col("is_fraud") | pl.col("alerted")).to_series().to_numpy()
    place = rows["rank"].rank("ordinal", descending=True).fill_null(len(rows)).to_numpy()
    kept, weight = draw(np.where(matters, 1e9, 1 / place), matters.sum() + GENUINE_ROWS_A_DRAW, 0)
    _, card = np.unique(rows["card"].to_numpy()[kept], return_inverse=True)
    draws = [
        measure(kept, weight * random.poisson(size=card.max() + 1)[card]) for _ in range(DRAWS)
    ]
    for name, value in exact.items():
        yield name, value, *_interval([each[name] for each in draws])

    if rows["rank"].is_not_null().all():
        daily = daily_card_precision(rows, top_k)
        means = random.choice(daily, (DRAWS, len(daily))).mean(axis=1)
        yield "card_precision", daily.mean(), *_interval(means.tolist() if len(daily) > 1 else [])


def _measurer(rows: pl.DataFrame, prices: Costs) -> Callable[[np.ndarray, Floats], Figures]:
    columns = [rows[name].to_numpy() for name in ("alerted", "is_fraud", "loss", "rank")]

    def measure(positions: np.ndarray, weight: Floats) -> Figures:
        alerted, is_fraud, loss, rank = (column[positions] for column in columns)
        money = costs.savings(alerted, is_fraud, loss, prices, weight)
        return ranking(rank, is_fraud, weight) | {
            "alerts": weight[alerted].sum(),
            "savings": money.saved,
            "savings_ratio": money.ratio,
        }

    return measure


def _interval(draws: list[float | None]) -> list[float | None]:
    defined = [value for value in draws if value is not None]
    return np.quantile(defined, [0.025, 0.975]).tolist() if defined else [None, None]
