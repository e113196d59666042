"""The key that turns card numbers into tokens."""

import hashlib
import os
import secrets

from filelock import FileLock

from fraud_core.errors import FraudError
from fraud_core.store import facts
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace

MIN_KEY_LENGTH = 16


def card_key(workspace: Workspace) -> bytes:
    """FRAUD_CARD_KEY, or else the workspace's own key, which is made on first use."""
    if given := os.environ.get("FRAUD_CARD_KEY", "").strip():
        if len(given) < MIN_KEY_LENGTH:
            raise FraudError(
                f"FRAUD_CARD_KEY is too short to protect card numbers: give it {MIN_KEY_LENGTH} "
                "characters or more, such as the output of `openssl rand -hex 32`."
            )
        return given.encode()
    path = workspace.root / ".fraud" / "card.key"
    if not path.exists():
        if not workspace.may_provision:
            raise FraudError("Set FRAUD_CARD_KEY for Airflow's workers, from .fraud/card.key.")
        with FileLock(workspace.state / "card.lock"):
            if not path.exists():
                draft = path.with_suffix(".draft")
                draft.touch(mode=0o600)
                with draft.open("w") as file:
                    file.write(secrets.token_hex(32))
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
    if len(key := path.read_text().strip()) < MIN_KEY_LENGTH:
        raise FraudError(f"{path} is too short to be a card key. Put the original back.")
    return key.encode()


def checked_card_key(workspace: Workspace, tx: Transaction) -> bytes:
    """The key, once it is known to be the one that the stored tokens were made with."""
    key = card_key(workspace)
    if facts.recall(tx, "card_key") not in (None, _fingerprint(key)):
        raise FraudError(
            "The card key is not the one that the stored cards were tokenised with, and would "
            "split each card's history. Set FRAUD_CARD_KEY to the original key, or put the "
            "original .fraud/card.key back."
        )
    return key


def pin_card_key(tx: Transaction, key: bytes) -> None:
    facts.remember(tx, "card_key", _fingerprint(key))


def _fingerprint(key: bytes) -> str:
    return hashlib.blake2b(key, digest_size=8, person=b"fingerprint").hexdigest()
