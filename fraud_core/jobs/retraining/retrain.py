"""Retraining: a plan, a trial for each candidate, and a finish.

Each step records its result and is safe to repeat. A plan that finds the same search unfinished
takes it up, so an interrupted retraining loses only the trial that was running.
"""

import logging
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import numpy as np
from psycopg2.extras import Json

from fraud_core.errors import CannotTrain, FraudError
from fraud_core.jobs.retraining import succession
from fraud_core.jobs.retraining.leaderboard import Result, result_of
from fraud_core.models.recipe import Recipe
from fraud_core.store import registry, runs
from fraud_core.store.database import Transaction
from fraud_core.training import archive, candidates, identity
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.search import Plan, conclude
from fraud_core.training.trials import Trial, try_recipe
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    as_of: date | None = None
    zoo: str = "default"
    model: str | None = None
    resampler: str | None = None
    selector: str | None = None


def train(workspace: Workspace, request: Request) -> Result:
    run_id, trial_ids, data = _start(workspace, request)
    for trial_id in trial_ids:
        run_trial(workspace, trial_id, data)
    return finish_training(workspace, run_id, data)


def plan_training(workspace: Workspace, request: Request) -> tuple[int, list[int]]:
    """Start a run whose trials can run anywhere, in any order. None: there is nothing to do."""
    run_id, trial_ids, data = _start(workspace, request)
    if trial_ids:
        with workspace.transaction() as tx:
            runs.share_data(tx, run_id, archive.pack(data))
            plan = Plan.model_validate(tx.row("runs.get", run_id=run_id).plan)
        if any(map(plan.may_drop, plan.to_fit)):
            run_trial(workspace, trial_ids[0], data)  # it sets the pace for the others
    return run_id, trial_ids


def run_trial(workspace: Workspace, trial_id: int, data: TrainingSet | None = None) -> None:
    with workspace.transaction(snapshot=True) as tx:
        stored = tx.row("runs.trial", trial_id=trial_id)
        if stored is None or stored.status != "waiting":
            return
        plan = Plan.model_validate(tx.row("runs.get", run_id=stored.run_id).plan)
        data = data or _shared_data(tx, stored.run_id)
        recipe = Recipe.model_validate(stored.recipe)
        first = tx.value("runs.trial_ids", run_id=stored.run_id)
        pace = _read_trial(tx, first) if plan.may_drop(recipe) else None
    trial = try_recipe(plan.validation(data), recipe, pace)
    with workspace.transaction() as tx:
        if tx.execute("runs.hold", run_id=stored.run_id):
            _record_trial(tx, stored.run_id, trial)


def finish_training(workspace: Workspace, run_id: int, data: TrainingSet | None = None) -> Result:
    """Choose among the trials that ended, refit, and promote what has earned it."""
    with workspace.transaction(snapshot=True) as tx:
        run = tx.row("runs.get", run_id=run_id)
        if run is None or run.status != "running":
            return result_of(tx, run_id)
        data = data or _shared_data(tx, run_id)
        trials = [_read_trial(tx, id_) for (id_,) in tx.rows("runs.trial_ids", run_id=run_id)]
        champion = registry.champion(tx)

    plan = Plan.model_validate(run.plan)
    validation = plan.validation(data)
    try:
        end = conclude(validation, plan, trials, succession.defender(champion, data, run.facts))
    except CannotTrain as error:
        with workspace.transaction() as tx:
            runs.end(tx, run_id, "failed", str(error))
        raise
    winner = succession.record(validation, run, end.winner)
    successor = winner if end.successor is end.winner else None
    if end.successor and not successor:
        successor = succession.record(validation, run, end.successor)

    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        if tx.execute("runs.hold", run_id=run_id):
            for trial in end.trials:
                _record_trial(tx, run_id, trial, is_winner=trial is end.winner.trial)
            promoted_id, reason = succession.enact(
                tx, workspace.settings, run, champion, winner, successor, end.ruling.reason
            )
            gain = asdict(end.ruling.gain) if end.ruling.gain else {}
            ids = {"winner_id": winner["model_id"], "promoted_id": promoted_id}
            runs.end(tx, run_id, "finished", reason, **ids, **gain)
        return result_of(tx, run_id)


def _start(workspace: Workspace, request: Request) -> tuple[int, list[int], TrainingSet]:
    from fraud_core.jobs.retraining.training_set import training_set
    from fraud_core.training.leakage_guard import refuse_giveaways

    settings = workspace.settings
    entrants = candidates.entrants(
        settings.training, request.zoo, request.model, request.resampler, request.selector
    )
    with workspace.transaction() as tx:
        runs.tidy(tx)
    data = training_set(workspace, request.as_of)
    refuse_giveaways(data, settings)

    with workspace.transaction() as tx:
        champion = registry.champion(tx)
    plan = Plan.of(settings, entrants, champion and Recipe.model_validate(champion.recipe))
    facts = _facts(data, plan)
    asked = plan.model_dump(exclude={"champion"})
    run = {
        "as_of": data.as_of,
        "plan": Json(plan.model_dump()),
        "facts": Json(facts),
        "search_key": identity.digest(
            facts["content"], facts["basis"], asked, settings.training.promotion
        ),
    }
    defender = succession.defender(champion, data, facts)

    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        twin = tx.row("runs.finished_twin", **run)
        if twin and defender and defender.is_current and defender.is_usable:
            run_id = tx.value("runs.start", **run)
            reason = f"There are no new mature rows, and run {twin.run_id} made this same search."
            runs.end(tx, run_id, "finished", reason, winner_id=twin.winner_id)
            return run_id, [], data
        run_id = tx.value("runs.unfinished_twin", **run)
        if run_id is None:
            run_id = tx.value("runs.start", **run)
            for recipe in plan.to_fit:
                tx.execute("runs.add_trial", run_id=run_id, **_naming(recipe))
        trial_ids = [trial_id for (trial_id,) in tx.rows("runs.trial_ids", run_id=run_id)]
    log.info(
        "Run %s: %s candidate(s) on %s forward fold(s)", run_id, len(trial_ids), facts["folds"]
    )
    return run_id, trial_ids, data


def _facts(data: TrainingSet, plan: Plan) -> dict[str, Any]:
    validation, costs = plan.validation(data), plan.costs.model_dump()
    return data.facts | {
        "rows": len(data.rows),
        "last_instant": data.last_instant.isoformat(),
        "folds": len(validation.folds),
        "skipped_folds": validation.skipped_folds,
        "costs": costs,
        "seed": plan.seed,
        "content": identity.content_digest(data),
        # While this stays the same, a refit has nothing to add.
        "basis": identity.digest(
            data.facts["fingerprint"], data.feature_spec, data.features.columns, costs
        ),
    }


def _shared_data(tx: Transaction, run_id: int) -> TrainingSet:
    if packed := runs.shared_data(tx, run_id):
        return archive.unpack(packed)
    raise FraudError(f"The data of run {run_id} is no longer stored. Start a new retraining.")


def _naming(recipe: Recipe) -> dict[str, Any]:
    return {"name": recipe.name, "recipe": Json(recipe.model_dump())}


def _read_trial(tx: Transaction, trial_id: int) -> Trial:
    row = tx.row("runs.trial", trial_id=trial_id)
    recipe = Recipe.model_validate(row.recipe)
    if row.status == "waiting":
        return Trial(recipe, "failed", runs.UNFINISHED)
    raw = np.frombuffer(row.raw_scores, "<f8") if row.raw_scores else None
    return Trial(recipe, row.status, row.reason, row.seconds, row.metrics, raw)


def _record_trial(
    tx: Transaction, run_id: int, trial: Trial, is_winner: bool | None = None
) -> None:
    """Its scores are stored only while it is open whether it wins."""
    raw = trial.raw if is_winner is None else None
    tx.execute(
        "runs.record_trial",
        run_id=run_id,
        **_naming(trial.recipe),
        status=trial.status,
        reason=trial.reason,
        metrics=Json(trial.metrics),
        seconds=trial.seconds,
        is_winner=bool(is_winner),
        raw_scores=None if raw is None else raw.astype("<f8").tobytes(),
    )
