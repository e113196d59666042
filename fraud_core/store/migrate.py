"""Bring the schema up to this release: its tables by Alembic, then its views and functions.

Those are the files of `sql/schema`, which are edited in place and applied again whenever they
differ from what is installed. They replace and never drop, so that users' grants on them, and
users' own views over them, outlast an upgrade.
"""

import hashlib

import psycopg2
from psycopg2.errors import InsufficientPrivilege
from psycopg2.extras import NamedTupleCursor

from fraud_core import assets
from fraud_core.errors import FraudError
from fraud_core.store import database
from fraud_core.store.database import Transaction
from fraud_core.store.programs import OLDEST_MAJOR

MIGRATIONS = assets.SQL / "migrations"
DEFINITIONS = assets.SQL / "schema"


def is_installed(tx: Transaction) -> bool:
    return tx.one(bool, "schema.is_installed")


def upgrade(url: str) -> None:
    try:
        _upgrade(url)
    except InsufficientPrivilege as error:
        raise FraudError(
            f"PostgreSQL refused: {error.diag.message_primary}. The user of FRAUD_DATABASE_URL "
            "must own the database, or a schema named fraud in it."
        ) from None


def _upgrade(url: str) -> None:
    revisions = sorted(script.name[:4] for script in MIGRATIONS.glob("versions/[0-9]*.py"))
    scripts = [path.read_text(encoding="utf-8") for path in sorted(DEFINITIONS.glob("*.sql"))]
    digest = hashlib.sha256("".join(scripts).encode()).hexdigest()
    with database.transaction(url) as tx:
        tx.lock("migration")
        current = tx.maybe(str, "schema.revision") if is_installed(tx) else None
        if current == revisions[-1] and tx.maybe(str, "schema.digest") == digest:
            return
        if current is not None and current not in revisions:
            raise FraudError(
                f"This database was written by a newer release (schema {current}; this one knows "
                f"up to {revisions[-1]}) and was left untouched. Upgrade fraud-monitor to use it."
            )
        if (major := tx.cursor.connection.info.server_version // 10_000) < OLDEST_MAJOR:
            raise FraudError(f"This server runs PostgreSQL {major}. Use {OLDEST_MAJOR} or later.")
    _apply(url, scripts, digest)


def _apply(url: str, scripts: list[str], digest: str) -> None:
    """All or nothing."""
    # Imported here because nearly every run finds the schema current, and these take a while.
    from alembic import command
    from alembic.config import Config
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import DBAPIError

    engine = create_engine(
        "postgresql+psycopg2://", creator=lambda: psycopg2.connect(url), poolclass=NullPool
    )
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with engine.begin() as connection:
            tx = Transaction(connection.connection.cursor(cursor_factory=NamedTupleCursor))
            tx.lock("migration")
            tx.cursor.execute(database.OWN_NAMES)
            rights = tx.all(str, "schema.rights_of_public")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            for script in scripts:
                tx.cursor.execute(script)
            # Revision 0001 takes these from PUBLIC, though they are not the product's to take.
            for grant in set(rights) - set(tx.all(str, "schema.rights_of_public")):
                tx.cursor.execute(grant)
            tx.execute("schema.save_digest", digest=digest)
    except DBAPIError as error:
        # Unwrapped, it is explained like any other failure of the database.
        raise error.orig or error from None
