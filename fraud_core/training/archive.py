"""A training set as bytes, for tasks that share nothing but the database."""

import io
import json
from datetime import date

import numpy as np
import polars as pl

from fraud_core.features.spec import FeatureSpec
from fraud_core.models.provenance import Provenance
from fraud_core.training.dataset import Fold, TrainingSet


def pack(data: TrainingSet) -> bytes:
    described = (data.spec, data.champion_spec, data.provenance)
    about = [
        [fold.width for fold in data.folds],
        data.as_of.isoformat(),
        *(each and each.model_dump(mode="json") for each in described),
    ]
    frames = map(_parquet, (data.features, data.champion_features, data.young, data.rows))
    arrays = [np.frombuffer(part, np.uint8) for part in (json.dumps(about).encode(), *frames)]
    by_fold = [part for f in data.folds for part in (f.train, f.train_is_fraud, f.validate)]
    packed = io.BytesIO()
    np.savez(packed, *arrays, *by_fold)
    return packed.getvalue()


def unpack(packed: bytes) -> TrainingSet:
    with np.load(io.BytesIO(packed)) as archive:
        about, features, champion_features, young, rows, *by_fold = archive.values()
    widths, as_of, spec, champion_spec, provenance = json.loads(about.tobytes())
    return TrainingSet(
        pl.read_parquet(features.tobytes()),
        pl.read_parquet(rows.tobytes()),
        tuple(map(Fold, by_fold[0::3], by_fold[1::3], by_fold[2::3], widths)),
        date.fromisoformat(as_of),
        FeatureSpec.model_validate(spec),
        Provenance.model_validate(provenance),
        champion_spec and FeatureSpec.model_validate(champion_spec),
        pl.read_parquet(champion_features.tobytes()),
        pl.read_parquet(young.tobytes()),
    )


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()
