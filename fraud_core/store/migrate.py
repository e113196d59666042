"""Bring the schema up to this release, with Alembic."""

import psycopg2
from psycopg2.errors import InsufficientPrivilege

from fraud_core import assets
from fraud_core.errors import FraudError
from fraud_core.store import database
from fraud_core.store.programs import OLDEST_MAJOR

MIGRATIONS = assets.SQL / "migrations"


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
    with database.transaction(url) as tx:
        tx.lock("migration")
        current = tx.value("schema.revision") if tx.value("schema.is_installed") else None
        if current == revisions[-1]:
            return
        if current is not None and current not in revisions:
            raise FraudError(
                f"This database was written by a newer release (schema {current}; this one knows "
                f"up to {revisions[-1]}) and was left untouched. Upgrade fraud-monitor to use it."
            )
        if (major := tx.cursor.connection.info.server_version // 10_000) < OLDEST_MAJOR:
            raise FraudError(f"This server runs PostgreSQL {major}. Use {OLDEST_MAJOR} or later.")
        _run_alembic(url)


def _run_alembic(url: str) -> None:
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
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DBAPIError as error:
        # Unwrapped, it is explained like any other failure of the database.
        raise error.orig or error from None
