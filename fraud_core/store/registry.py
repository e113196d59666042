"""The stored models, and which of them is the champion."""

import getpass
import os
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import polars as pl
from pydantic import dataclasses as validated

from fraud_core.decisions.scoring import Model
from fraud_core.features.spec import FeatureSpec
from fraud_core.models.bundle import Bundle
from fraud_core.models.provenance import RunProvenance
from fraud_core.models.recipe import Recipe
from fraud_core.store import bulk
from fraud_core.store.database import Transaction

LOCK = "registry"  # taken by whoever changes models or runs; scoring never takes it

Action = Literal["train", "promote", "rollback"]
Metrics = dict[str, float | list[float | None] | None]


@validated.dataclass(frozen=True)
class StoredModel:
    """A row of `fraud.models`, less its two large columns: see `bundle` and `sample`."""

    model_id: str
    name: str
    status: Literal["candidate", "champion", "retired"]
    trained_as_of: date
    recipe: Recipe
    spec: FeatureSpec
    provenance: RunProvenance
    metrics: Metrics
    tuned_threshold: float
    importance: dict[str, float]
    features: list[str]
    libraries: dict[str, str]
    size_bytes: int
    microseconds_a_row: float
    run_id: int | None
    is_kept: bool  # whether its bundle and sample are still stored
    retracted_batch_id: int | None = None  # a file that it learned from, and that was taken back

    def load(self, bundle: bytes) -> Model:
        """Slow, as it imports the model's library, so it needs no transaction."""
        fitted, costs = Bundle.from_bytes(bundle), self.provenance.costs
        return Model(self.recipe, fitted, self.tuned_threshold, costs, self.spec)


@dataclass(frozen=True)
class Promotion:
    model_id: str
    replaced_id: str | None
    action: Action
    reason: str | None
    promoted_by: str
    promoted_at: datetime


def champion(tx: Transaction) -> StoredModel | None:
    return tx.maybe(StoredModel, "registry.models", status="champion", id_start="")


def champion_id(tx: Transaction) -> str | None:
    return tx.maybe(str, "registry.champion_id")


def models(tx: Transaction, id_start: str = "") -> list[StoredModel]:
    """Those whose id starts so, newest first."""
    return tx.all(StoredModel, "registry.models", status=None, id_start=id_start)


def bundle(tx: Transaction, model_id: str) -> bytes:
    """For `StoredModel.load`, of a model that is kept."""
    return tx.one(bytes, "registry.bundle", model_id=model_id)


def sample(tx: Transaction, model_id: str) -> pl.DataFrame | None:
    """Weighted validation rows with their out-of-fold probability, while the model is kept."""
    blob = tx.maybe(bytes, "registry.sample", model_id=model_id)
    return bulk.from_blob(blob) if blob else None


def add(tx: Transaction, model: StoredModel, bundle: bytes, sample: pl.DataFrame) -> None:
    """Store a candidate. A model that is there already keeps its status."""
    as_json = {
        "recipe": model.recipe.model_dump(mode="json"),
        "spec": model.spec.model_dump(mode="json"),
        "provenance": model.provenance.model_dump(mode="json"),
    }
    values = dict(model.provenance) | vars(model) | as_json
    tx.execute("registry.add", **values, bundle=bundle, sample=bulk.to_blob(sample))


def promote(tx: Transaction, model_id: str, action: Action, reason: str | None) -> None:
    tx.lock(LOCK)
    replaced_id = champion_id(tx)
    if model_id != replaced_id:
        change = {"model_id": model_id, "replaced_id": replaced_id, "action": action}
        tx.execute("registry.promote", **change, reason=reason, user=system_user())


def promotions(tx: Transaction, model_id: str) -> list[Promotion]:
    """The changes of champion that a model took part in, oldest first."""
    return tx.all(Promotion, "registry.promotions", model_id=model_id)


def predecessor_id(tx: Transaction, model_id: str) -> str | None:
    return tx.maybe(str, "registry.predecessor", model_id=model_id)


def is_chosen_by_a_person(tx: Transaction, basis: str) -> bool:
    """Whether a person chose the champion after a run on this basis had begun."""
    return bool(tx.maybe(bool, "registry.chosen_by_a_person", basis=basis))


def last_batch_id(tx: Transaction) -> int:
    """For the provenance of a model whose data is being read."""
    return tx.one(int, "registry.last_batch_id")


def waived_label_batches(tx: Transaction) -> list[int]:
    """Label files that failed a check and were accepted, after the champion's data was read."""
    return tx.all(int, "registry.waived_label_batches")


def prune(tx: Transaction, keep: int) -> None:
    tx.execute("registry.prune", keep=keep)


def system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        return f"user {os.getuid()}"
