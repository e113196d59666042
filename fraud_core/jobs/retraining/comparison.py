"""Two stored models on the same recent nights, which neither learned from. Nothing is written."""

from dataclasses import dataclass
from datetime import date, timedelta

from fraud_core.decisions.policy import Policy
from fraud_core.errors import FraudError
from fraud_core.jobs import timekeeping
from fraud_core.jobs.retraining import champions
from fraud_core.jobs.retraining.replay import days_of_model
from fraud_core.settings import Settings
from fraud_core.store import nights, parts, registry, runs
from fraud_core.store.database import Transaction
from fraud_core.store.registry import StoredModel
from fraud_core.training.head_to_head import HeadToHead, head_to_head
from fraud_core.workspace import Workspace

MATURE_DAYS = 28  # replayed by default, with all the younger days that follow them


@dataclass(frozen=True)
class Comparison:
    one: StoredModel
    other: StoredModel
    first_day: date
    last_day: date
    maturity_days: int
    result: HeadToHead


def compare(
    workspace: Workspace,
    one_id: str | None = None,
    other_id: str | None = None,
    first_day: date | None = None,
    last_day: date | None = None,
) -> Comparison:
    """By default, the held refit or else the latest candidate, and the champion."""
    settings = workspace.settings
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        other = champions.find(tx, other_id or "champion")
        one = champions.find(tx, one_id or _challenger_id(tx))
        if one.model_id == other.model_id:
            raise FraudError(f"Both are model {one.model_id}. See `fraud models list` for another.")
        days = unseen_days(tx, settings, [one, other], first_day, last_day)
        replays = [
            days_of_model(tx, settings, champions.load(tx, settings, stored), *days)
            for stored in (one, other)
        ]
        result = head_to_head(zip(replays[0], replays[1], strict=True), Policy.of(settings))
        return Comparison(one, other, *days, timekeeping.maturity_days(tx, settings), result)


def unseen_days(
    tx: Transaction,
    settings: Settings,
    models: list[StoredModel],
    first_day: date | None = None,
    last_day: date | None = None,
) -> tuple[date, date]:
    """The first and last stored day to replay, all after those that the models learned from.

    A model learns only from mature days, so even today's refit has some days that are new to it.
    """
    learner = max(models, key=lambda model: model.provenance.last_day)
    learned_through = learner.provenance.last_day
    learned = f"Model {learner.model_id} learned from the days through {learned_through}"
    if first_day and first_day <= learned_through:
        raise FraudError(f"{learned}. Start after that day.")
    last_day = last_day or nights.days(tx).last_day or learned_through
    recent = last_day - timedelta(MATURE_DAYS + timekeeping.maturity_days(tx, settings) - 1)
    stored = parts.between(tx, first_day or max(recent, learned_through + timedelta(1)), last_day)
    if not stored:
        raise FraudError(f"{learned}, and no later transactions are stored for the days asked for.")
    return stored[0].business_day, stored[-1].business_day


def _challenger_id(tx: Transaction) -> str:
    if (standing := runs.standing(tx)) and standing.held_id:
        return standing.held_id
    for model in registry.models(tx):
        if model.status == "candidate" and model.is_kept:
            return model.model_id
    raise FraudError("No candidate is stored. Name a model from `fraud models list`.")
