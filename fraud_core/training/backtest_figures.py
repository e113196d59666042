"""A backtest's figures with 95% intervals, beside a plain amount threshold and doing nothing.

Days are read one at a time. Memory holds a day, the frauds, and a sample of the other rows.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.decisions import costs
from fraud_core.settings.money import Costs
from fraud_core.training.measures import ranking

DRAWS = 200
GENUINE_ROWS_A_DRAW = 40_000
STRATEGIES = {
    "model": {"score": pl.col("probability"), "alerted": pl.col("is_alert")},
    "amount_threshold": {"score": pl.col("loss"), "alerted": pl.col("above_threshold")},
    "nothing": {"score": pl.lit(None, pl.Float64), "alerted": pl.lit(False)},
}
RESULT = {"strategy": str, "measure": str, "value": float, "low": float, "high": float}

Figures = dict[str, float | None]


def measure_backtest(
    read_days: Callable[[], Iterable[pl.DataFrame]], prices: Costs, top_k: int
) -> pl.DataFrame:
    """A row of `RESULT` for each figure. `read_days` is called twice, and yields no empty day.

    A day has card, is_fraud, loss, probability, is_alert and above_threshold.
    """
    frauds = [_with_payers(day, prices).filter("is_fraud") for day in read_days()]
    if not frauds:
        return pl.DataFrame(schema=RESULT)
    tallies = {name: _Tally(pl.concat(frauds), name, top_k) for name in STRATEGIES}
    for day in read_days():
        priced = _with_payers(day, prices)
        for tally in tallies.values():
            tally.add(priced)
    results = [(name, *each) for name, tally in tallies.items() for each in tally.figures(prices)]
    return pl.DataFrame(results, RESULT, orient="row")


def _with_payers(day: pl.DataFrame, prices: Costs) -> pl.DataFrame:
    """Which row of each case pays for its review: under each strategy, and if all were alerted."""
    case = day["card"].rank("dense") if prices.per == "card" else np.arange(len(day))
    chosen = {f"pays_{name}": each["alerted"] for name, each in STRATEGIES.items()}
    members = day.with_columns(**chosen, pays_of_all=pl.col("loss") > 0)[[*chosen, "pays_of_all"]]
    return day.with_columns(**{m.name: costs.first_of_case(case, m.to_numpy()) for m in members})


class _Tally:
    """What one strategy's figures need of the days so far."""

    def __init__(self, frauds: pl.DataFrame, strategy: str, top_k: int) -> None:
        self._columns = STRATEGIES[strategy] | {"pays": pl.col(f"pays_{strategy}")}
        self._top_k = top_k
        self._random = np.random.default_rng(0)
        self._frauds = self._view(frauds).with_columns(weight=1.0)
        self._levels = self._frauds["score"].drop_nulls().unique().sort().to_numpy()
        self._genuine: list[pl.DataFrame] = []
        self._sample: list[pl.DataFrame] = []
        self._caught_cards = frauds["card"].clear()
        self._card_precisions: list[float] = []

    def add(self, day: pl.DataFrame) -> None:
        rows = self._view(day)
        self._count(rows.filter(~pl.col("is_fraud")))
        self._draw(rows.filter(~pl.col("is_fraud")))
        if not rows["score"].has_nulls():
            self._rank_cards(rows)

    def figures(self, prices: Costs) -> Iterator[tuple[object, ...]]:
        exact = _measure(pl.concat([self._frauds, *self._genuine], how="diagonal"), prices)
        # Each draw weighs whole cards, as their frauds come in runs.
        rows = pl.concat([self._frauds, self._weighted_sample()], how="diagonal")
        card = rows["card"].rank("dense").to_numpy()
        boosts = (self._random.poisson(size=card.max() + 1)[card] for _ in range(DRAWS))
        draws = [_measure(rows, prices, boost) for boost in boosts]
        for name, value in exact.items():
            yield name, value, *_interval([each[name] for each in draws])
        if daily := self._card_precisions:
            means = self._random.choice(daily, (DRAWS, len(daily))).mean(axis=1)
            interval = _interval(means.tolist() if len(daily) > 1 else [])
            yield "card_precision", np.mean(daily), *interval

    def _view(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select("card", "is_fraud", "loss", "pays_of_all", **self._columns)

    def _count(self, genuine: pl.DataFrame) -> None:
        """Genuine rows that no fraud's score separates count alike, and are merged into one."""
        score = genuine["score"].to_numpy()
        gap = self._levels.searchsorted(score, "left") + self._levels.searchsorted(score, "right")
        rows = genuine.drop("card").with_columns(gap=pl.Series(gap), weight=1.0)
        groups = pl.concat([*self._genuine, rows]).group_by(
            "gap", "alerted", "pays", "pays_of_all", pl.col("loss").sign().alias("sign")
        )
        merged = groups.agg(pl.col("is_fraud", "loss", "score").first(), pl.col("weight").sum())
        self._genuine = [
            merged.select(rows.columns).sort("gap", "alerted", "loss", "pays", "pays_of_all")
        ]

    def _draw(self, genuine: pl.DataFrame) -> None:
        """Priority sampling, as in `sampling.draw`, that favours alerts and each day's riskiest."""
        place = pl.col("score").rank("ordinal", descending=True).fill_null(pl.len())
        rows = genuine.with_columns(appeal=pl.when("alerted").then(1.0).otherwise(1 / place))
        rows = rows.with_columns(priority=rows["appeal"] / (1 - self._random.random(len(rows))))
        self._sample = [
            pl.concat([*self._sample, rows]).top_k(GENUINE_ROWS_A_DRAW + 1, by="priority")
        ]

    def _weighted_sample(self) -> pl.DataFrame:
        (rows,) = self._sample
        bar = rows["priority"].min() if len(rows) > GENUINE_ROWS_A_DRAW else 0.0
        weight = pl.max_horizontal(1.0, pl.lit(bar) / pl.col("appeal"))
        return rows.filter(pl.col("priority") > bar).with_columns(weight=weight)

    def _rank_cards(self, rows: pl.DataFrame) -> None:
        """The day's share of defrauded cards among the riskiest, less those caught before."""
        cards = rows.group_by("card").agg(pl.col("score", "is_fraud").max())
        cards = cards.filter(~pl.col("card").is_in(self._caught_cards.implode()))
        riskiest = cards.top_k(self._top_k, by=["score", "card"], reverse=[False, True])
        caught = riskiest.filter("is_fraud")["card"]
        self._caught_cards.append(caught)
        self._card_precisions.append(len(caught) / self._top_k)


def _measure(rows: pl.DataFrame, prices: Costs, boost: Floats | float = 1.0) -> Figures:
    alerted, is_fraud, loss, score, weight = (
        rows[name].to_numpy() for name in ("alerted", "is_fraud", "loss", "score", "weight")
    )
    weight = weight * boost
    payers = costs.Payers(rows["pays"].to_numpy(), rows["pays_of_all"].to_numpy())
    money = costs.savings(alerted, is_fraud, loss, prices, weight, payers)
    return ranking(score, is_fraud, weight) | {
        "alerts": weight[alerted].sum(),
        "cases": weight[payers.of_alerts].sum(),
        "savings": money.saved,
        "savings_ratio": money.ratio,
    }


def _interval(draws: list[float | None]) -> list[float | None]:
    defined = [value for value in draws if value is not None]
    return np.quantile(defined, [0.025, 0.975]).tolist() if defined else [None, None]
