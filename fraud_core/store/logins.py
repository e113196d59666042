"""Reviewers' logins, which belong to the server, and their rights, which belong to the database."""

from dataclasses import dataclass
from datetime import date, datetime

from psycopg2 import errors, sql
from psycopg2.extensions import encrypt_password

from fraud_core.store.database import Transaction, query


class MayNotMakeLogins(Exception):
    """The database user lacks CREATEROLE, or the right to alter this role."""


@dataclass(frozen=True)
class LoginState:
    is_taken: bool
    is_ours: bool
    is_listed: bool
    is_lead: bool
    is_owner: bool


@dataclass(frozen=True)
class Reviewer:
    login: str
    role: str
    added: date
    verdicts: int
    last_verdict: datetime | None


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    database: str
    user: str
    sslmode: str | None  # None for libpq's default


@dataclass(frozen=True)
class _PasswordHash:
    login: str
    rolpassword: str


def server(tx: Transaction) -> Server:
    info = tx.cursor.connection.info
    sslmode = info.dsn_parameters.get("sslmode")
    chosen = None if sslmode == "prefer" else sslmode
    return Server(info.host, info.port, info.dbname, info.user, chosen)


def find(tx: Transaction, login: str) -> LoginState:
    """Holds the lock on reviewers from here on, since two grants at once would collide."""
    tx.lock("reviewers")
    return tx.one(LoginState, "reviewers.find", login=login, mark=_mark(tx))


def reviewers(tx: Transaction) -> list[Reviewer]:
    return tx.all(Reviewer, "reviewers.list")


def may_create(tx: Transaction) -> bool:
    return tx.one(bool, "backup.may_create_logins")


def set_up(tx: Transaction, login: str, password: str, timezone: str) -> None:
    # The server is sent a verifier, so the password cannot reach its log.
    verifier = encrypt_password(password, login, tx.cursor, "scram-sha-256")
    set_up_with_hash(tx, login, verifier, timezone)


def set_up_with_hash(tx: Transaction, login: str, verifier: str | None, timezone: str) -> None:
    """Makes the login first, if the server has none of that name."""
    try:
        if not find(tx, login).is_taken:
            _run(tx, "reviewers.create_login", login, mark=_mark(tx))
        _run(tx, "reviewers.set_up_login", login, verifier=verifier, timezone=timezone)
    except errors.InsufficientPrivilege:
        raise MayNotMakeLogins from None


def password_hashes(tx: Transaction) -> dict[str, str]:
    """Of the logins made for this database. Only a superuser may read any."""
    if not tx.one(bool, "backup.may_read_passwords"):
        return {}
    listed = tx.all(_PasswordHash, "backup.password_hashes")
    return {row.login: row.rolpassword for row in listed if find(tx, row.login).is_ours}


def admit(tx: Transaction, login: str, is_lead: bool | None) -> None:
    """With `is_lead` None, someone who is listed already keeps their role."""
    if is_lead is False and find(tx, login).is_lead:
        revoke(tx, login)
    tx.execute("reviewers.admit", login=login, is_lead=is_lead)
    set_access(tx)


def set_access(tx: Transaction) -> None:
    tx.execute("reviewers.set_access")


def unlist(tx: Transaction, login: str) -> None:
    tx.execute("reviewers.unlist", login=login)


def revoke(tx: Transaction, login: str) -> None:
    _run(tx, "reviewers.revoke", login)


def may_review(tx: Transaction, login: str) -> bool:
    return tx.one(bool, "reviewers.may_review", login=login)


def drop_unless_needed(tx: Transaction, login: str) -> bool:
    """False if it has since been given rights elsewhere, or is no longer ours to drop."""
    try:
        with tx.savepoint():
            _run(tx, "reviewers.drop_login", login)
    except (errors.DependentObjectsStillExist, errors.InsufficientPrivilege):
        return False
    return True


def _mark(tx: Transaction) -> str:
    return f"Reviews fraud alerts in database {server(tx).database}."


def _run(tx: Transaction, name: str, login: str, **values: str | None) -> None:
    statement = sql.SQL(query(name)).format(
        login=sql.Identifier(login),
        database=sql.Identifier(server(tx).database),
        **{key: sql.Literal(value) for key, value in values.items()},
    )
    tx.cursor.execute(statement)
