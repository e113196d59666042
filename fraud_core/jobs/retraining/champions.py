"""The registry, as a person and a retraining use it."""

from contextlib import suppress

from fraud_core.decisions.scoring import Model
from fraud_core.errors import FraudError, NoModel
from fraud_core.jobs.monitoring import report
from fraud_core.settings import Settings
from fraud_core.store import registry
from fraud_core.store.database import Transaction
from fraud_core.store.registry import Promotion, StoredModel
from fraud_core.workspace import Workspace


def list_models(workspace: Workspace) -> list[StoredModel]:
    with workspace.transaction() as tx:
        return registry.models(tx)


def show(workspace: Workspace, model_id: str | None = None) -> tuple[StoredModel, list[Promotion]]:
    """A model, by default the champion, and the changes of champion that it took part in."""
    with workspace.transaction(snapshot=True) as tx:
        stored = find(tx, model_id or "champion")
        return stored, registry.promotions(tx, stored.model_id)


def promote(workspace: Workspace, model_id: str, note: str | None = None) -> StoredModel:
    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        stored = find(tx, model_id)
        load(tx, workspace.settings, stored)
        registry.promote(tx, stored.model_id, "promote", note)
    report.refresh(workspace)
    return stored


def rollback(workspace: Workspace, note: str | None = None) -> StoredModel:
    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        earlier_id = registry.predecessor_id(tx, find(tx, "champion").model_id)
        if earlier_id is None:
            raise FraudError(
                "No model served before the champion. Choose one with `fraud models promote`."
            )
        stored = find(tx, earlier_id)
        load(tx, workspace.settings, stored)
        registry.promote(tx, stored.model_id, "rollback", note)
    report.refresh(workspace)
    return stored


def find(tx: Transaction, start: str) -> StoredModel:
    """The model whose id starts so, or the "champion"."""
    if start == "champion":
        if champion := registry.champion(tx):
            return champion
        raise NoModel("There is no model yet. Train one with `fraud train`.")
    found = registry.models(tx, start) if start else []
    if len(found) != 1:
        how_many = "More than one" if found else "No"
        raise FraudError(f'{how_many} model id starts with "{start}". See `fraud models list`.')
    return found[0]


def load(tx: Transaction, settings: Settings, stored: StoredModel) -> Model:
    """The model, if it could score tonight."""
    if not stored.is_kept:
        raise NoModel(
            f"Only the record of model {stored.model_id} is kept, as training.keep_models newer "
            f"ones have served since. `fraud train --as-of {stored.trained_as_of}` trains anew."
        )
    if why := stored.spec.why_unusable(settings):
        raise NoModel(f"Model {stored.model_id} {why}. Run `fraud train`, or undo the change.")
    return stored.load(registry.bundle(tx, stored.model_id))


def load_if_usable(tx: Transaction, settings: Settings, stored: StoredModel) -> Model | None:
    with suppress(NoModel):
        return load(tx, settings, stored)
    return None
