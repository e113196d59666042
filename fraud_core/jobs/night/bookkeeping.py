"""Keeping the queue and the ledger in step with scores, amendments and labels."""

import logging
from collections.abc import Iterable
from datetime import date

import polars as pl

from fraud_core.decisions import policy, rule_effects
from fraud_core.features.aggregate import CARD
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs import timekeeping
from fraud_core.settings import Settings
from fraud_core.store import ledger, registry, rule_matches, scores, statements
from fraud_core.store.database import Transaction
from fraud_core.timeline.clock import Cutoff
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

# More numeric columns than this are model inputs, such as V1 to V28, not something to read.
READABLE_NUMBERS = 5
STANDING = pl.struct("place", "case_saving", "case_goes_first")


def publish_settings(tx: Transaction, settings: Settings) -> None:
    """Copy what the database's own views and functions need of `fraud.toml`."""
    columns = settings.columns
    show_numbers = len(columns.numeric) <= READABLE_NUMBERS
    named = [name for name, role in columns.stored.items() if role != "numeric" or show_numbers]
    ledger.save_settings(
        tx,
        **settings.review.model_dump(),
        delay_days=settings.labels.delay_days,
        final_days=settings.labels.final_days,
        timezone=settings.timezone,
        context_columns=[*named, "currency", "original_amount"],
    )


def after_scoring(tx: Transaction, day: date, cutoff: Cutoff | None = None) -> None:
    if hindsight := ledger.open_day(tx, day):
        log.warning(
            "The ledger claims no savings for %s transactions of %s, since their model has learned "
            "from that day or later ones. `fraud backtest` judges old days.",
            *(f"{hindsight:,}", day),
        )
    restate(tx, [day], cutoff=cutoff)


def restate(
    tx: Transaction,
    days: Iterable[date],
    payments: list[str] | None = None,
    cutoff: Cutoff | None = None,
) -> None:
    """Apply these days' amendments, or those of some `payments`, and fill the capacity afresh."""
    scored = ledger.scored_days(tx, days)
    ledger.restate_payments(tx, scored, payments, cutoff)
    for day in scored:
        _fill_capacity(tx, day)
        ledger.restore_verdicts(tx, day)
        _credit_rules(tx, day)
    ledger.mark_changed(tx, scored, cutoff)


def update_ledger(workspace: Workspace) -> None:
    with workspace.transaction() as tx:
        publish_settings(tx, workspace.settings)
        ledger.save_settings(tx, related_keys=_related_keys(tx, workspace.settings))
        timekeeping.judge_days(tx, workspace.settings)
        expired = ledger.tidy_queue(tx)
        ledger.store_tallies(tx)
        statements.book(tx)
    if expired:
        log.info("%s alerts expired without a review.", f"{expired:,}")


def _credit_rules(tx: Transaction, day: date) -> None:
    if not rule_matches.has_any(tx, day):
        return
    terms, room = next(iter(scores.terms(tx, day=day).values())), ledger.capacity(tx, day)
    of_day = terms.policy.model_copy(update={"daily_capacity": room.capacity})
    rows = rule_matches.contenders(tx, day, by_card=of_day.costs.per == "card")
    effects = rule_effects.effects(rows, rule_matches.of_day(tx, day), of_day)
    rule_matches.replace_effects(tx, day, effects)


def _related_keys(tx: Transaction, settings: Settings) -> list[list[str]]:
    """What payments of different cards can have in common."""
    champion = registry.champion(tx)
    entities = [[name] for name in FeatureSpec.of(settings).named("entity")]
    links = champion.spec.links if champion else []
    return entities + [list(link) for link in links if CARD not in link]


def _fill_capacity(tx: Transaction, day: date) -> None:
    alerts, room = ledger.alerts_to_place(tx, day), ledger.capacity(tx, day)
    review = max(alerts["review_cost"], default=0.0)
    cases = policy.into_cases(alerts, review)
    place = policy.places(cases, room.erased)
    standing = cases.select(
        "case",
        place,
        case_saving=pl.col("expected_saving").round(4),
        case_goes_first="goes_first",
        is_overflow=~policy.within_capacity(place, room.capacity),
    )
    both = alerts.select("transaction_id", "case", was=STANDING).join(standing, "case")
    ledger.place_alerts(
        tx, day, both.filter(STANDING.ne_missing(pl.col("was"))).drop("case", "was")
    )
