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
    described = [each.model_dump(mode="json") for each in (data.spec, data.provenance)]
    about = [len(data.folds), data.as_of.isoformat(), *described]
    parts = [json.dumps(about).encode(), _parquet(data.features), _parquet(data.rows)]
    arrays = [np.frombuffer(part, np.uint8) for part in parts]
    arrays += [part for fold in data.folds for part in vars(fold).values()]
    packed = io.BytesIO()
    np.savez(packed, *arrays)
    return packed.getvalue()


def unpack(packed: bytes) -> TrainingSet:
    with np.load(io.BytesIO(packed)) as archive:
        about, features, rows, *arrays = archive.values()
    count, as_of, spec, provenance = json.loads(about.tobytes())
    return TrainingSet(
        pl.read_parquet(features.tobytes()),
        pl.read_parquet(rows.tobytes()),
        tuple(Fold(*arrays[3 * n : 3 * n + 3]) for n in range(count)),
        date.fromisoformat(as_of),
        FeatureSpec.model_validate(spec),
        Provenance.model_validate(provenance),
    )


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()
