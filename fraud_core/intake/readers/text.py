"""A text file, decoded and cut into blocks of whole lines."""

import codecs
import io
import json
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import IO

from fraud_core.errors import Refused
from fraud_core.intake.header import TableRequest

MAX_LINE = 1_000_000
BLOCK = 8_000_000
_MAX_VALUE_LINES = 200


def blocks(file: IO[bytes], request: TableRequest) -> Iterator[str]:
    encoding = _encoding(file, request.format.encoding)
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding) as text:
            yield from _whole_lines(text)
    except UnicodeError:
        remedy = f"set {request.section}.encoding" if request.names else "give --encoding"
        raise Refused(
            f"The file is not {encoding} text throughout. Save it as UTF-8, or {remedy}: "
            'Windows writes "cp1252" in Western Europe and the Americas.'
        ) from None


def _encoding(file: IO[bytes], code_page: str | None) -> str:
    """Code pages look alike, so none is guessed. Nor is one forced on a file that is Unicode."""
    unicode = json.detect_encoding(file.read(4))
    if code_page and unicode == "utf-8":
        file.seek(0)
        try:
            deque(codecs.iterdecode(iter(partial(file.read, BLOCK), b""), unicode), maxlen=0)
        except UnicodeError:
            return code_page
    return unicode


def _whole_lines(text: IO[str]) -> Iterator[str]:
    """No block ends inside a quoted value."""
    while block := text.read(BLOCK):
        pieces = [block if block.endswith("\n") else block + text.readline(MAX_LINE + 1)]
        quotes = pieces[0].count('"') if '"' in pieces[0] else 0
        while quotes and (quotes % 2 or ends_open(pieces[-1])) and len(pieces) <= _MAX_VALUE_LINES:
            pieces.append(text.readline(MAX_LINE + 1))
            quotes += pieces[-1].count('"')
            _check_lines(pieces[-1])
        block = "".join(pieces)
        _check_lines(block)
        yield block if block.endswith("\n") else block + "\n"


def ends_open(text: str) -> bool:
    return text.count('"', text.rfind("\n", 0, -1) + 1) % 2 == 1


def _check_lines(block: str) -> None:
    start = 0
    while len(block) - start > MAX_LINE:
        start = block.rfind("\n", start, start + MAX_LINE + 1) + 1
        if not start:
            raise Refused(
                f"A line is longer than {MAX_LINE:,} characters. "
                "Send CSV or JSON Lines with one row on each line."
            )
