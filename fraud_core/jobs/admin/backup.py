"""One private file that brings a workspace back: its data, its settings and its secrets."""

import json
import logging
import os
import time
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from fraud_core.errors import FraudError
from fraud_core.jobs.loading.secrets import given_key, key_state
from fraud_core.store import database, dump, logins, restoring
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

SETTINGS, KEY, LOGINS, SCRIPT = "fraud.toml", "card.key", "logins.json", "database.sql"
ARCHIVE = "database.dump"  # what 0.1.0 wrote in place of the script


def back_up(workspace: Workspace, path: Path) -> None:
    if path.exists():
        raise FraudError(f"{path} exists already. Choose another name, or remove it first.")
    with workspace.transaction(read_only=True) as tx:
        card_key, hashes = key_state(workspace, tx), logins.password_hashes(tx)
    if card_key.problem:
        log.warning("This backup will not hold the card key. %s", card_key.problem)

    draft = path.with_name(f".{path.name}.partial")  # so that no half backup passes for whole
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600, exist_ok=False)
    try:
        with draft.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as backup:
                backup.writestr(SETTINGS, workspace.config.read_bytes())
                if card_key.key:
                    backup.writestr(KEY, card_key.key)
                backup.writestr(LOGINS, json.dumps(hashes))
                with backup.open(SCRIPT, "w", force_zip64=True) as target:
                    dump.dump(workspace.database_url, target)
            file.flush()
            os.fsync(file)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def restore(config: Path, path: Path) -> Workspace:
    """Into a workspace that has no data, or a folder that is not yet one."""
    with _opened(path) as backup:
        names = backup.namelist()
        key = backup.read(KEY) if KEY in names else None
        if key and given_key() not in (b"", key):
            raise FraudError("FRAUD_CARD_KEY is not this backup's card key. Unset it to restore.")
        if not config.exists():
            _write_private(config, backup.read(SETTINGS))
        elif config.read_bytes() != backup.read(SETTINGS):
            log.info("Keeping %s, which differs from the backup's", config)
        workspace = Workspace.open(config)
        with database.transaction(workspace.database_url) as tx:
            restoring.empty_the_schema(tx)
        if key:
            _put_key(workspace, key)
        _make_inbox(workspace)
        name, load = (SCRIPT, dump.restore) if SCRIPT in names else (ARCHIVE, dump.restore_archive)
        with backup.open(name) as source:
            load(workspace.database_url, source)
        hashes = json.loads(backup.read(LOGINS))

    with workspace.transaction() as tx:
        _restore_logins(tx, hashes, workspace.settings.timezone)
        restoring.analyze(tx)
        if problem := key_state(workspace, tx).problem:
            log.warning("%s", problem)
    return workspace


def _opened(path: Path) -> ZipFile:
    try:
        with ZipFile(path) as backup:
            names = set() if backup.testzip() else set(backup.namelist())
    except (BadZipFile, EOFError, zlib.error):
        names = set()
    if not (names >= {SETTINGS, LOGINS} and names & {SCRIPT, ARCHIVE}):
        raise FraudError(f"{path} is damaged, or was not made by `fraud db backup`.")
    return ZipFile(path)


def _make_inbox(workspace: Workspace) -> None:
    if "://" not in workspace.settings.inbox:
        inbox = workspace.root / Path(workspace.settings.inbox).expanduser()
        if inbox.is_relative_to(workspace.root):
            (inbox / "labels").mkdir(parents=True, exist_ok=True)


def _put_key(workspace: Workspace, key: bytes) -> None:
    path = workspace.state / KEY
    if path.exists():
        if path.read_bytes().strip() == key:
            return
        path.rename(path.with_name(f"{KEY}.{time.time_ns()}"))  # another database may need it
    _write_private(path, key)


def _restore_logins(tx: database.Transaction, hashes: dict[str, str], timezone: str) -> None:
    may_create = logins.may_create(tx)
    for login in (reviewer.login for reviewer in logins.reviewers(tx)):
        if logins.find(tx, login).is_taken:
            log.info("This server already has a login %s, which may now review here", login)
        elif may_create and login in hashes:
            logins.set_up_with_hash(tx, login, hashes[login], timezone)
        else:
            log.info("The reviewer %s needs a new login: use `fraud reviewer add`", login)
    logins.set_access(tx)


def _write_private(path: Path, content: bytes) -> None:
    path.touch(mode=0o600)
    path.write_bytes(content)
