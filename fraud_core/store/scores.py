"""Scores and alerts, and the terms that each part was decided under."""

from dataclasses import dataclass
from datetime import date

import polars as pl
from polars.datatypes import DataTypeClass

from fraud_core.decisions.policy import IS_FORCED, Policy
from fraud_core.settings.money import Costs, Decision, Per, Rule
from fraud_core.store import bulk, parts
from fraud_core.store.database import Transaction
from fraud_core.store.nights import Night
from fraud_core.timeline.arrivals import Part

SCORE = ("transaction_id", "business_day", "model_id", "probability", "part_id")
MONEY = ("amount", "loss", "expected_saving")
SOURCE = pl.when(IS_FORCED).then("override").otherwise(pl.lit("model"))


@dataclass(frozen=True)
class Terms:
    """A part keeps its model and its policy, however often it is scored."""

    model_id: str
    policy: Policy


@dataclass(frozen=True)
class _Scoring:
    part_id: int
    model_id: str
    rule: Rule
    threshold: float | None
    review_cost: float
    recovery_rate: float
    fraud_fee: float
    per: Per

    @property
    def terms(self) -> Terms:
        costs = Costs(
            review=self.review_cost,
            recovery_rate=self.recovery_rate,
            fraud_fee=self.fraud_fee,
            per=self.per,
        )
        decision = Decision(rule=self.rule, threshold=self.threshold or 0)
        return Terms(self.model_id, Policy(costs=costs, decision=decision))


@dataclass(frozen=True)
class _Alerted:
    transaction_id: str
    is_reviewed: bool


def terms(
    tx: Transaction, part_ids: list[int] | None = None, day: date | None = None
) -> dict[int, Terms]:
    """Of those that have been scored, oldest first; by default, of all."""
    found = tx.all(_Scoring, "scores.terms", part_ids=part_ids, day=day)
    return {row.part_id: row.terms for row in found}


def is_awaited(tx: Transaction, day: date) -> bool:
    """Whether part of the day is still due. Runs ask in turn, so the last to finish hears no."""
    tx.lock(f"day {day}")
    return tx.one(bool, "scores.is_awaited", day=day)


def of_part(tx: Transaction, part: Part) -> pl.DataFrame:
    """Its scored rows, with what it takes to decide on them and to store their alerts."""
    own: dict[str, pl.DataType | DataTypeClass] = {
        "transaction_id": pl.String,
        "occurred_at": pl.Datetime("us", "UTC"),
        "business_day": pl.Date,
        "card_id": pl.String,
        "amount": pl.Float64,
    }
    scored = {
        "transaction_id": pl.String,
        "model_id": pl.String,
        "probability": pl.Float64,
        "loss": pl.Float64,
        "override": pl.String,
        "tuned_threshold": pl.Float64,
    }
    where = {"day": part.business_day, "part_id": part.part_id}
    found = bulk.copy_out(tx, "scores.of_part", scored, **where)
    rows = parts.read(tx, part, own).join(found, "transaction_id")
    return rows.with_columns(part_id=pl.lit(part.part_id, pl.Int64))


def count_shared(tx: Transaction, part_ids: pl.Series, counts: pl.Series) -> None:
    tx.execute("scores.count_shared", part_ids=part_ids.to_list(), counts=counts.to_list())


def alerted(tx: Transaction, day: date) -> dict[str, bool]:
    """Whether each of its alerts is reviewed, by transaction."""
    found = tx.all(_Alerted, "scores.alerted", day=day)
    return {alert.transaction_id: alert.is_reviewed for alert in found}


def with_verdicts(tx: Transaction, day: date) -> list[str]:
    return tx.all(str, "scores.with_verdicts", day=day)


def begin(
    tx: Transaction,
    part: Part,
    night: Night,
    terms: Terms,
    threshold: float | None,
    rows: pl.DataFrame,
) -> None:
    """Record a part that is scored for the first time."""
    costs = terms.policy.costs
    tx.execute(
        "scores.begin",
        **_when(part, night),
        business_day=part.business_day,
        model_id=terms.model_id,
        rule=terms.policy.decision.rule,
        threshold=threshold,
        review_cost=costs.review,
        recovery_rate=costs.recovery_rate,
        fraud_fee=costs.fraud_fee,
        per=costs.per,
        transactions=len(rows),
        amount=bulk.as_money(rows["amount"]).sum(),
    )


def forget(tx: Transaction, part: Part, ids: pl.Series, kept: pl.Series) -> None:
    """Remove the scores of `ids`. `kept` are the part's others; the shorter list is sent."""
    listed = min(ids, kept, key=len)
    where = {"day": part.business_day, "part_id": part.part_id}
    tx.execute("scores.forget", **where, ids=listed.to_list(), are_listed=listed is ids)


def add(
    tx: Transaction, part: Part, night: Night, rows: pl.DataFrame, sample: pl.DataFrame | None
) -> None:
    night_id = pl.lit(night.night_id, pl.Int32).alias("night_id")
    bulk.copy_in(
        tx, "fraud.scores", rows.select(*SCORE, "override", bulk.as_money(rows["loss"]), night_id)
    )
    tx.execute(
        "scores.count",
        **_when(part, night),
        alertable=(rows["loss"] > 0).sum(),
        expected_frauds=float(rows["probability"].to_numpy().sum()),
        sample=None if sample is None else bulk.to_blob(sample),
    )


def add_alerts(tx: Transaction, part: Part, night: Night, rows: pl.DataFrame, per: Per) -> None:
    """A row that is no alert by the policy is stored as overflow, to hold its verdict."""
    when = _when(part, night)
    alerts = rows.select(
        *SCORE,
        *("occurred_at", "card_id", "reasons", "reason_sizes"),
        *(bulk.as_money(rows[name]) for name in MONEY),
        per=pl.lit(per),
        source=SOURCE,
        night=when["night"],
        night_id=pl.lit(night.night_id, pl.Int64),
        is_overflow=~pl.col("is_alert"),
        status=pl.when("is_alert").then(pl.lit("open")).otherwise(pl.lit("overflow")),
    )
    bulk.copy_in(tx, "fraud.alerts", alerts)


def update_alerts(tx: Transaction, rows: pl.DataFrame) -> None:
    """For alerts whose amount was raised."""
    if len(rows):
        money = (bulk.as_money(rows[name]) for name in MONEY)
        new = rows.select("transaction_id", "probability", "reasons", *money, source=SOURCE)
        new = new.with_columns(rows["reason_sizes"].cast(pl.List(pl.String)).list.join(","))
        tx.execute("scores.update_alerts", **new.to_dict(as_series=False))


def _when(part: Part, night: Night) -> dict[str, int | date]:
    scored_on = max(part.first_night, night.night)
    return {"part_id": part.part_id, "night": scored_on, "night_id": night.night_id}
