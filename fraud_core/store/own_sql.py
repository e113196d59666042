"""A person's own SQL, with its result as PostgreSQL spells it."""

from contextlib import closing
from dataclasses import dataclass

import psycopg2
from psycopg2 import extensions

_NUMBER_TYPES = (extensions.INTEGER, extensions.LONGINTEGER, extensions.FLOAT, extensions.DECIMAL)
_NUMBERS = {oid for kind in _NUMBER_TYPES for oid in kind.values}
_AS_TEXT = extensions.new_type(tuple(extensions.string_types), "TEXT", lambda text, _: text)
_AS_WORD = extensions.new_type(
    extensions.BOOLEAN.values, "WORD", lambda text, _: {"t": "true", "f": "false"}.get(text)
)


@dataclass(frozen=True)
class Answer:
    """`columns` is empty for a statement that returns no rows, such as an UPDATE."""

    columns: list[str]
    is_number: list[bool]
    rows: list[tuple[str | None, ...]]
    status: str


class QueryFailed(Exception):
    """Its arguments are the lines of the message."""


def run(url: str, timezone: str, text: str) -> Answer:
    try:
        return _run(url, timezone, text)
    except (psycopg2.Error, ValueError) as error:
        # The error's full text would quote a clipped piece of the query, which can't be scrubbed.
        said = getattr(error, "diag", None)
        if said and said.message_primary:
            lines = [said.message_primary, said.message_detail, said.message_hint]
        else:
            lines = str(error).splitlines()
        raise QueryFailed(*filter(None, lines)) from None


def _run(url: str, timezone: str, text: str) -> Answer:
    with closing(psycopg2.connect(url, client_encoding="utf8")) as connection:
        connection.autocommit = True  # as in psql, which lets VACUUM run too
        cursor = connection.cursor()
        extensions.register_type(_AS_TEXT, cursor)
        extensions.register_type(_AS_WORD, cursor)
        cursor.execute(
            "SET timezone = %s; SET datestyle = ISO; SET jit = off;SET search_path = fraud, public",
            [timezone],
        )
        cursor.execute(text)
        if connection.info.transaction_status != extensions.TRANSACTION_STATUS_IDLE:
            raise psycopg2.ProgrammingError("BEGIN has no COMMIT, so nothing was stored.")
        columns = cursor.description or ()
        return Answer(
            [column.name for column in columns],
            [column.type_code in _NUMBERS for column in columns],
            cursor.fetchall() if columns else [],
            cursor.statusmessage,
        )
