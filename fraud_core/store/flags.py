"""Files that loaded although an expectation flagged them."""

from fraud_core.monitoring.evidence import FlaggedFile
from fraud_core.store.database import Transaction


def flag(tx: Transaction, batch_id: int, flags: list[str]) -> None:
    tx.execute("flags.set", batch_id=batch_id, flags=flags)


def recent(tx: Transaction, runs: int) -> list[FlaggedFile]:
    return tx.all(FlaggedFile, "flags.recent", runs=runs)
