"""The parts of erasing a card that are neither its transactions nor the ledger."""

from fraud_core.store.database import Transaction


def wait_for_scoring(tx: Transaction) -> None:
    """A run that has already read the card's rows would write their scores and alerts later."""
    tx.execute("removal.wait_for_scoring")


def blank_verdicts(tx: Transaction, card_id: str) -> int:
    return tx.execute("removal.blank_verdicts", card_id=card_id)
