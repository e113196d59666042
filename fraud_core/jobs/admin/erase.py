"""Find one card's token, or remove all that is stored about it."""

from dataclasses import dataclass

from fraud_core.errors import FraudError
from fraud_core.jobs.desk import rule_editing
from fraud_core.jobs.loading.secrets import checked_card_key
from fraud_core.privacy import card_token
from fraud_core.store import erasure, ledger, transactions
from fraud_core.workspace import Workspace


@dataclass(frozen=True)
class Erased:
    card_id: str
    transactions: int
    verdicts: int


def stored_card_id(workspace: Workspace, card: str) -> str:
    """A card number's token. Any other id is stored as it is."""
    with workspace.transaction() as tx:
        return card_token(card.strip(), checked_card_key(workspace, tx))


def erase_card(workspace: Workspace, card: str) -> Erased:
    card_id = stored_card_id(workspace, card)
    with workspace.transaction() as tx:
        tx.lock("arrivals")
        erasure.wait_for_scoring(tx)
        ledger.lock(tx)
        erasure.forget_shared_reviews(tx, card_id)
        ledger.forget_transactions(tx, erasure.hold_transactions(tx, card_id))
        ids = transactions.erase_card(tx, card_id)
        verdicts = erasure.blank_verdicts(tx, card_id)
        mentions = rule_editing.erase_card(tx, card_id) + erasure.forget_blocks(tx, card_id)
        if not (ids or verdicts or mentions):
            raise FraudError(
                "Nothing is stored about that card, so nothing was erased. "
                "Give its number, or its card_id as fraud.transactions shows it."
            )
    return Erased(card_id, len(ids), verdicts)
