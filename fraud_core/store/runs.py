"""Retrainings under way: their trials, and their data while other machines need it."""

from typing import Any

from fraud_core.store import registry
from fraud_core.store.database import Transaction

PIECE_BYTES = 16 << 20  # a bytea holds 1 GB, and travels as hex at twice its size
RUNS_KEPT = 100
UNFINISHED = "its task ended without a result; it may have been killed for lack of memory"


def share_data(tx: Transaction, run_id: int, packed: bytes) -> None:
    if not tx.execute("runs.hold", run_id=run_id) or tx.value("runs.count_pieces", run_id=run_id):
        return
    for piece, start in enumerate(range(0, len(packed), PIECE_BYTES)):
        content = packed[start : start + PIECE_BYTES]
        tx.execute("runs.add_piece", run_id=run_id, piece=piece, content=content)


def shared_data(tx: Transaction, run_id: int) -> bytes:
    pieces = range(tx.value("runs.count_pieces", run_id=run_id))
    return b"".join(tx.value("runs.piece", run_id=run_id, piece=piece) for piece in pieces)


def end(tx: Transaction, run_id: int, status: str, reason: str, **results: Any) -> None:
    tx.lock(registry.LOCK)
    nothing = dict.fromkeys(["winner_id", "promoted_id", "value", "low", "high"])
    tx.execute("runs.end", run_id=run_id, status=status, reason=reason, **nothing | results)
    tidy(tx)


def tidy(tx: Transaction) -> None:
    """Close abandoned runs, free what ended runs held, and forget the oldest."""
    tx.lock(registry.LOCK)
    tx.execute("runs.tidy", unfinished=UNFINISHED, keep=RUNS_KEPT)
