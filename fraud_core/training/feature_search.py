"""Which features a training computes, beyond those that the columns' roles call for.

Each fold in turn adds what its own training rows and labels show, and is later fitted without what
only the folds after it found. So no fold is validated on rows that helped to choose its features.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fraud_core.errors import FraudError
from fraud_core.features import families
from fraud_core.features.aggregate import AMOUNT, CARD, SERIES, Aggregate, Key, key_in_words
from fraud_core.features.series import series_numbers
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.encoding import Encoder
from fraud_core.models.learners.xgb import Trees, pilot
from fraud_core.models.rows import Rows, sigmoid
from fraud_core.settings import Settings
from fraud_core.settings.data import stored_name
from fraud_core.training import balances
from fraud_core.training.dataset import Fold
from fraud_core.training.links import Evidence, LinkSearch
from fraud_core.training.sampling import draw

log = logging.getLogger(__name__)

LEAST_FRAUDS = 200  # in a fold's training rows; fewer can't tell a link from chance
SEARCHED_ROWS = 250_000
SCORED_SHARE = 0.35  # of a fold's rows, the latest
SCORED_ROWS = 12_000
PILOT_FRAUDS, PILOT_GENUINE = 8_000, 16_000
CANDIDATES = 40  # columns, of those that the pilot uses most
LEADING_NUMBERS = 4
LEADING_CATEGORIES = 8


def search(
    spec: FeatureSpec,
    rows: pl.DataFrame,
    folds: Sequence[Fold],
    settings: Settings,
) -> list[FeatureSpec]:
    """Each fold's features, which begin with those of the fold before."""
    named, most_links = named_links(settings), settings.training.most_links
    specs: list[FeatureSpec] = []
    for number, fold in enumerate(folds):
        known = rows[fold.train].with_columns(is_fraud=fold.train_is_fraud)
        survey = _Survey(spec, known[-SEARCHED_ROWS:], settings.training.seed)
        if not specs:
            spec = survey.spec = _first_choice(survey, named)
        found = sum(link not in (*named, (SERIES,)) for link in spec.links)
        links = survey.find_links((most_links - found) // (len(folds) - number))
        if links and spec.has_card and not found:
            # A card that links can split is shared by several people, and its frauds by some.
            spec = spec.adding(families.of_resemblance(survey.leading[:CANDIDATES]))
        spec = spec.adding(each for link in links for each in families.of_a_link(link))
        specs.append(spec)
    return specs


def named_links(settings: Settings) -> list[Key]:
    """`training.links`, by the columns' stored names."""
    columns = settings.columns
    stored = {name: name for name in columns.roles}
    stored |= {stored_name(columns.amount): AMOUNT, stored_name("amount"): AMOUNT}
    for name in columns.card and ["card", *columns.card[: len(columns.card) == 1]]:
        stored[stored_name(name)] = CARD
    for name in (name for link in settings.training.links for name in link):
        if stored_name(name) not in stored:
            raise FraudError(
                f"training.links names {name}, which is not the card, the amount, or an entity, "
                "numeric or categorical column in [columns]."
            )
    keys = (dict.fromkeys(stored[stored_name(n)] for n in link) for link in settings.training.links)
    return list(map(tuple, keys))


def _first_choice(survey: "_Survey", named: Sequence[Key]) -> FeatureSpec:
    spec, rows, leading = survey.spec, survey.rows, survey.leading
    numbers = [name for name in leading if spec.roles.get(name) == "numeric"]
    categories = [name for name in leading if spec.roles.get(name) == "categorical"]
    minor = [(name,) for name in categories[LEADING_CATEGORIES:]]
    spec = spec.with_only(each for each in spec.aggregates if each.key not in minor)

    money = balances.in_amounts_unit(rows, numbers)
    totals = balances.running_totals(rows, money) if spec.has_card else ()
    spec = spec.model_copy(update={"running_totals": totals})
    links = [*named, *[(SERIES,)] * bool(totals)]
    spec = spec.adding(balances.comparisons(rows, money))
    spec = spec.adding(_of_keys(spec, links, numbers[:LEADING_NUMBERS], categories[:2]))
    return spec.adding([Aggregate(function="days_behind")] if spec.keys else [])


def _of_keys(
    spec: FeatureSpec, links: list[Key], numbers: list[str], categories: list[str]
) -> Iterator[Aggregate]:
    cards, entities = [CARD] * spec.has_card, spec.named("entity")
    for name in cards + entities:
        yield from families.of_memory((name,))
        yield from families.of_variety((name,), entities + categories if name == CARD else cards)
    for link in links:
        yield from families.of_a_link(link)
    for key in [*((name,) for name in cards or entities), *links]:
        yield from families.of_numbers(key, [AMOUNT, *numbers])


@dataclass
class _Survey:
    """A pilot model of one fold's rows: the columns that it uses, and where it errs."""

    spec: FeatureSpec
    rows: pl.DataFrame
    seed: int

    @property
    def _cut(self) -> int:
        return int(len(self.rows) * (1 - SCORED_SHARE))

    @cached_property
    def _columns(self) -> pl.DataFrame:
        return self.rows.select(AMOUNT, *sorted(self.spec.roles))

    @cached_property
    def _pilot(self) -> tuple[Encoder, Trees, float] | None:
        """With the shift from its odds to the true ones. None if the earlier rows lack a class."""
        is_fraud, weight = (self.rows[n].to_numpy()[: self._cut] for n in ("is_fraud", "weight"))
        if is_fraud.all() or not is_fraud.any():
            return None
        everything = Rows(np.empty((self._cut, 0), np.float32), is_fraud, weight)
        drawn = everything.sample(PILOT_FRAUDS, PILOT_GENUINE, np.random.default_rng(self.seed))
        encoder, x = Encoder.learn(self._columns[drawn], is_fraud[drawn], np.ones(len(drawn)))
        seen = Rows(x, is_fraud[drawn], np.ones(len(drawn)))
        return encoder, pilot(seen, self.seed, thorough=True), everything.log_odds - seen.log_odds

    @cached_property
    def leading(self) -> list[str]:
        """The amount and the user's columns, those that the pilot gains most from first."""
        if self._pilot is None:
            return self._columns.columns
        encoder, trees, _ = self._pilot
        gains = np.bincount(encoder.sources, trees.gains())
        return [encoder.columns[place] for place in np.argsort(-gains, kind="stable")]

    def find_links(self, most: int) -> list[Key]:
        day = self.rows["business_day"].cast(pl.Int32).to_numpy()
        # Labels take their time on live nights, but whether frauds share a key shows at any lag.
        lag = min(self.spec.label_lag, int(day[-1] - day[0]) // 4)
        if most < 1 or lag < 1 or self.rows["is_fraud"].sum() < LEAST_FRAUDS or not self._pilot:
            return []
        searching = LinkSearch(self._evidence(day - day[0], lag))
        categories = [(name,) for name in self.spec.named("categorical")]
        searching.allow_for(key for key in self.spec.keys if key not in categories)
        found: list[Key] = []
        while len(found) < most and (link := searching.next_link(self.leading[:CANDIDATES])):
            log.info("Found a link: %s", key_in_words(link))
            found.append(link)
        return found

    def _evidence(self, day: np.ndarray, lag: int) -> Evidence:
        assert self._pilot
        encoder, trees, shift = self._pilot
        is_fraud, weight = (self.rows[name].to_numpy() for name in ("is_fraud", "weight"))
        later = slice(self._cut, None)
        margin = trees.margin(encoder.encode(self._columns[later])) + shift
        risk = np.sqrt(sigmoid(margin))
        kept, boost = draw(
            weight[later] * np.where(is_fraud[later], 1, risk), SCORED_ROWS, self.seed
        )

        names = {*self.leading[:CANDIDATES], *(name for key in self.spec.keys for name in key)}
        rows = self.rows
        if SERIES in names:
            totals = [(rows[name], sign) for name, sign in self.spec.running_totals]
            rows = rows.with_columns(series_numbers(rows[CARD], rows[AMOUNT], totals).alias(SERIES))
        hashes = {name: rows[name].hash(n).to_numpy() for n, name in enumerate(sorted(names))}
        scored = self._cut + kept
        return Evidence(
            hashes, day, is_fraud, weight, lag, scored, weight[scored] * boost, margin[kept]
        )
