"""A person's dealings with the registry."""

from typing import Any

from fraud_core.errors import FraudError, NoModel
from fraud_core.settings import Settings
from fraud_core.store import registry
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace


def list_models(workspace: Workspace) -> list[Any]:
    with workspace.transaction() as tx:
        return tx.rows("registry.list")


def show(workspace: Workspace, model_id: str | None = None) -> tuple[Any, list[Any]]:
    """A model, by default the champion, and the changes of champion that it took part in."""
    with workspace.transaction(snapshot=True) as tx:
        model = _find(tx, model_id or _champion_id(tx))
        return model, tx.rows("registry.trail", model_id=model.model_id)


def promote(workspace: Workspace, model_id: str, note: str | None = None) -> Any:
    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        model = find_fit_for_service(tx, workspace.settings, model_id)
        registry.crown(tx, model.model_id, "promote", note)
        return model


def rollback(workspace: Workspace, note: str | None = None) -> Any:
    with workspace.transaction() as tx:
        tx.lock(registry.LOCK)
        earlier = tx.value("registry.predecessor", model_id=_champion_id(tx))
        if earlier is None:
            raise FraudError(
                "No model served before the champion. Choose one with `fraud models promote`."
            )
        model = find_fit_for_service(tx, workspace.settings, earlier)
        registry.crown(tx, model.model_id, "rollback", note)
        return model


def _champion_id(tx: Transaction) -> str:
    if model_id := tx.value("registry.champion_id"):
        return model_id
    raise NoModel("There is no model yet. Train one with `fraud train`.")


def _find(tx: Transaction, start: str) -> Any:
    found = tx.rows("registry.starting_with", start=start) if start else []
    if len(found) != 1:
        how_many = "More than one" if found else "No"
        raise FraudError(f'{how_many} model id starts with "{start}". See `fraud models list`.')
    return found[0]


def find_fit_for_service(tx: Transaction, settings: Settings, start: str) -> Any:
    """The model whose id starts so, or the "champion", if it could score tonight."""
    from fraud_core.features.spec import FeatureSpec
    from fraud_core.models.bundle import Bundle

    model = _find(tx, _champion_id(tx) if start == "champion" else start)
    if model.bundle is None:
        raise FraudError(
            f"Only the record of model {model.model_id} is kept, as training.keep_models newer "
            f"ones have served since. `fraud train --as-of {model.trained_as_of}` trains anew."
        )
    if why := FeatureSpec(**model.feature_spec).why_unusable(settings):
        raise FraudError(f"Model {model.model_id} {why}. Run `fraud train`, or undo the change.")
    Bundle.from_bytes(bytes(model.bundle))
    return model
