"""Transactions under a person's own login, with the database's refusals as plain errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from psycopg2 import errors
from psycopg2.extensions import make_dsn

from fraud_core.errors import DatabaseFailed, FraudError
from fraud_core.store import database
from fraud_core.store.database import Transaction

# libpq gives no error code for a connection that was refused, only the server's words.
_LOGIN_REFUSED = re.compile(
    "authentication failed|not permitted to log in|permission denied for database|no pg_hba"
    '|role ".*" does not exist'
)
# The errors by which the schema's functions decline a request, in words meant for a person.
_DECLINED = (
    errors.InvalidParameterValue,
    errors.NoDataFound,
    errors.ObjectInUse,
    errors.RaiseException,
)


class NotAdmitted(Exception):
    """The name or the password is wrong, or the login may not review here."""


class PasswordNotChecked(Exception):
    """The server trusts the connection, so it would take anyone's word for who they are."""


class NotAllowed(Exception):
    """The login lacks the right to what was asked."""


class TookTooLong(Exception):
    """A statement was stopped at its time limit."""


@dataclass(frozen=True)
class Rights:
    may_review: bool
    is_lead: bool


def login_url(server_url: str, name: str, password: str) -> str:
    """The same server and database, for another login."""
    if not name or not password:
        raise NotAdmitted  # libpq would fill a blank from its environment or its password file
    return make_dsn(server_url, user=name, password=password, connect_timeout=5)


def is_up(server_url: str) -> bool:
    """Whether the server takes connections at all. It needs no login."""
    from psycopg import pq

    return pq.PGconn.ping(make_dsn(server_url, connect_timeout=5).encode()) == pq.Ping.OK


@contextmanager
def transaction(
    url: str, timezone: str, snapshot: bool = False, read_only: bool = False
) -> Iterator[tuple[Transaction, Rights]]:
    """Each one signs in afresh, so a removal or a new password takes effect at once."""
    try:
        with database.transaction(url, timezone, snapshot, read_only) as tx, _refusals():
            if not tx.cursor.connection.info.used_password:
                raise PasswordNotChecked
            rights = tx.maybe(Rights, "reviewers.own_rights")
            if not (rights and rights.may_review):
                raise NotAdmitted
            yield tx, rights
    except DatabaseFailed as error:
        if _LOGIN_REFUSED.search(str(error)):
            raise NotAdmitted from None
        raise


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except errors.InsufficientPrivilege:
        raise NotAllowed from None
    except errors.QueryCanceled:
        raise TookTooLong from None
    except _DECLINED as error:
        raise FraudError(error.diag.message_primary) from None
