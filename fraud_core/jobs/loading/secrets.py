"""The key that turns card numbers into tokens."""

import hashlib
import logging
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from fraud_core.errors import FraudError
from fraud_core.store import facts
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

MIN_KEY_LENGTH = 16
PUT_IT_BACK = (
    "Put the original .fraud/card.key back, or set FRAUD_CARD_KEY to its text. "
    "A backup from before it was lost holds it, as card.key."
)


@dataclass(frozen=True)
class KeyState:
    """With neither a key nor a problem, none has been needed yet."""

    key: bytes | None = field(default=None, repr=False)
    problem: str | None = None
    # Files are loaded with FRAUD_CARD_KEY, which this process lacks. So it may not be lost.
    is_elsewhere: bool = False


def key_state(workspace: Workspace, tx: Transaction) -> KeyState:
    """FRAUD_CARD_KEY or else the workspace's own key, if the stored tokens were made with it."""
    try:
        key = _read_key(workspace)
    except (FraudError, OSError) as error:
        return KeyState(problem=str(error))
    fingerprint = facts.recall(tx, "card_key")
    if fingerprint is None or (key and fingerprint == _fingerprint(key)):
        return KeyState(key)
    if key is None:
        problem = f"The card key is missing, so no file can be loaded. {PUT_IT_BACK}"
        return KeyState(None, problem, facts.recall(tx, "card_key_source") == "variable")
    return KeyState(
        problem="The card key is not the one that the stored cards were tokenised with, and would "
        f"split each card's history. {PUT_IT_BACK}"
    )


def checked_card_key(workspace: Workspace, tx: Transaction) -> bytes:
    """A new key is made only while no stored token depends on an old one."""
    state = key_state(workspace, tx)
    if state.problem:
        raise FraudError(state.problem)
    return state.key or _make_key(workspace)


def card_key(workspace: Workspace) -> bytes:
    with workspace.transaction() as tx:
        return checked_card_key(workspace, tx)


def pin_card_key(tx: Transaction, key: bytes) -> None:
    facts.remember(tx, "card_key", _fingerprint(key))
    facts.remember(tx, "card_key_source", "variable" if given_key() else "file")


def given_key() -> bytes:
    return os.environ.get("FRAUD_CARD_KEY", "").strip().encode()


def key_path(workspace: Workspace) -> Path:
    return workspace.root / ".fraud" / "card.key"


def _read_key(workspace: Workspace) -> bytes | None:
    if key := given_key():
        if len(key) < MIN_KEY_LENGTH:
            raise FraudError(
                f"FRAUD_CARD_KEY is too short to protect card numbers: give it {MIN_KEY_LENGTH} "
                "characters or more, such as the output of `openssl rand -hex 32`."
            )
        return key
    if not (path := key_path(workspace)).exists():
        return None
    if len(key := path.read_bytes().strip()) < MIN_KEY_LENGTH:
        raise FraudError(f"{path} is too short to be a card key. Put the original back.")
    return key


def _make_key(workspace: Workspace) -> bytes:
    if not workspace.may_provision:
        raise FraudError("Set FRAUD_CARD_KEY for Airflow's workers, from .fraud/card.key.")
    path = key_path(workspace)
    with FileLock(workspace.state / "card.lock"):
        if not path.exists():
            draft = path.with_suffix(".draft")
            draft.touch(mode=0o600)
            with draft.open("w") as file:
                file.write(secrets.token_hex(32))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
            log.info("Made a card key, .fraud/card.key. No stored value depends on an older one.")
    return path.read_bytes().strip()


def _fingerprint(key: bytes) -> str:
    return hashlib.blake2b(key, digest_size=8, person=b"fingerprint").hexdigest()
