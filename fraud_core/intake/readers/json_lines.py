"""JSON Lines, one line at a time, so that a broken line or a long id costs nothing else."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.header import LINE, Table, TableRequest, locate
from fraud_core.intake.readers.text import blocks


def recognises(start: bytes) -> bool:
    return bool(re.match(r'[\s\[]*\{\s*"', start.decode(json.detect_encoding(start), "ignore")))


def read(file: IO[bytes], request: TableRequest) -> Table:
    # A key may be absent until a later block, so nothing is required until the end.
    lenient = replace(request, required=(), optional=request.names)
    header: dict[str, None] = {}
    types: dict[str, set[type]] = {}
    frames, broken, line = [], [], 0
    for block in blocks(file, request):
        records = {}
        for source in block.split("\n")[:-1]:
            line += 1
            if (record := _record(source)) is not None:
                header |= dict.fromkeys(record)
                records[line] = record
            elif source.strip():
                broken.append(line)
        keys, columns = list(header), [pl.Series(LINE, list(records), pl.Int64)]
        for name, position in locate(keys, lenient).items():
            values = [record.get(keys[position]) for record in records.values()]
            types.setdefault(name, set()).update(map(type, values))
            texts = [None if value is None else str(value) for value in values]
            columns.append(pl.Series(name, texts, pl.String))
        frames.append(pl.DataFrame(columns))
        if request.max_rows and line > request.max_rows:
            break
    if not header:
        raise Refused("The file is JSON, but not JSON Lines. Send one object on each line.")
    locate(list(header), request)
    # JSON's own numbers leave no doubt about the decimal mark.
    fractional = [name for name, seen in types.items() if seen - {int, type(None)} == {float}]
    cells = pl.concat(frames, how="diagonal").cast(dict.fromkeys(fractional, pl.Float64))
    rejects = pl.Series("line", broken, pl.Int64).to_frame()
    return Table(list(header), cells, rejects.with_columns(reason=pl.lit("is not a JSON object")))


def _record(source: str) -> dict[str, Any] | None:
    try:
        record = json.loads(source)
        if "\\u" in source:
            # Half a surrogate pair is valid JSON, but no text.
            json.dumps(record, ensure_ascii=False).encode()
        return dict(_flattened(record)) if isinstance(record, dict) else None
    except (ValueError, RecursionError):
        return None


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
