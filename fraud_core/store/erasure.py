"""The parts of erasing a card that are neither its transactions nor the ledger."""

from fraud_core.store.database import Transaction


def wait_for_scoring(tx: Transaction) -> None:
    """A run that has already read the card's rows would write their scores and alerts later."""
    tx.execute("removal.wait_for_scoring")


def hold_transactions(tx: Transaction, card_id: str) -> list[str]:
    """The ids of the card's transactions, on which no verdict can be given meanwhile."""
    return tx.all(str, "removal.hold_transactions", card_id=card_id)


def blank_verdicts(tx: Transaction, card_id: str) -> int:
    return tx.execute("removal.blank_verdicts", card_id=card_id)


def forget_shared_reviews(tx: Transaction, card_id: str) -> None:
    """Keep what the card added to the cost of all alerts. Call it while its rows are stored."""
    tx.execute("removal.forget_shared", card_id=card_id)


def forget_blocks(tx: Transaction, card_id: str) -> int:
    """Remove its blocks, and the attempts to reach its holder. Returns how many there were."""
    return tx.one(int, "removal.forget_blocks", card_id=card_id)
