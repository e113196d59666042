"""Features to a matrix, by what the training rows alone showed."""

from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from fraud_core.arrays import Flags, Floats
from fraud_core.errors import FraudError
from fraud_core.models.rows import Matrix, Positions

MAX_INDICATORS = 128  # over all categorical features
MAX_INDICATORS_EACH = 24
MIN_CATEGORY_ROWS = 5
RISK_BLOCKS = 5
RISK_PRIOR_FRAUDS = 3.0
LARGEST = 1e30  # the libraries refuse infinities


class Categories(BaseModel):
    """A categorical feature becomes its relative risk, then flags for its commonest values.

    A rare or unseen value has the average risk and no flag.
    """

    values: list[str | None]  # commonest first
    risks: list[float]
    flagged: int

    def codes(self, column: pl.Series) -> Positions:
        unknown = len(self.values)
        known = {value: code for code, value in enumerate(self.values) if value is not None}
        missing = self.values.index(None) if None in self.values else unknown
        text = column.cast(pl.String)
        codes = text.replace_strict(known, default=unknown, return_dtype=pl.Int64)
        return np.where(text.is_null().to_numpy(), missing, codes.to_numpy())


class Encoder(BaseModel):
    columns: list[str]
    categories: dict[str, Categories]

    @classmethod
    def learn(cls, features: pl.DataFrame, is_fraud: Flags, weight: Floats) -> tuple[Self, Matrix]:
        """Also encodes the training rows, none of them with a risk that its own label fed."""
        names = [name for name, kind in features.schema.items() if kind == pl.String]
        flagged = min(MAX_INDICATORS_EACH, MAX_INDICATORS // max(len(names), 1))
        categories, held_out_risks = {}, {}
        for name in names:
            values = _common_values(features[name])
            found = Categories(values=values, risks=[], flagged=min(flagged, len(values)))
            risks, held_out_risks[name] = _risks(
                found.codes(features[name]), len(values), is_fraud, weight
            )
            categories[name] = found.model_copy(update={"risks": risks.tolist()})
        encoder = cls(columns=features.columns, categories=categories)
        x = encoder.encode(features)
        for name, risk in held_out_risks.items():
            x[:, np.searchsorted(encoder.sources, features.columns.index(name))] = risk
        return encoder, x

    @property
    def sources(self) -> Positions:
        """For each column of the matrix, the position of the feature that it came from."""
        widths = [
            1 + self.categories[name].flagged if name in self.categories else 1
            for name in self.columns
        ]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def is_categorical(self) -> Flags:
        return np.array([name in self.categories for name in self.columns])[self.sources]

    def encode(self, features: pl.DataFrame) -> Matrix:
        if missing := set(self.columns).difference(features.columns):
            raise FraudError(
                f"The model needs features that these rows lack: {', '.join(sorted(missing))}. "
                "Retrain it with `fraud train`."
            )
        columns: list[pl.Series | np.ndarray] = []
        for name in self.columns:
            if found := self.categories.get(name):
                codes = found.codes(features[name])
                columns.append(np.array([*found.risks, 0.0], np.float32)[codes])
                columns.extend((codes == code).astype(np.float32) for code in range(found.flagged))
            else:
                columns.append(features[name].cast(pl.Float32))
        frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
        x = frame.to_numpy(order="c", writable=True)
        return np.clip(x, -LARGEST, LARGEST, out=x)

    def only(self, kept: Positions) -> "Encoder":
        columns = [self.columns[place] for place in kept]
        categories = {name: self.categories[name] for name in columns if name in self.categories}
        return Encoder(columns=columns, categories=categories)


def _common_values(column: pl.Series) -> list[str | None]:
    counts = column.rename("value").value_counts().filter(pl.col("count") >= MIN_CATEGORY_ROWS)
    return counts.sort("count", "value", descending=[True, False])["value"].to_list()


def _risks(codes: Positions, known: int, is_fraud: Flags, weight: Floats) -> tuple[Floats, Floats]:
    """Each category's risk; and each row's, from the other blocks of rows.

    Blocks are runs of consecutive rows, so a burst of frauds does not vouch for itself.
    """
    block = np.arange(len(codes)) * RISK_BLOCKS // len(codes)
    frauds, rows = np.zeros((2, RISK_BLOCKS, known + 1))
    np.add.at(frauds, (block, codes), weight * is_fraud)
    np.add.at(rows, (block, codes), weight)

    def relative_risk(frauds: Floats, rows: Floats) -> Floats:
        expected = rows * frauds.sum(-1, keepdims=True) / rows.sum(-1, keepdims=True)
        risk = np.log((frauds + RISK_PRIOR_FRAUDS) / (expected + RISK_PRIOR_FRAUDS))
        risk[..., known] = 0
        return risk

    elsewhere = relative_risk(frauds.sum(0) - frauds, rows.sum(0) - rows)
    return relative_risk(frauds.sum(0), rows.sum(0))[:known], elsewhere[block, codes]
