"""Retraining: a plan, a trial for each candidate, and a finish.

Each step records its result and is safe to repeat. A plan that finds the same search unfinished
takes it up, so an interrupted retraining loses only the trial that was running.
"""

import logging
from dataclasses import astuple, dataclass, replace
from datetime import date

from fraud_core.errors import CannotTrain, FraudError
from fraud_core.jobs.monitoring import report
from fraud_core.jobs.monitoring.assessment import Assessment
from fraud_core.jobs.retraining import records
from fraud_core.jobs.retraining.leaderboard import RunSummary, summarise
from fraud_core.settings import Settings
from fraud_core.store import registry, runs
from fraud_core.store.database import Transaction
from fraud_core.store.registry import StoredModel
from fraud_core.training import archive, candidates, identity, promotion
from fraud_core.training.search import Conclusion, Plan, Search
from fraud_core.training.trials import Trial, find
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingOptions:
    as_of: date | None = None
    zoo: str = "default"
    model: str | None = None
    resampler: str | None = None
    selector: str | None = None


def train(workspace: Workspace, options: TrainingOptions) -> RunSummary:
    run_id, search = _start(workspace, options)
    if search:
        with workspace.transaction() as tx:
            ended = _ended_trials(tx, run_id)
        for trial in search.try_the_rest(ended):
            _record(workspace, run_id, trial)
    return finish_training(workspace, run_id, search)


def plan_training(workspace: Workspace, options: TrainingOptions) -> tuple[int, list[int]]:
    """Start a run. Returns it and its waiting trials, which can run anywhere, in any order."""
    run_id, search = _start(workspace, options)
    if search is None:
        return run_id, []
    with workspace.transaction() as tx:
        runs.share_data(tx, run_id, archive.pack(search.data))
        ended = _ended_trials(tx, run_id)
    if not ended and any(map(search.plan.may_drop, search.plan.to_fit)):
        _record(workspace, run_id, next(search.try_the_rest()))  # it sets the pace for the others
    with workspace.transaction() as tx:
        return run_id, runs.waiting_trial_ids(tx, run_id)


def run_trial(workspace: Workspace, trial_id: int) -> None:
    with workspace.transaction(snapshot=True) as tx:
        waiting = runs.waiting_trial(tx, trial_id)
        run = waiting and runs.get(tx, waiting.run_id)
        if not waiting or not run:
            return
        search, ended = _shared_search(tx, run), _ended_trials(tx, run.run_id)
    _record(workspace, run.run_id, search.try_one(waiting.recipe, ended))


def finish_training(workspace: Workspace, run_id: int, search: Search | None = None) -> RunSummary:
    """Choose among the trials that ended, refit, and promote what has earned it."""
    settings = workspace.settings
    with workspace.transaction(snapshot=True) as tx:
        run = runs.get(tx, run_id)
        if run is None or run.status != "running":
            return summarise(tx, run_id)
        search, ended = search or _shared_search(tx, run), _ended_trials(tx, run_id)
        old = registry.champion(tx)
        champion = records.read_champion(tx, settings, old) if old else None
        findings = _label_findings(workspace, tx)
    trials = [find(ended, r) or Trial(r, "failed", runs.UNFINISHED) for r in search.plan.to_fit]
    try:
        end = search.conclude(trials, champion, findings)
    except CannotTrain as error:
        with workspace.transaction() as tx:
            runs.end(tx, run_id, runs.Ending("failed", str(error)))
        raise
    refits = {fit.model.recipe: fit for fit in (end.winner, end.successor) if fit}
    models = [records.stored_model(search, run, fit) for fit in refits.values()]

    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        if runs.keep_running(tx, run_id):
            for trial in end.trials:
                runs.record_trial(
                    tx, run_id, records.stored_trial(trial, trial is end.winner.trial)
                )
            for model in models:
                registry.add(tx, *model)
            obstacle = promotion.obstacle(
                champion,
                has_changed=registry.champion_id(tx) != (old.model_id if old else None),
                is_manual=settings.training.promotion == "manual",
                is_chosen_by_a_person=registry.is_chosen_by_a_person(tx, run.provenance.basis),
            )
            ending = _ending(end, models[0][0], models[-1][0], obstacle)
            if ending.promoted_id:
                registry.promote(tx, ending.promoted_id, "train", ending.reason)
            registry.prune(tx, settings.training.keep_models)
            runs.end(tx, run_id, ending)
        summary = summarise(tx, run_id)
    report.refresh(workspace)
    return summary


def _label_findings(workspace: Workspace, tx: Transaction) -> list[str]:
    checks, batch_ids = Assessment(workspace, tx).about_labels(), registry.waived_label_batches(tx)
    return [
        *(f"the {check.name} check needs attention" for check in checks),
        *(f"batch {batch_id} failed a check and was accepted" for batch_id in batch_ids),
    ]


def _ending(
    end: Conclusion, winner: StoredModel, successor: StoredModel, obstacle: str | None
) -> runs.Ending:
    gain = astuple(end.gain) if end.gain else None
    ending = runs.Ending("finished", end.reason, winner.model_id, savings_difference=gain)
    if end.successor is None:
        return ending
    command = f"`fraud models promote {successor.model_id}` puts {successor.name} in service"
    command += f", and `fraud models compare {successor.model_id}` tries it on recent nights first"
    if doubts := "; ".join(end.doubts):
        reason = f"{end.reason} It is held: {doubts}. If the labels and files are right, {command}."
        return replace(ending, reason=reason, held_id=successor.model_id, held_because=doubts)
    if obstacle:
        return replace(ending, reason=f"{end.reason} But {obstacle}; {command}.")
    return replace(ending, promoted_id=successor.model_id)


def _start(workspace: Workspace, options: TrainingOptions) -> tuple[int, Search | None]:
    """The run, and its search unless that has been made before."""
    from fraud_core.jobs.retraining.training_set import make_history_of_backlog, training_set
    from fraud_core.training.leakage_guard import refuse_leaking_columns

    settings = workspace.settings
    asked = (settings.training, options.zoo, options.model, options.resampler, options.selector)
    candidates.entrants(*asked)  # a mistake there shows before the long work
    with workspace.transaction() as tx:
        runs.tidy(tx)
    make_history_of_backlog(workspace, options.as_of)
    data = training_set(workspace, options.as_of)
    refuse_leaking_columns(data, settings)
    entrants = candidates.entrants(*asked, data.provenance.frauds, data.features.width)

    with workspace.transaction() as tx:
        old = registry.champion(tx)
        champion = records.read_champion(tx, settings, old) if old else None
    search = Search(data, Plan.of(settings, entrants, champion.recipe if champion else None))
    run, recipes = _new_run(search, settings), search.plan.to_fit

    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        twin = runs.finished_twin(tx, run)
        if twin and champion and champion.is_current(run.provenance):
            run_id = runs.start(tx, run, [])
            reason = f"There are no new mature rows, and run {twin.run_id} made this same search."
            runs.end(tx, run_id, runs.Ending("finished", reason, twin.winner_id))
            return run_id, None
        run_id = runs.unfinished_twin_id(tx, run) or runs.start(tx, run, recipes)
    folds = run.provenance.folds
    log.info("Run %s: %s candidate(s) on %s forward fold(s)", run_id, len(recipes), folds)
    return run_id, search


def _new_run(search: Search, settings: Settings) -> runs.NewRun:
    about, asked = search.provenance, search.plan.model_dump(exclude={"champion"})
    key = identity.digest(about.content, about.basis, asked, settings.training.promotion)
    return runs.NewRun(search.data.as_of, search.plan.model_dump(), about, key)


def _shared_search(tx: Transaction, run: runs.Run) -> Search:
    if packed := runs.shared_data(tx, run.run_id):
        return Search(archive.unpack(packed), Plan.model_validate(run.plan))
    raise FraudError(f"The data of run {run.run_id} is no longer stored. Start a new retraining.")


def _ended_trials(tx: Transaction, run_id: int) -> list[Trial]:
    return [records.read_trial(trial) for trial in runs.ended_trials(tx, run_id)]


def _record(workspace: Workspace, run_id: int, trial: Trial) -> None:
    with workspace.transaction() as tx:
        if runs.keep_running(tx, run_id):
            runs.record_trial(tx, run_id, records.stored_trial(trial))
