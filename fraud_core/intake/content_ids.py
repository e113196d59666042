"""Ids for rows that have none, made from their content.

Stored ids depend on every constant here. The arithmetic is spelled out, since the hashes of
polars and pandas may change between releases and hashlib takes a call for each row.
"""

from hashlib import blake2b

import numpy as np
import polars as pl

_LETTERS = np.frombuffer(b"abcdefghjkmnpqrs", np.uint8)


def content_ids(content: pl.DataFrame) -> pl.Series:
    """`DAY-HASH-N`, where N counts the identical rows of one file."""
    hashes = np.zeros(len(content), np.uint64)
    for column in content:
        # A sum, so that neither the order of the columns nor an empty one matters.
        mixed = _mix(_words(column) ^ np.uint64(_hash(column.name)))
        hashes += np.where(column.is_null().to_numpy(), np.uint64(0), _mix(mixed))
    octets = hashes.astype(">u8").view(np.uint8)
    letters = np.stack([_LETTERS[octets >> 4], _LETTERS[octets & 15]], axis=1).reshape(-1)
    parts = pl.DataFrame(
        {
            "day": content["occurred_at"].dt.date().cast(pl.String),
            "hash": pl.Series(letters.view("S16"), dtype=pl.Binary).cast(pl.String),
            "number": hashes,
        }
    )
    occurrence = pl.int_range(1, pl.len() + 1).over("number")
    return parts.select(pl.format("{}-{}-{}", "day", "hash", occurrence)).to_series()


def _words(column: pl.Series) -> np.ndarray:
    if column.dtype == pl.String:
        hashes = {value: _hash(value) for value in column.drop_nulls().unique()}
        return (
            column.replace_strict(hashes, default=0, return_dtype=pl.UInt64).fill_null(0).to_numpy()
        )
    if column.dtype == pl.Float64:
        # Adding zero turns -0.0 into 0.0.
        return (column.fill_null(0).to_numpy() + 0.0).view(np.uint64)
    return column.cast(pl.Int64).fill_null(0).to_numpy().view(np.uint64)


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def _mix(words: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
