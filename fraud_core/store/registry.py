"""The stored models, and which of them is in service."""

import getpass
import os
from typing import Any, Literal

from psycopg2.extras import Json

from fraud_core.store.database import Transaction

LOCK = "registry"  # taken by whoever changes models or runs; scoring never takes it


def champion(tx: Transaction) -> Any:
    """The model in service with its bundle, or None."""
    return tx.row("registry.champion")


def add(tx: Transaction, model: dict[str, Any]) -> None:
    """Store a candidate. A model that is there already keeps its status."""
    values = {name: Json(v) if isinstance(v, dict) else v for name, v in model.items()}
    tx.execute("registry.add", **values)


def crown(
    tx: Transaction,
    model_id: str,
    action: Literal["train", "promote", "rollback"],
    reason: str | None,
) -> None:
    tx.lock(LOCK)
    replaced_id = tx.value("registry.champion_id")
    if model_id != replaced_id:
        change = {"model_id": model_id, "replaced_id": replaced_id, "action": action}
        tx.execute("registry.crown", **change, reason=reason, user=_user())


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        return f"user {os.getuid()}"
