"""Parquet, of which only the wanted columns are read."""

import sys
from collections.abc import Iterator
from typing import IO

import polars as pl
import pyarrow as pa

from fraud_core.errors import Refused
from fraud_core.intake.header import LINE, Table, TableRequest, locate, quoted
from fraud_core.intake.readers.unpack import DAMAGED, check_size


def recognises(start: bytes) -> bool:
    return start.startswith(b"PAR1")


def read(file: IO[bytes], request: TableRequest) -> Table:
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
        header = parquet.schema_arrow.names
        wanted = {name: header[at] for name, at in locate(header, request).items()}
        rows = min(parquet.metadata.num_rows, request.max_rows or sys.maxsize)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        # Repeated values take next to no room in the file, but eight bytes each once read.
        size = max(rows * len(wanted) * 8, sum(group.total_byte_size for group in groups))
        check_size(size, request.max_gigabytes)
        names = sorted(set(wanted.values()))
        whole = rows == parquet.metadata.num_rows
        table = parquet.read(names) if whole else _first(parquet.iter_batches(columns=names), rows)
        table.validate(full=True)  # polars trusts that text from Arrow is UTF-8
    except (pa.ArrowException, OSError):
        raise Refused(DAMAGED) from None
    nested = [name for name, column in wanted.items() if pa.types.is_nested(table[column].type)]
    if nested and request.required:
        raise Refused(f"{quoted(nested)} holds lists or records. Export plain columns.")
    if not request.format.timezone:
        # INT96 has no place for a zone. Spark and Hive, which write it, mean UTC.
        for name in {c.path for c in parquet.schema if c.physical_type == "INT96"} & set(names):
            in_utc = table[name].cast(pa.timestamp("us", "UTC"))
            table = table.set_column(table.column_names.index(name), name, in_utc)
    columns = {name: _cells(table[column]) for name, column in wanted.items() if name not in nested}
    lines = pl.int_range(1, len(table) + 1, eager=True)
    return Table(header, pl.DataFrame(columns | {LINE: lines}))


def _first(batches: Iterator[pa.RecordBatch], rows: int) -> pa.Table:
    taken = [next(batches)]
    while sum(map(len, taken)) < rows:
        taken.append(next(batches))
    return pa.Table.from_batches(taken)[:rows]


def _cells(column: pa.ChunkedArray) -> pl.Series:
    """Some of Parquet's types make polars panic, or cannot become text there."""
    kind = column.type
    if pa.types.is_timestamp(kind) and kind.tz:  # such as +05:30
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    elif pa.types.is_decimal256(kind):
        column = column.cast(pa.float64())
    elif isinstance(kind, pa.BaseExtensionType):  # such as a UUID
        return pl.Series([value and str(value) for value in column.to_pylist()], dtype=pl.String)
    return pl.Series(column)
