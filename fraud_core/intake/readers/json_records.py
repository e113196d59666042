"""JSON Lines, or one JSON document that holds the records."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.header import ID, IS_FRAUD, LINE, TYPED, Table, TableRequest, locate
from fraud_core.intake.readers.text import MAX_LINE, blocks
from fraud_core.intake.readers.unpack import DAMAGED
from fraud_core.settings.data import header_key

# Each record under its line or its place in the document. A broken one is None.
Records = dict[int, dict[str, Any] | None]
# A document is parsed whole, into objects that take about this many times its size.
_MEMORY_A_BYTE = 10
_RECORDS_A_BLOCK = 50_000
_LABEL_NAMES = ("target", "label", "labels", "class", "fraud", "isfraud")


def recognises(start: bytes) -> bool:
    return bool(re.match(r'[\s\[]*\{\s*"|\s*\[\s*\]\s*$', _decoded(start)))


def read(file: IO[bytes], request: TableRequest) -> Table:
    items = _document(file, request)
    if items == []:
        # No rows, and so nothing to say that any column is missing.
        cells = pl.DataFrame(schema=dict.fromkeys(request.names, pl.String) | {LINE: pl.Int64})
        return Table([], cells)
    return _table(_lines(file, request) if items is None else _in_blocks(items), request)


def _decoded(start: bytes) -> str:
    return start.decode(json.detect_encoding(start), "ignore")


def _document(file: IO[bytes], request: TableRequest) -> list[Any] | None:
    """The records of a file that is one document. None for JSON Lines."""
    start = _decoded(file.read(MAX_LINE))
    if len(list(islice(filter(None, map(_record, start.split("\n"))), 2))) == 2:
        return None
    limit = request.max_gigabytes / _MEMORY_A_BYTE
    if file.seek(0, 2) > limit * 1e9:
        raise Refused(
            f"A JSON document may have {limit:g} GB. Send one object on each line, "
            "or raise file.max_gigabytes."
        )
    file.seek(0)
    try:
        return _items(json.load(file), request)
    except (ValueError, RecursionError):
        if any(map(_record, start.split("\n"))) and not re.match(r"\s*\[|.*\[\s*\n", start):
            return None
        raise Refused(f"{DAMAGED} It is not valid JSON in UTF-8.") from None


def _items(document: Any, request: TableRequest) -> list[Any]:
    if isinstance(document, list):
        return document
    names = {header_key(name) for name, _ in _flattened(document)}
    if not names & set(map(header_key, request.names)):
        # An API's answer, such as {"data": [...], "has_more": false}.
        lists = [value for value in document.values() if isinstance(value, list)]
        if len(lists) == 1 and all(isinstance(item, dict) for item in lists[0][:1]):
            return lists[0]
        # Labels by their ids: {"17": "Yes"}, or {"target": {"17": "Yes"}}.
        if request.section != "file":
            (name, inner), *others = document.items()
            labels = inner if not others and header_key(name) in _LABEL_NAMES else document
            if isinstance(labels, dict) and len(labels) >= len(names):
                return [{ID: id, IS_FRAUD: value} for id, value in labels.items()]
    return [document]


def _in_blocks(items: list[Any]) -> Iterator[Records]:
    numbered = enumerate(items, 1)
    while block := list(islice(numbered, _RECORDS_A_BLOCK)):
        yield {place: _flat(item) for place, item in block}


def _lines(file: IO[bytes], request: TableRequest) -> Iterator[Records]:
    """One at a time, so that a broken line costs nothing else."""
    file.seek(0)
    first = 1
    for block in blocks(file, request):
        lines = block.split("\n")[:-1]
        yield {line: _record(text) for line, text in enumerate(lines, first) if text.strip()}
        first += len(lines)


def _table(found: Iterable[Records], request: TableRequest) -> Table:
    # A key may be absent until a later block, so nothing is required until the end.
    lenient = replace(request, required=(), optional=request.names)
    header: dict[str, None] = {}
    types: dict[str, set[type]] = {}
    frames, broken = [], []
    for block in found:
        broken += [line for line, record in block.items() if record is None]
        records = {line: record for line, record in block.items() if record is not None}
        for record in records.values():
            header |= dict.fromkeys(record)
        keys, columns = list(header), [pl.Series(LINE, list(records), pl.Int64)]
        for name, position in locate(keys, lenient).items():
            values = [record.get(keys[position]) for record in records.values()]
            types.setdefault(name, set()).update(kinds := set(map(type, values)))
            texts = [None if value is None else str(value) for value in values]
            columns.append(pl.Series(name, texts, pl.String))
            if float in kinds:
                floats = [value if type(value) is float else None for value in values]
                columns.append(pl.Series(TYPED + name, floats, pl.Float64))
        frames.append(pl.DataFrame(columns))
        if request.max_rows and max(block, default=0) > request.max_rows:
            break
    if not header:
        raise Refused("The file is JSON, but holds no records. Send one object for each row.")
    locate(list(header), request)
    # JSON's own numbers leave no doubt about the decimal mark.
    fractional = [name for name, seen in types.items() if seen - {int, type(None)} == {float}]
    cells = pl.concat(frames, how="diagonal").cast(dict.fromkeys(fractional, pl.Float64))
    cells = cells.drop(TYPED + name for name in fractional)
    rejects = pl.Series("line", broken, pl.Int64).to_frame()
    return Table(list(header), cells, rejects.with_columns(reason=pl.lit("is not a JSON object")))


def _record(source: str) -> dict[str, Any] | None:
    try:
        return _flat(json.loads(source))
    except (ValueError, RecursionError):
        return None


def _flat(item: Any) -> dict[str, Any] | None:
    if not isinstance(item, dict):
        return None
    try:
        record = dict(_flattened(item))
        # Half a surrogate pair is valid JSON, but no text.
        "".join([*record, *(value for value in record.values() if type(value) is str)]).encode()
    except (UnicodeError, RecursionError):
        return None
    return record


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
