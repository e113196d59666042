"""Transactions that run the named queries of `sql/queries`."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

import psycopg2
from psycopg2.errors import InvalidParameterValue
from psycopg2.extensions import parse_dsn
from psycopg2.extras import NamedTupleCursor

from fraud_core import assets
from fraud_core.errors import FraudError


@cache
def query(name: str) -> str:
    """The text under `-- name: expire` in `sql/queries/ledger.sql`, for `ledger.expire`."""
    file, title = name.split(".")
    text = (assets.SQL / "queries" / f"{file}.sql").read_text(encoding="utf-8")
    pieces = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)
    return pieces[pieces.index(title) + 1]


class Transaction:
    def __init__(self, cursor: NamedTupleCursor) -> None:
        self.cursor = cursor

    def execute(self, name: str, /, **parameters: Any) -> int:
        """Run a named query, and return how many rows it touched."""
        self.cursor.execute(query(name), parameters)
        return self.cursor.rowcount

    def rows(self, name: str, /, **parameters: Any) -> list[Any]:
        self.execute(name, **parameters)
        return self.cursor.fetchall()

    def row(self, name: str, /, **parameters: Any) -> Any:
        """The first row as a named tuple, or None."""
        self.execute(name, **parameters)
        return self.cursor.fetchone()

    def value(self, name: str, /, **parameters: Any) -> Any:
        row = self.row(name, **parameters)
        return None if row is None else row[0]

    def lock(self, name: str) -> None:
        """Wait for whoever holds this name, and hold it until the transaction ends."""
        self.cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"fraud.{name}"])


def plain_url(url: str) -> str:
    """The URL as libpq takes it, without SQLAlchemy's `+driver`."""
    url = re.sub(r"^postgres(ql)?(\+\w+)?://", "postgresql://", url)
    # libpq's messages would quote the password. A bare @ or / moves some of it to host or port.
    with suppress(psycopg2.ProgrammingError):
        parts = parse_dsn(url)
        host, port = parts.get("host", ""), parts.get("port", "")
        if (host.startswith("/") or "@" not in host) and re.fullmatch(r"[\d,]*", port):
            return url
    raise FraudError(
        "FRAUD_DATABASE_URL must look like postgresql://user:password@host:5432/database, "
        "with any special character in the password percent-encoded."
    )


def _set_up(cursor: NamedTupleCursor, timezone: str) -> None:
    """Until the transaction ends, which is all that a pooler keeps a session for."""
    try:
        cursor.execute(
            "SET LOCAL timezone = %s; SET LOCAL datestyle = ISO; SET LOCAL jit = off", [timezone]
        )
    except InvalidParameterValue:
        raise FraudError(
            f"PostgreSQL does not know the time zone {timezone}. Use its present name, such as "
            "America/New_York for US/Eastern, or install tzdata-legacy on the server."
        ) from None


@contextmanager
def transaction(url: str, timezone: str = "UTC", snapshot: bool = False) -> Iterator[Transaction]:
    try:
        with closing(psycopg2.connect(url, client_encoding="utf8")) as connection:
            connection.set_session("REPEATABLE READ" if snapshot else "READ COMMITTED")
            cursor = connection.cursor(cursor_factory=NamedTupleCursor)
            _set_up(cursor, timezone)
            yield Transaction(cursor)
            connection.commit()
    except psycopg2.OperationalError as error:
        cause = str(error).strip().split("\n")[0]
        raise FraudError(
            f"PostgreSQL failed: {cause}\n"
            "The unfinished step stored nothing. Check the server and its disk, then run it again."
        ) from None
