"""Scores become alerts: at once where each stands alone, or else when the whole day is scored."""

import logging
from collections.abc import Callable, Mapping
from datetime import date

import polars as pl

from fraud_core.decisions import costs
from fraud_core.decisions.policy import BLOCK, IS_FORCED, OVERRIDE, Policy
from fraud_core.store import parts, scores
from fraud_core.store.database import Transaction
from fraud_core.store.nights import Night
from fraud_core.store.parts import Part

log = logging.getLogger(__name__)

ID = pl.col("transaction_id")
DECIDED_ON = (
    *("transaction_id", "occurred_at", "business_day", "card_id", "amount", "part_id"),
    *("model_id", "probability", "loss", "override", "tuned_threshold"),
)
Explain = Callable[[Part, pl.DataFrame], pl.DataFrame]  # some rows of a part gain their reasons


def whole_day(tx: Transaction, day: date, at_hand: Mapping[int, pl.DataFrame]) -> pl.DataFrame:
    """Every scored row of the day, oldest part first. Parts that are `at_hand` need no reading."""
    # While a retraction runs the nights again, a part that waits still has its scores from before.
    of_day = [p for p in parts.with_ids(tx, scores.terms(tx, day=day)) if p.state != "waiting"]
    each = (at_hand[p.part_id] if p.part_id in at_hand else scores.of_part(tx, p) for p in of_day)
    return pl.concat(rows.select(DECIDED_ON) for rows in each)


def count_shared_reviews(tx: Transaction, day_rows: pl.DataFrame, policy: Policy) -> None:
    """For the ledger's cost of all alerts, which pays for a card's day once."""
    can_lose = day_rows["loss"].to_numpy() > 0
    shares = can_lose & ~costs.first_of_case(policy.cases(day_rows), can_lose)
    counts = day_rows.with_columns(shares=shares).group_by("part_id").agg(pl.col("shares").sum())
    scores.count_shared(tx, counts["part_id"], counts["shares"])


def raise_alerts(
    tx: Transaction, night: Night, day: date, rows: pl.DataFrame, policy: Policy, explain: Explain
) -> None:
    """Store an alert for each of these rows that the policy chooses, unless it has one."""
    # A transaction that comes back after a retraction needs an alert to hold its verdict.
    is_chosen = pl.col("is_alert") | ID.is_in(scores.with_verdicts(tx, day))
    new = (
        rows.select(*DECIDED_ON, policy.raised(rows))
        .filter(is_chosen)
        .filter(~ID.is_in(list(scores.alerted(tx, day))))
    )
    saving = costs.expected_saving(
        new["probability"].to_numpy(), new["loss"].to_numpy(), policy.costs
    )
    new = new.with_columns(expected_saving=saving)
    for part in parts.with_ids(tx, new["part_id"].unique()):
        alerts = naming_the_source(explain(part, new.filter(part_id=part.part_id)))
        scores.add_alerts(tx, part, night, alerts, policy.costs.per)
    log.info("%s: %s alerts", day, f"{len(new):,}")


def naming_the_source(alerts: pl.DataFrame) -> pl.DataFrame:
    """Where a block or a rule raised the alert, its reasons begin by saying so."""
    rule = OVERRIDE.str.replace("rule:", "Rule ").replace("incident", "Incident")
    source = pl.when(OVERRIDE.eq(BLOCK)).then(pl.lit("Blocked card")).otherwise(rule)
    named = pl.format("{}: {}", source, "reasons")
    return alerts.with_columns(reasons=pl.when(IS_FORCED).then(named).otherwise("reasons"))
