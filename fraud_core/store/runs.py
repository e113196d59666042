"""Retrainings: their record, their trials, and their data while other machines need it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import JsonValue
from pydantic import dataclasses as validated

from fraud_core.models.provenance import RunProvenance
from fraud_core.models.recipe import Recipe
from fraud_core.monitoring.champion_check import Standing
from fraud_core.store import registry
from fraud_core.store.database import Transaction

PIECE_BYTES = 16 << 20  # a bytea holds 1 GB, and travels as hex at twice its size
RUNS_KEPT = 100
UNFINISHED = "its task ended without a result; it may have been killed for lack of memory"
LEADERBOARD_METRICS = (
    *("savings_ratio", "savings_ratio_fixed", "savings_ratio_tuned"),
    *("average_precision", "roc_auc", "log_loss", "g_mean"),
)


@dataclass(frozen=True)
class NewRun:
    as_of: date
    plan: dict[str, JsonValue]
    provenance: RunProvenance
    search_key: str  # the same for runs with the same data, settings and candidates


@validated.dataclass(frozen=True)
class Run:
    run_id: int
    status: Literal["running", "finished", "failed"]
    as_of: date
    plan: dict[str, JsonValue]
    provenance: RunProvenance
    winner_id: str | None
    promoted_id: str | None
    reason: str | None


@dataclass(frozen=True)
class Ending:
    status: Literal["finished", "failed"]
    reason: str
    winner_id: str | None = None
    promoted_id: str | None = None
    held_id: str | None = None
    held_because: str | None = None
    savings_difference: tuple[float, float, float] | None = None  # its value, low and high


@validated.dataclass(frozen=True)
class StoredTrial:
    recipe: Recipe
    status: Literal["done", "dropped", "skipped", "failed"]
    reason: str | None
    seconds: float
    metrics: registry.Metrics
    raw_scores: bytes | None
    is_winner: bool


@validated.dataclass(frozen=True)
class WaitingTrial:
    run_id: int
    recipe: Recipe


@dataclass(frozen=True)
class LeaderboardRow:
    name: str
    status: str
    reason: str | None
    is_winner: bool
    savings_ratio: float | None
    savings_ratio_fixed: float | None
    savings_ratio_tuned: float | None
    average_precision: float | None
    roc_auc: float | None


def get(tx: Transaction, run_id: int | None) -> Run | None:
    return tx.maybe(Run, "runs.get", run_id=run_id)


def standing(tx: Transaction) -> Standing | None:
    """None before the first model."""
    return tx.maybe(Standing, "runs.standing")


def finished_twin(tx: Transaction, run: NewRun) -> Run | None:
    """An earlier run of the same search that lost no candidate, and whose winner is kept."""
    return get(tx, tx.maybe(int, "runs.finished_twin", search_key=run.search_key))


def unfinished_twin_id(tx: Transaction, run: NewRun) -> int | None:
    return tx.maybe(int, "runs.unfinished_twin", **vars(run))


def start(tx: Transaction, run: NewRun, recipes: list[Recipe]) -> int:
    values = vars(run) | {"provenance": run.provenance.model_dump(mode="json")}
    columns = {"last_day": run.provenance.last_day, "basis": run.provenance.basis}
    run_id = tx.one(int, "runs.start", **values, **columns)
    for recipe in recipes:
        tx.execute("runs.add_trial", run_id=run_id, name=recipe.name, recipe=recipe.model_dump())
    return run_id


def keep_running(tx: Transaction, run_id: int) -> bool:
    """Keep a run from ending until the transaction does. False if it has ended already."""
    return bool(tx.execute("runs.keep_running", run_id=run_id))


def end(tx: Transaction, run_id: int, ending: Ending) -> None:
    tx.lock(registry.LOCK)
    value, low, high = ending.savings_difference or (None, None, None)
    tx.execute("runs.end", run_id=run_id, **vars(ending), value=value, low=low, high=high)
    tidy(tx)


def tidy(tx: Transaction) -> None:
    """Close abandoned runs, free what ended runs held, and forget the oldest."""
    tx.lock(registry.LOCK)
    tx.execute("runs.tidy", unfinished=UNFINISHED, keep=RUNS_KEPT)


def waiting_trial_ids(tx: Transaction, run_id: int) -> list[int]:
    return tx.all(int, "runs.waiting_trial_ids", run_id=run_id)


def waiting_trial(tx: Transaction, trial_id: int) -> WaitingTrial | None:
    return tx.maybe(WaitingTrial, "runs.waiting_trial", trial_id=trial_id)


def ended_trials(tx: Transaction, run_id: int) -> list[StoredTrial]:
    return tx.all(StoredTrial, "runs.ended_trials", run_id=run_id)


def record_trial(tx: Transaction, run_id: int, trial: StoredTrial) -> None:
    values = vars(trial) | {"name": trial.recipe.name, "recipe": trial.recipe.model_dump()}
    figures = {name: trial.metrics.get(name) for name in LEADERBOARD_METRICS}
    tx.execute("runs.record_trial", run_id=run_id, **values, **figures)


def leaderboard(tx: Transaction, run_id: int) -> list[LeaderboardRow]:
    return tx.all(LeaderboardRow, "runs.leaderboard", run_id=run_id)


def share_data(tx: Transaction, run_id: int, packed: bytes) -> None:
    if not keep_running(tx, run_id) or tx.one(int, "runs.count_pieces", run_id=run_id):
        return
    for piece, start in enumerate(range(0, len(packed), PIECE_BYTES)):
        content = packed[start : start + PIECE_BYTES]
        tx.execute("runs.add_piece", run_id=run_id, piece=piece, content=content)


def shared_data(tx: Transaction, run_id: int) -> bytes:
    pieces = range(tx.one(int, "runs.count_pieces", run_id=run_id))
    return b"".join(tx.one(bytes, "runs.piece", run_id=run_id, piece=piece) for piece in pieces)
