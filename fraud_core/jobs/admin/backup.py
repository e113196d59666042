"""One private file that brings a workspace back: its data, its settings and its secrets."""

import json
import logging
import os
import secrets
import time
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from psycopg2.errors import InsufficientPrivilege

from fraud_core.errors import FraudError
from fraud_core.jobs.loading.secrets import checked_card_key
from fraud_core.store import database, dump, logins
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

SETTINGS, KEY, LOGINS, DATA = "fraud.toml", "card.key", "logins.json", "database.dump"


def back_up(workspace: Workspace, path: Path) -> None:
    if path.exists():
        raise FraudError(f"{path} exists already. Choose another name, or remove it first.")
    with workspace.transaction() as tx:
        key = checked_card_key(workspace, tx)
        may_read = tx.value("backup.may_read_passwords")
        listed = tx.rows("backup.password_hashes") if may_read else []
        hashes = {login: hashed for login, hashed in listed if logins.find(tx, login).is_ours}

    draft = path.with_name(f".{path.name}.partial")  # so that no half backup passes for whole
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600, exist_ok=False)
    try:
        with draft.open("wb") as file:
            with ZipFile(file, "w") as archive:
                archive.writestr(SETTINGS, workspace.config.read_bytes())
                archive.writestr(KEY, key)
                archive.writestr(LOGINS, json.dumps(hashes))
                with archive.open(DATA, "w", force_zip64=True) as target:
                    dump.dump(workspace.database_url, target)
            file.flush()
            os.fsync(file)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def restore(config: Path, path: Path) -> Workspace:
    """Into a workspace that has no data, or a folder that is not yet one."""
    with _opened(path) as archive:
        key = archive.read(KEY)
        if os.environ.get("FRAUD_CARD_KEY", "").strip().encode() not in (b"", key):
            raise FraudError("FRAUD_CARD_KEY is not this backup's card key. Unset it to restore.")
        if not config.exists():
            _write_private(config, archive.read(SETTINGS))
        elif config.read_bytes() != archive.read(SETTINGS):
            log.info("Keeping %s, which differs from the backup's", config)
        workspace = Workspace.open(config)
        _empty_the_schema(workspace)
        _put_key(workspace, key)
        if "://" not in workspace.settings.inbox:
            inbox = workspace.root / Path(workspace.settings.inbox).expanduser()
            if inbox.is_relative_to(workspace.root):
                (inbox / "labels").mkdir(parents=True, exist_ok=True)
        with archive.open(DATA) as source:
            dump.restore(workspace.database_url, source)
        hashes = json.loads(archive.read(LOGINS))

    with workspace.transaction() as tx:
        _restore_logins(tx, hashes, workspace.settings.timezone)
        for (statement,) in tx.rows("backup.analyze_statements"):
            tx.cursor.execute(statement)
    return workspace


def _opened(path: Path) -> ZipFile:
    try:
        with ZipFile(path) as archive:
            names, damaged = set(archive.namelist()), archive.testzip()
    except BadZipFile:
        names, damaged = set(), None
    if damaged or not names >= {SETTINGS, KEY, LOGINS, DATA}:
        raise FraudError(f"{path} is damaged, or was not made by `fraud db backup`.")
    return ZipFile(path)


def _empty_the_schema(workspace: Workspace) -> None:
    with database.transaction(workspace.database_url) as tx:
        try:
            if tx.value("schema.is_installed"):
                tx.lock("arrivals")
                if tx.value("backup.holds_data"):
                    raise FraudError(
                        "This database holds data, which a restore would destroy. Restore in a "
                        "new folder, or point FRAUD_DATABASE_URL at an empty database."
                    )
                tx.execute("backup.drop_schema")
            if not tx.value("backup.has_schema"):
                tx.execute("backup.create_schema")
        except InsufficientPrivilege:
            raise FraudError(
                "This database user may not create the schema fraud. Have an administrator make "
                "it, empty and owned by that user, and restore before running anything else."
            ) from None


def _put_key(workspace: Workspace, key: bytes) -> None:
    path = workspace.state / KEY
    if path.exists():
        if path.read_bytes().strip() == key:
            return
        path.rename(path.with_name(f"{KEY}.{time.time_ns()}"))  # another database may need it
    _write_private(path, key)


def _restore_logins(tx: database.Transaction, hashes: dict[str, str], timezone: str) -> None:
    may_create = tx.value("backup.may_create_logins")
    for login, *_ in tx.rows("reviewers.list"):
        if logins.find(tx, login).is_taken:
            log.info("This server already has a login %s, which may now review here", login)
        elif may_create and login in hashes:
            logins.create(tx, login)
            logins.set_up(tx, login, secrets.token_hex(), timezone)
            old = tx.value("backup.password_statement", login=login, password_hash=hashes[login])
            tx.cursor.execute(old)
        else:
            log.info("The reviewer %s needs a new login: use `fraud reviewer add`", login)
    tx.execute("backup.set_access")


def _write_private(path: Path, content: bytes) -> None:
    path.touch(mode=0o600)
    path.write_bytes(content)
