"""The rows of a query that earlier windows did not hold, written out as a file of JSON Lines.

Say the latest row read is of 10 March, and the overlap is 3 days. The next window starts on
7 March, so it finds a row of the 9th that was committed only afterwards. It also holds rows that
were read before, which are known by their digests and left out. That is what keeps the rows of a
retracted batch from coming back, while a row that has since been corrected does.
"""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from hashlib import blake2b, sha256
from itertools import islice
from typing import IO, Any

import polars as pl
import sqlalchemy as sa

from fraud_core.errors import FraudError
from fraud_core.intake.header import quoted
from fraud_core.intake.readers.unpack import check_size
from fraud_core.privacy import scrub
from fraud_core.settings.data import header_key
from fraud_core.settings.queries import Query

# Digests of a row's id and of its content, and its day in the window column.
SEEN = {"id": pl.Int64, "content": pl.Int64, "day": pl.Date}
_ROWS_A_BLOCK = 20_000
# The other database may start its days at another hour.
_ZONE_SLACK = timedelta(1)


@dataclass(frozen=True)
class Window:
    """Where the next window starts, and which of its rows have been read."""

    start: date | None
    # The columns that the digests of content cover.
    columns: Sequence[str]
    seen: pl.DataFrame


@dataclass(frozen=True)
class Fetched:
    rows: int
    new_rows: int
    next_window: Window


@dataclass(frozen=True)
class Fetcher:
    name: str
    query: Query
    # The columns that the settings read, and of those, the id's.
    columns: Collection[str]
    id_columns: Collection[str]
    # Digests are keyed, since a row may hold a card number.
    key: bytes
    max_gigabytes: float

    def fetch(self, window: Window, file: IO[bytes], today: date, again: date | None) -> Fetched:
        """From the day `again`, every row is written, whether or not it was read before."""
        found, new_rows = [pl.DataFrame(schema=SEEN)], 0
        known = set() if again else set(window.seen["content"])
        with self._rows(again or window.start) as (header, rows):
            ids, content, before, dated = (
                _among(header, names)
                for names in (self.id_columns, self.columns, window.columns, [self.query.window])
            )
            while block := list(islice(rows, _ROWS_A_BLOCK)):
                digests = []
                for row in block:
                    record = dict(zip(header, map(_plain, row), strict=True))
                    digest = self._digest(record, content)
                    # A column that was added to the settings does not make every row new.
                    if (digest if before == content else self._digest(record, before)) not in known:
                        file.write(json.dumps(record, default=str).encode() + b"\n")
                        new_rows += 1
                    digests.append((self._digest(record, ids), digest, self._day(record[dated[0]])))
                found.append(pl.DataFrame(digests, SEEN, orient="row"))
                check_size(file.tell(), self.max_gigabytes)
        if not new_rows:
            file.write(b"[]")
        file.flush()
        read = pl.concat(found)
        return Fetched(len(read), new_rows, self._following(window, content, read, today))

    def _following(
        self, window: Window, columns: Sequence[str], read: pl.DataFrame, today: date
    ) -> Window:
        # A date that is mistyped into the future must not carry the window past real rows.
        latest = read.select(
            pl.col("day").filter(pl.col("day") <= today + _ZONE_SLACK).max()
        ).item()
        starts = (window.start, latest and latest - timedelta(self.query.overlap_days))
        start = max(filter(None, starts), default=None)
        # A row that is absent tonight is still known. One that has changed may change back.
        seen = pl.concat([window.seen.join(read, on="id", how="anti"), read])
        is_past = pl.col("day") < (start - _ZONE_SLACK if start else date.min)
        return Window(start, columns, seen.filter(~is_past.fill_null(False)))

    @contextmanager
    def _rows(self, start: date | None) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
        """Oldest first, in a transaction that is never committed."""
        column: sa.ColumnClause[Any] = sa.column(self.query.window)
        # The user's SQL has no parameters, so each colon in it is its own.
        own = self.query.sql.strip().removesuffix(";").replace(":", r"\:")
        select = sa.select(sa.text("*")).select_from(sa.text(f"({own}\n) windowed"))
        if start:
            select = select.where(sa.or_(column >= start, column.is_(None)))
        try:
            engine = self._engine()
            options = {"postgresql_readonly": True} if engine.name == "postgresql" else {}
            with engine.connect().execution_options(yield_per=_ROWS_A_BLOCK, **options) as source:
                result = source.execute(select.order_by(column))
                header = list(result.keys())
                if len(set(header)) < len(header):
                    raise FraudError(f"The query {self.name} gives two columns the same name.")
                yield header, iter(result)
        except sa.exc.SQLAlchemyError as error:
            cause = scrub(str(getattr(error, "orig", error)).strip().partition("\n")[0])
            raise FraudError(f"The query {self.name} failed: {cause}") from None

    def _engine(self) -> sa.Engine:
        variable = self.query.url_env
        if not (url := os.environ.get(variable)):
            raise FraudError(f"The query {self.name} needs its database's URL in {variable}.")
        try:
            parts = sa.make_url(url)
            # A bare @ in the password moves the rest of it to the host, which errors quote.
            if "@" not in (parts.host or ""):
                return sa.create_engine(parts, poolclass=sa.NullPool)
        except ImportError as error:
            raise FraudError(f"The URL in {variable} needs the driver {error.name}.") from None
        except (sa.exc.ArgumentError, ValueError):  # whose messages may quote the password
            pass
        raise FraudError(
            f"{variable} must be a SQLAlchemy URL, such as postgresql://user:password@host/name, "
            "with its dialect installed and any special character in the password percent-encoded."
        )

    def _digest(self, record: Mapping[str, Any], names: Sequence[str]) -> int:
        text = repr([str(record[name]) for name in names]).encode()
        digest = blake2b(text, digest_size=8, key=self._short_key).digest()
        return int.from_bytes(digest, signed=True)

    @cached_property
    def _short_key(self) -> bytes:
        return sha256(self.key).digest()

    def _day(self, value: Any) -> date | None:
        try:
            return None if value is None else date.fromisoformat(value[: len("2026-03-10")])
        except (TypeError, ValueError):
            raise FraudError(
                f"queries.{self.name}.window must name a column of dates or timestamps, and "
                f"{quoted([self.query.window])} is not one."
            ) from None


def _among(header: Sequence[str], names: Collection[str]) -> list[str]:
    keys = set(map(header_key, names))
    return sorted(name for name in header if header_key(name) in keys)


def _plain(value: Any) -> Any:
    """As JSON can hold it, and the same whatever the session's time zone."""
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        return int(value) if is_whole else float(value)
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).isoformat()
    if isinstance(value, bytes | memoryview):
        return value.hex()
    return value.isoformat() if isinstance(value, date) else value
