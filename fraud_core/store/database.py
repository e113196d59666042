"""Transactions that run the named queries of `sql/queries`."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

import psycopg2
from psycopg2.errors import InvalidParameterValue, ReadOnlySqlTransaction
from psycopg2.extensions import parse_dsn
from psycopg2.extras import Json, NamedTupleCursor

from fraud_core import assets
from fraud_core.errors import DatabaseFailed, FraudError

T = TypeVar("T")

# Others may create functions in the schema public, and one could stand in for PostgreSQL's own.
OWN_NAMES = "SET LOCAL search_path = fraud"


@cache
def query(name: str) -> str:
    """The text under `-- name: expire` in `sql/queries/ledger.sql`, for `ledger.expire`."""
    file, title = name.split(".")
    text = (assets.SQL / "queries" / f"{file}.sql").read_text(encoding="utf-8")
    pieces = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)
    return pieces[pieces.index(title) + 1]


class Transaction:
    """Only `store` names queries. The rest of the product calls its typed functions."""

    def __init__(self, cursor: NamedTupleCursor) -> None:
        self.cursor = cursor

    def execute(self, name: str, /, **parameters: Any) -> int:
        """Run a named query, and return how many rows it touched."""
        values = {key: Json(v) if isinstance(v, dict) else v for key, v in parameters.items()}
        self.cursor.execute(query(name), values)
        return self.cursor.rowcount

    def all(self, kind: type[T], name: str, /, **parameters: Any) -> list[T]:
        """Each row as a dataclass, from the columns of its fields' names; or else its one value."""
        self.execute(name, **parameters)
        rows = self.cursor.fetchall()
        if not is_dataclass(kind):
            return [_plain(row[0]) for row in rows]
        names = [field.name for field in fields(kind)]
        return [kind(*(_plain(getattr(row, name)) for name in names)) for row in rows]

    def maybe(self, kind: type[T], name: str, /, **parameters: Any) -> T | None:
        """The first row, or None if there is none or its one value is null."""
        return next(iter(self.all(kind, name, **parameters)), None)

    def one(self, kind: type[T], name: str, /, **parameters: Any) -> T:
        found = self.maybe(kind, name, **parameters)
        if found is None:
            raise LookupError(f"The query {name} returned nothing.")
        return found

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """An error undoes what was done inside, and leaves the transaction usable."""
        self.cursor.execute("SAVEPOINT attempt")
        try:
            yield
        except Exception:
            if not self.cursor.connection.closed:
                self.cursor.execute("ROLLBACK TO attempt; RELEASE attempt")
            raise
        self.cursor.execute("RELEASE attempt")

    def lock(self, name: str) -> None:
        """Wait for whoever holds this name, and hold it until the transaction ends."""
        self.cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"fraud.{name}"])


def _plain(value: Any) -> Any:
    return bytes(value) if isinstance(value, memoryview) else value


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


def url_parts(url: str) -> dict[str, str]:
    """A plain URL as libpq's keywords: host, port, user, password, dbname and any options."""
    return dict(parse_dsn(url))


def _set_up(cursor: NamedTupleCursor, timezone: str) -> None:
    """Until the transaction ends, which is all that a pooler keeps a session for."""
    try:
        cursor.execute(
            f"SET LOCAL timezone = %s; SET LOCAL datestyle = ISO; SET LOCAL jit = off; {OWN_NAMES}",
            [timezone],
        )
    except InvalidParameterValue:
        raise FraudError(
            f"PostgreSQL does not know the time zone {timezone}. Use its present name, such as "
            "America/New_York for US/Eastern, or install tzdata-legacy on the server."
        ) from None


@contextmanager
def transaction(
    url: str, timezone: str = "UTC", snapshot: bool = False, read_only: bool = False
) -> Iterator[Transaction]:
    try:
        with closing(psycopg2.connect(url, client_encoding="utf8")) as connection:
            isolation = "REPEATABLE READ" if snapshot else "READ COMMITTED"
            connection.set_session(isolation, readonly=read_only or None)
            cursor = connection.cursor(cursor_factory=NamedTupleCursor)
            _set_up(cursor, timezone)
            yield Transaction(cursor)
            connection.commit()
    except (psycopg2.OperationalError, ReadOnlySqlTransaction) as error:
        cause = str(error).strip().split("\n")[0]
        raise DatabaseFailed(
            f"PostgreSQL failed: {cause}\n"
            "The unfinished step stored nothing. Check the server and its disk, then run it again."
        ) from None
