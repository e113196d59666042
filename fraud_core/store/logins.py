"""Reviewers' logins, which belong to the server, and their rights, which belong to the database."""

from contextlib import suppress
from typing import Any

from psycopg2 import errors, sql
from psycopg2.extensions import encrypt_password

from fraud_core.store.database import Transaction, query


def find(tx: Transaction, login: str) -> Any:
    """Holds the lock on reviewers from here on, since two grants at once would collide."""
    tx.lock("reviewers")
    return tx.row("reviewers.find", login=login, mark=_mark(tx))


def create(tx: Transaction, login: str) -> None:
    _run(tx, "reviewers.create_login", login, mark=_mark(tx))


def set_up(tx: Transaction, login: str, password: str, timezone: str) -> None:
    # The server is sent a verifier, so the password cannot reach its log.
    verifier = encrypt_password(password, login, tx.cursor, "scram-sha-256")
    _run(tx, "reviewers.set_up_login", login, verifier=verifier, timezone=timezone)


def revoke(tx: Transaction, login: str) -> None:
    _run(tx, "reviewers.revoke", login)


def drop_unless_needed(tx: Transaction, login: str) -> bool:
    """False if it has since been given rights elsewhere, or is no longer ours to drop."""
    tx.cursor.execute("SAVEPOINT before_drop")
    with suppress(errors.DependentObjectsStillExist, errors.InsufficientPrivilege):
        _run(tx, "reviewers.drop_login", login)
        return True
    tx.cursor.execute("ROLLBACK TO before_drop")
    return False


def _mark(tx: Transaction) -> str:
    return f"Reviews fraud alerts in database {tx.cursor.connection.info.dbname}."


def _run(tx: Transaction, name: str, login: str, **values: str) -> None:
    statement = sql.SQL(query(name)).format(
        login=sql.Identifier(login),
        database=sql.Identifier(tx.cursor.connection.info.dbname),
        **{key: sql.Literal(value) for key, value in values.items()},
    )
    tx.cursor.execute(statement)
