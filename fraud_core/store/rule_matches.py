"""What rules matched, what that changed, and their lines in the ledger."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import polars as pl

from fraud_core.decisions.rules import Action
from fraud_core.monitoring.rule_check import RuleSavings
from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.timeline.arrivals import Part

MATCH = ("transaction_id", "rule_id", "business_day", "part_id")


@dataclass(frozen=True)
class RuleLine:
    """A row of `fraud.savings_by_rule`."""

    rule_id: int
    name: str
    action: Action
    status: str
    days: int
    matches: int
    frauds_matched: int
    alerts: int
    cases: int
    review_cost: Decimal
    frauds_caught: int
    loss_caught: Decimal
    savings: Decimal
    mature_days: int
    mature_savings: Decimal


@dataclass(frozen=True)
class Match:
    name: str
    action: Action
    expression: str
    is_decisive: bool


def add(tx: Transaction, matches: pl.DataFrame) -> None:
    if len(matches):
        bulk.copy_in(tx, "fraud.rule_matches", matches.select(MATCH))


def forget(tx: Transaction, part: Part, ids: pl.Series, kept: pl.Series) -> None:
    """Remove the matches of `ids`. `kept` are the part's others; the shorter list is sent."""
    listed = min(ids, kept, key=len)
    where = {"day": part.business_day, "part_id": part.part_id}
    tx.execute("rule_matches.forget", **where, ids=listed.to_list(), are_listed=listed is ids)


def has_any(tx: Transaction, day: date) -> bool:
    return tx.one(bool, "rule_matches.has_any", day=day)


def of_day(tx: Transaction, day: date) -> pl.DataFrame:
    schema = {"rule_id": pl.Int64, "action": pl.String, "transaction_id": pl.String}
    return bulk.copy_out(tx, "rule_matches.of_day", schema, day=day)


def contenders(tx: Transaction, day: date, by_card: bool) -> pl.DataFrame:
    """The day's scored rows that could be alerts, with or without any rule."""
    schema = {
        "transaction_id": pl.String,
        "card_id": pl.String,
        "business_day": pl.Date,
        "part_id": pl.Int64,
        "probability": pl.Float64,
        "loss": pl.Float64,
        "override": pl.String,
        "tuned_threshold": pl.Float64,
    }
    return bulk.copy_out(tx, "rule_matches.contenders", schema, day=day, by_card=by_card)


def replace_effects(tx: Transaction, day: date, effects: pl.DataFrame) -> None:
    tx.execute("rule_matches.forget_effects", day=day)
    if len(effects):
        bulk.copy_in(tx, "fraud.rule_effects", effects.select(*MATCH, "alerts", "cases"))
    tx.execute("rule_matches.count", days=[day])


def seal(tx: Transaction, ids: list[str] | None = None, before: date | None = None) -> None:
    """Forget these transactions, or the days before one. Call it while their labels are stored."""
    days = tx.all(date, "rule_matches.seal", ids=ids, before=before)
    tx.execute("rule_matches.count", days=sorted(set(days)))


def remove_parts(tx: Transaction, part_ids: list[int]) -> None:
    tx.execute("rule_matches.remove_parts", part_ids=part_ids)


def lines(tx: Transaction) -> list[RuleLine]:
    """One for each rule, oldest first."""
    return tx.all(RuleLine, "rule_matches.lines")


def lately(tx: Transaction, days: int) -> list[RuleSavings]:
    """What each live alert or allow rule saved in the last mature days, the worst first."""
    return tx.all(RuleSavings, "rule_matches.lately", days=days)


def of_transaction(tx: Transaction, transaction_id: str) -> list[Match]:
    return tx.all(Match, "rule_matches.of_transaction", transaction_id=transaction_id)
