"""A search's trials and models as the store keeps them, and back."""

import numpy as np
import polars as pl

from fraud_core.jobs.retraining import champions
from fraud_core.models.bundle import Bundle
from fraud_core.settings import Settings
from fraud_core.store.database import Transaction
from fraud_core.store.registry import StoredModel
from fraud_core.store.runs import Run, StoredTrial
from fraud_core.training import identity, refit
from fraud_core.training.promotion import Champion
from fraud_core.training.search import Search
from fraud_core.training.trials import Trial

SCORE_TYPE = "<f8"


def read_champion(tx: Transaction, settings: Settings, stored: StoredModel) -> Champion:
    model = champions.load_if_usable(tx, settings, stored)
    record = (stored.recipe, stored.trained_as_of, stored.provenance, stored.metrics)
    return Champion(*record, model, learned_from_retracted=stored.retracted_batch_id is not None)


def read_trial(stored: StoredTrial) -> Trial:
    raw = np.frombuffer(stored.raw_scores, SCORE_TYPE) if stored.raw_scores else None
    return Trial(stored.recipe, stored.status, stored.reason, stored.seconds, stored.metrics, raw)


def stored_trial(trial: Trial, is_winner: bool | None = None) -> StoredTrial:
    """Its scores are kept only while it is open whether it wins."""
    raw = trial.raw if is_winner is None else None
    scores = None if raw is None else raw.astype(SCORE_TYPE).tobytes()
    outcome = (trial.status, trial.reason, trial.seconds, trial.metrics)
    return StoredTrial(trial.recipe, *outcome, scores, bool(is_winner))


def stored_model(
    search: Search, run: Run, fit: refit.Refit
) -> tuple[StoredModel, bytes, pl.DataFrame]:
    """Its record, its bundle and its sample."""
    model, blob = fit.model, fit.model.bundle.to_bytes()
    bundle = Bundle.from_bytes(blob)  # what is measured, and shown to load, is what is stored
    sample = refit.validation_sample(search.validation, fit.trial)
    record = StoredModel(
        model_id=identity.model_id(run.provenance, model.recipe),
        name=model.recipe.name,
        status="candidate",
        trained_as_of=run.as_of,
        recipe=model.recipe,
        spec=model.spec,
        provenance=search.provenance,
        metrics=fit.trial.metrics,
        tuned_threshold=model.tuned_threshold,
        importance=refit.importance(bundle, sample),
        features=list(bundle.columns),
        libraries=identity.library_versions(),
        size_bytes=len(blob),
        microseconds_a_row=refit.microseconds_a_row(bundle, sample),
        run_id=run.run_id,
        is_kept=True,
    )
    return record, blob, sample
