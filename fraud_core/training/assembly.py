"""From mature rows to a training set: sampled, weighted, described by features, and folded."""

import hashlib
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from fraud_core.decisions import costs
from fraud_core.decisions.policy import Policy
from fraud_core.decisions.scoring import net_loss
from fraud_core.errors import CannotTrain
from fraud_core.features.aggregate import CARD
from fraud_core.features.catalogue import catalogue
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.pipeline import stakes
from fraud_core.models.provenance import Provenance
from fraud_core.settings import Settings
from fraud_core.timeline.knowledge import Known, Labels
from fraud_core.training import feature_search
from fraud_core.training.dataset import Fold, TrainingSet
from fraud_core.training.folds import forward_folds
from fraud_core.training.sampling import draw

log = logging.getLogger(__name__)

MIN_FRAUDS = 12
MAX_CELLS = 50_000_000  # rows x features, which bounds memory for wide files
MAX_FRAUD_SHARE = 0.2  # of the sample
YOUNG_A_NIGHT = 5_000  # rows
KEPT = [
    *("transaction_id", "occurred_at", "business_day", "card"),
    *("is_fraud", "weight", "loss", "net_loss"),
]

Describe = Callable[[pl.DataFrame], pl.DataFrame]  # rows of one night, to their features


@dataclass(frozen=True)
class MatureRows:
    """The rows that a night may learn from, counted but not yet read."""

    parts: pl.DataFrame  # part_id, business_day and transactions, oldest first
    frauds: pl.DataFrame  # row_id and part_id
    labels: Labels
    known: Known
    maturity_days: int
    assumed_delay_days: int | None = None  # see `short_history`

    def only(self, wanted: pl.Expr) -> "MatureRows":
        parts = self.parts.filter(wanted)
        return replace(self, parts=parts, frauds=self.frauds.join(parts, "part_id", "semi"))

    @property
    def transactions(self) -> int:
        return int(self.parts["transactions"].sum())

    @property
    def days(self) -> tuple[date, date]:
        return self.parts["business_day"][0], self.parts["business_day"][-1]

    @property
    def fingerprint(self) -> str:
        parts = self.parts.select("part_id", "transactions").rows()
        content = repr([*parts, *self.frauds["row_id"].sort()])
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def assemble(
    mature: MatureRows,
    nights: Iterable[pl.DataFrame],
    young_nights: Iterable[pl.DataFrame],
    describer: Callable[[FeatureSpec], Describe],
    settings: Settings,
    last_batch_id: int,
    champion_spec: FeatureSpec | None = None,
) -> TrainingSet:
    """`nights` yields the mature rows a night at a time, and `young_nights` the newest others."""
    first_day, last_day = mature.days
    feature_search.named_links(settings)  # a mistake there shows before the long work
    log.info(
        "Building features from %s mature transactions with %s frauds, %s to %s",
        *(f"{mature.transactions:,}", f"{len(mature.frauds):,}", first_day, last_day),
    )
    rows = _sample(mature, nights, settings)
    folds, gap = forward_folds(rows, mature.labels, mature.maturity_days, settings.training.folds)
    specs = feature_search.search(FeatureSpec.of(settings), rows, folds, settings)
    rows, folds = _within_budget(rows, folds, len(specs[-1].aggregates), settings)
    describe = describer(specs[-1])
    features = _described(rows, describe)
    young = [_young(night, describe, settings) for night in young_nights]
    spec, features = _without_constants(specs[-1], features)
    widths = [len(set(each.aggregates) & set(spec.aggregates)) for each in specs]
    folds = tuple(replace(fold, width=width) for fold, width in zip(folds, widths, strict=True))

    champion_features = pl.DataFrame()
    if champion_spec and not spec.includes(champion_spec):
        champion_features = _described(rows[folds[-1].validate], describer(champion_spec))
    rows = rows.with_columns(
        card=card_numbers(),
        by_verdict=pl.col("is_fraud") & ~pl.col("row_id").is_in(mature.known.reported.implode()),
    )
    provenance = Provenance(
        first_day=first_day,
        last_day=last_day,
        last_instant=rows["occurred_at"][-1],
        last_batch_id=last_batch_id,
        mature_rows=mature.transactions,
        frauds=len(mature.frauds),
        rows=len(rows),
        maturity_days=mature.maturity_days,
        assumed_delay_days=mature.assumed_delay_days,
        gap_days=gap,
        fingerprint=mature.fingerprint,
    )
    rows = rows.select(*KEPT, "by_verdict")
    return TrainingSet(
        features,
        rows,
        folds,
        mature.known.night,
        spec,
        provenance,
        champion_spec,
        champion_features,
        pl.concat(young).select(*features.columns, "loss") if young else pl.DataFrame(),
    )


def card_numbers() -> pl.Expr:
    """A small integer for each card. A row with no card gets one of its own."""
    of_cards = pl.col(CARD).rank("dense").cast(pl.Int64)
    return pl.coalesce(of_cards, pl.len() + pl.int_range(1, pl.len() + 1))


def _sample(mature: MatureRows, nights: Iterable[pl.DataFrame], settings: Settings) -> pl.DataFrame:
    """Each class drawn evenly and weighted back, oldest first.

    Rows that one review would cover are drawn together, so that validation can price that review.
    """
    frauds = len(mature.frauds)
    if frauds == mature.transactions:
        raise CannotTrain("Every mature transaction is labelled fraud. Check columns.label.")
    budget = min(settings.training.max_rows, MAX_CELLS // (1 + len(settings.columns.roles)))
    fraud_rate = min(1, budget * MAX_FRAUD_SHARE / frauds)
    genuine_rate = min(1, (budget - frauds * fraud_rate) / (mature.transactions - frauds))
    samples = []
    for rows in nights:
        rows = rows.sort("occurred_at", "transaction_id")
        rows = rows.with_columns(is_fraud=mature.known.is_fraud())
        case = Policy.of(settings).cases(rows).to_numpy()
        rate = np.where(np.bincount(case, rows["is_fraud"])[case], fraud_rate, genuine_rate)
        seed = [settings.training.seed, rows["business_day"][0].toordinal()]
        is_drawn = np.random.default_rng(seed).random(len(rows))[case] < rate
        samples.append(rows.with_columns(weight=1 / rate).filter(is_drawn))
    rows = pl.concat(samples).sort("occurred_at", "transaction_id")
    loss = costs.loss(rows["amount"].to_numpy(), rows["approved"].to_numpy(), settings.costs)
    net = net_loss(rows, settings.costs)
    return rows.with_columns(loss=loss, net_loss=net, stake=stakes(loss, settings.costs))


def _within_budget(
    rows: pl.DataFrame, folds: tuple[Fold, ...], width: int, settings: Settings
) -> tuple[pl.DataFrame, tuple[Fold, ...]]:
    """Where features are many, fewer rows fit in memory: frauds first, then by their stake."""
    case = np.unique(Policy.of(settings).cases(rows), return_inverse=True)[1]
    size, stake = np.bincount(case), np.bincount(case, rows["stake"]).astype(float)
    has_fraud = np.bincount(case, rows["is_fraud"]) > 0
    room = MAX_CELLS // width
    frauds, genuine = np.flatnonzero(has_fraud), np.flatnonzero(~has_fraud)
    for_frauds = min(size[frauds].sum(), max(room // 2, room - size[genuine].sum()))
    of_case = np.zeros(len(size))
    for members, places in ((frauds, for_frauds), (genuine, room - for_frauds)):
        fitting = len(members)
        if size[members].sum() > places:  # larger cases have more at stake, and are drawn more
            fitting = round(places / np.average(size[members], weights=stake[members]))
        drawn, by = draw(stake[members], fitting, settings.training.seed)
        of_case[members[drawn]] = by
    boost = of_case[case]
    kept = boost > 0
    rows = rows.with_columns(pl.col("weight") * boost).filter(kept)
    return rows, tuple(fold.only(kept) for fold in folds)


def _described(rows: pl.DataFrame, describe: Describe) -> pl.DataFrame:
    rows = rows.with_row_index(".place")
    nights = rows.select(".place", "business_day", "first_night").sort("business_day", ".place")
    places = [night[".place"] for night in nights.partition_by("business_day", "first_night")]
    return pl.concat(describe(rows[each]) for each in places)[pl.concat(places).arg_sort()]


def _young(rows: pl.DataFrame, describe: Describe, settings: Settings) -> pl.DataFrame:
    rows = rows.sort("occurred_at", "transaction_id").gather_every(1 + len(rows) // YOUNG_A_NIGHT)
    loss = costs.loss(rows["amount"].to_numpy(), rows["approved"].to_numpy(), settings.costs)
    return describe(rows).with_columns(loss=loss)


def _without_constants(
    spec: FeatureSpec, features: pl.DataFrame
) -> tuple[FeatureSpec, pl.DataFrame]:
    """An aggregate that never varied, as of verdicts where there were none, taught nothing."""
    varies = features.select(pl.all().ne_missing(pl.all().first()).any()).row(0, named=True)
    kept = [each for each in catalogue(spec) if varies[each.name] or not each.aggregate.key]
    return spec.with_only(each.aggregate for each in kept), features[[each.name for each in kept]]
