"""A folder with a `fraud.toml`, and the database that goes with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fraud_core.errors import FraudError
from fraud_core.settings import Settings, read_settings
from fraud_core.store import database, migrate


def config_path(place: Path | None = None) -> Path:
    """Where the settings are, or would be."""
    place = (place or Path(os.environ.get("FRAUD_CONFIG") or ".")).absolute()
    return place / "fraud.toml" if place.is_dir() else place


@dataclass(frozen=True)
class Workspace:
    config: Path
    settings: Settings
    external_url: str | None = None
    # False under Airflow, where a worker must never start a database or generate a key.
    may_provision: bool = True

    @classmethod
    def open(cls, config: Path | None = None, may_provision: bool = True) -> "Workspace":
        config = config_path(config)
        external_url = os.environ.get("FRAUD_DATABASE_URL") or None
        return cls(config, read_settings(config), external_url, may_provision)

    @property
    def root(self) -> Path:
        return self.config.parent

    @property
    def state(self) -> Path:
        """The private folder for secrets, the local database and Airflow's files."""
        folder = self.root / ".fraud"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    @cached_property
    def database_url(self) -> str:
        """A plain `postgresql://` URL of a running server. The schema may not be migrated yet."""
        if self.external_url:
            return database.plain_url(self.external_url)
        if not self.may_provision:
            raise FraudError("Set FRAUD_DATABASE_URL for Airflow's workers.")
        from fraud_core.local import postgres

        return postgres.ensure_running(self.state)

    @cached_property
    def migrated_url(self) -> str:
        migrate.upgrade(self.database_url)
        return self.database_url

    @contextmanager
    def transaction(
        self, snapshot: bool = False, read_only: bool = False
    ) -> Iterator[database.Transaction]:
        """All or nothing, on a connection of its own. A snapshot sees one moment throughout."""
        url, timezone = self.migrated_url, self.settings.timezone
        with database.transaction(url, timezone, snapshot, read_only) as tx:
            yield tx
