"""Transactions that run the named queries of `sql/queries`."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import psycopg2
from psycopg2.extensions import parse_dsn
from psycopg2.extras import NamedTupleCursor

from fraud_core import assets
from fraud_core.errors import FraudError


@cache
def query(name: str) -> str:
    """The text under `-- name: last_day` in `sql/queries/clock.sql`, for `clock.last_day`."""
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
    try:
        parse_dsn(url)
    except psycopg2.ProgrammingError:
        # libpq's own message would quote the password.
        raise FraudError(
            "FRAUD_DATABASE_URL must look like postgresql://user:password@host:5432/database, "
            "with any special character in the password percent-encoded."
        ) from None
    return url


@contextmanager
def transaction(url: str, timezone: str = "UTC", snapshot: bool = False) -> Iterator[Transaction]:
    try:
        with closing(psycopg2.connect(url, client_encoding="utf8")) as connection:
            connection.set_session("REPEATABLE READ" if snapshot else "READ COMMITTED")
            cursor = connection.cursor(cursor_factory=NamedTupleCursor)
            cursor.execute(
                "SET LOCAL timezone = %s; SET LOCAL datestyle = ISO; SET LOCAL jit = off",
                [timezone],
            )
            yield Transaction(cursor)
            connection.commit()
    except psycopg2.OperationalError as error:
        cause = str(error).strip().split("\n")[0]
        raise FraudError(
            f"PostgreSQL failed: {cause}\n"
            "The unfinished step stored nothing. Check the server and its disk, then run it again."
        ) from None
