"""Parquet, of which only the wanted columns are read."""

from typing import IO

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.header import LINE, Request, Table, locate, quoted
from fraud_core.intake.readers.unpack import DAMAGED, check_size


def recognises(start: bytes) -> bool:
    return start.startswith(b"PAR1")


def read(file: IO[bytes], request: Request) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        header = parquet.schema_arrow.names
        positions = locate(header, request)
        # Repeated values take next to no room in the file, but eight bytes each once read.
        cells = min(parquet.metadata.num_rows, request.max_rows or 2**62) * len(positions)
        size = max(cells * 8, sum(group.total_byte_size for group in groups))
        check_size(size, request.max_gigabytes)
        file.seek(0)
        wanted = {name: header[at] for name, at in positions.items()}
        rows = pl.read_parquet(file, columns=sorted(set(wanted.values())), n_rows=request.max_rows)
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise Refused(DAMAGED) from None
    nested = [name for name, column in wanted.items() if rows[column].dtype.is_nested()]
    if nested and request.required:
        raise Refused(f"{quoted(nested)} holds lists or records. Export plain columns.")
    columns = {name: rows[column] for name, column in wanted.items() if name not in nested}
    return Table(header, pl.DataFrame(columns | {LINE: pl.int_range(1, len(rows) + 1, eager=True)}))
