"""Between a search and the registry: the champion going in, and the new models coming out."""

from datetime import datetime
from typing import Any

from fraud_core.errors import NoModel
from fraud_core.models.bundle import Bundle
from fraud_core.models.recipe import Recipe
from fraud_core.settings import Settings
from fraud_core.store import bulk, registry
from fraud_core.store.database import Transaction
from fraud_core.training import identity, refit
from fraud_core.training.dataset import TrainingSet
from fraud_core.training.forward_validation import Validation
from fraud_core.training.promotion import Champion, InService

Record = dict[str, Any]  # a row of fraud.models


def defender(champion: Any, data: TrainingSet, facts: dict[str, Any]) -> Champion | None:
    if champion is None:
        return None
    recipe = Recipe.model_validate(champion.recipe)
    if champion.feature_spec != data.feature_spec:
        return Champion(recipe, is_usable=False)
    try:
        bundle = Bundle.from_bytes(bytes(champion.bundle))
    except NoModel:
        return Champion(recipe, is_usable=False)
    last_seen = datetime.fromisoformat(champion.facts["last_instant"])
    seen_rows = data.rows_through(last_seen)
    in_service = InService(bundle, champion.tuned_threshold, seen_rows)
    return Champion(recipe, champion.facts["basis"] == facts["basis"], True, in_service)


def record(validation: Validation, run: Any, model: refit.Refit) -> Record:
    recipe, blob = model.trial.recipe, model.bundle.to_bytes()
    bundle = Bundle.from_bytes(blob)  # what is measured, and shown to load, is what is stored
    sample = refit.validation_sample(validation, model.trial)
    return {
        "model_id": identity.model_id(
            run.facts["content"], recipe, validation.costs, validation.seed
        ),
        "name": recipe.name,
        "trained_as_of": run.as_of,
        "recipe": recipe.model_dump(),
        "metrics": model.trial.metrics,
        "facts": run.facts,
        "feature_spec": validation.data.feature_spec,
        "tuned_threshold": model.tuned_threshold,
        "importance": refit.importance(bundle, sample),
        "bundle": blob,
        "sample": bulk.to_blob(sample),
        "run_id": run.run_id,
        "features": list(bundle.columns),
        "libraries": identity.library_versions(),
        "size_bytes": len(blob),
        "microseconds_a_row": refit.microseconds_a_row(bundle, sample),
    }


def enact(
    tx: Transaction,
    settings: Settings,
    run: Any,
    champion: Any,
    winner: Record,
    successor: Record | None,
    reason: str,
) -> tuple[str | None, str]:
    """Store the models and promote the successor. Returns its id, if it was, and the reason."""
    registry.add(tx, winner)
    if successor and successor is not winner:
        registry.add(tx, successor)
    promoted_id = None
    if successor and (obstacle := _obstacle(tx, settings, run, champion)):
        command = f"fraud models promote {successor['model_id']}"
        reason += f" But {obstacle}; `{command}` puts {successor['name']} in service."
    elif successor:
        promoted_id = successor["model_id"]
        registry.crown(tx, promoted_id, "train", reason)
    tx.execute("registry.prune", keep=settings.training.keep_models)
    return promoted_id, reason


def _obstacle(tx: Transaction, settings: Settings, run: Any, champion: Any) -> str | None:
    """What keeps a model out of service although validation is for it."""
    if tx.value("registry.champion_id") != (champion and champion.model_id):
        return "the champion changed while this run was finishing"
    if champion is None:
        return None
    if run.as_of < champion.trained_as_of and run.facts["last_day"] <= champion.facts["last_day"]:
        return f"the champion is newer, as of {champion.trained_as_of}"
    if settings.training.promotion == "manual":
        return "promotion is set to wait for a person"
    if tx.value("registry.chosen_by_a_person", basis=run.facts["basis"]):
        return "a person chose the champion, and no rows have matured since"
    return None
