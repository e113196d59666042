"""Frames into and out of PostgreSQL: by COPY as rows, or whole as Parquet."""

import io
from typing import Any, NamedTuple

import polars as pl
from psycopg2 import sql

from fraud_core.store.database import Transaction, query

Blob = bytes | memoryview
COPY_BUFFER = 1 << 20


class Encoded(NamedTuple):
    columns: list[str]
    data: bytes


def encode(frame: pl.DataFrame) -> Encoded:
    """A frame in COPY's binary format. Each dtype must match its column's type."""
    from pgpq import ArrowToPostgresBinaryEncoder

    arrow = frame.to_arrow()
    encoder = ArrowToPostgresBinaryEncoder(arrow.schema)
    pieces = [encoder.write_header(), *map(encoder.write_batch, arrow.to_batches())]
    return Encoded(frame.columns, b"".join([*pieces, encoder.finish()]))


def send(tx: Transaction, table: str, rows: Encoded) -> None:
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
        sql.Identifier(*table.split(".")), sql.SQL(", ").join(map(sql.Identifier, rows.columns))
    )
    tx.cursor.copy_expert(statement, io.BytesIO(rows.data), COPY_BUFFER)


def copy_in(tx: Transaction, table: str, frame: pl.DataFrame) -> None:
    """Append to a table such as `fraud.scores`."""
    send(tx, table, encode(frame))


def copy_out(
    tx: Transaction, name: str, schema: dict[str, Any], /, **parameters: Any
) -> pl.DataFrame:
    """A named query's result as a frame. `schema` gives its columns' names and dtypes, in order."""
    select = tx.cursor.mogrify(query(name).strip().rstrip(";"), parameters)
    text = io.BytesIO()
    tx.cursor.copy_expert(b"COPY (%s\n) TO STDOUT (FORMAT csv, HEADER)" % select, text)
    flags = [column for column, dtype in schema.items() if dtype == pl.Boolean]
    frame = pl.read_csv(text.getvalue(), schema=schema | dict.fromkeys(flags, pl.String))
    return frame.with_columns(pl.col(flags) == "t")


def as_money(amounts: pl.Series) -> pl.Series:
    """Floats as exact decimals: in cents, or to four places where any amount needs them."""
    places = 2 if (amounts.round(2) == amounts.round(4)).all() else 4
    return amounts.round(places).cast(pl.Decimal(24, places))


def to_blob(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression_level=1, statistics=False)
    return buffer.getvalue()


def from_blob(blob: Blob) -> pl.DataFrame:
    return pl.read_parquet(bytes(blob))
