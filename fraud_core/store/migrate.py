"""Bring the schema up to this release, with Alembic."""

import psycopg2

from fraud_core import assets
from fraud_core.errors import FraudError
from fraud_core.store import database

MIGRATIONS = assets.SQL / "migrations"


def upgrade(url: str) -> None:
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
        _run_alembic(url)


def _run_alembic(url: str) -> None:
    # Imported here because nearly every run finds the schema current, and these take a while.
    from alembic import command
    from alembic.config import Config
    from sqlalchemy import NullPool, create_engine

    engine = create_engine(
        "postgresql+psycopg2://", creator=lambda: psycopg2.connect(url), poolclass=NullPool
    )
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
