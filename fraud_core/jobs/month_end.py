"""Closing a month, and keeping later changes to it apart by their causes."""

from calendar import monthrange
from datetime import date

from fraud_core.errors import FraudError
from fraud_core.privacy import scrub
from fraud_core.store import nights, statements
from fraud_core.store.statements import Statement
from fraud_core.workspace import Workspace


def close(workspace: Workspace, month: date, note: str | None = None) -> Statement:
    """`month` is its first day."""
    last_day = month.replace(day=monthrange(month.year, month.month)[1])
    with workspace.transaction() as tx:
        statements.lock(tx)
        if month in statements.closed_months(tx):
            raise FraudError(
                f"{month:%Y-%m} is closed already, and its statement never changes. "
                f"See it and its adjustments with `fraud statement {month:%Y-%m}`."
            )
        last_night = nights.days(tx).last_night
        if last_night is None or last_night < last_day:
            scored = f"the last night scored is {last_night}" if last_night else "nothing is scored"
            raise FraudError(f"{month:%Y-%m} has not ended on the data's clock: {scored}.")
        if waiting := statements.count_unscored(tx, month, last_day):
            raise FraudError(
                f"{waiting:,} transactions of {month:%Y-%m} await a score. Run `fraud score` first."
            )
        if not statements.close(tx, month, last_day, note and scrub(note)):
            raise FraudError(f"No day of {month:%Y-%m} was scored, so there is nothing to close.")
    return read(workspace, month)[0]


def read(workspace: Workspace, month: date | None = None) -> list[Statement]:
    """The statement of one month, or of each."""
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        found = [each for each in statements.read(tx) if month in (None, each.closing.month)]
    if not found:
        what = f"{month:%Y-%m} is not closed" if month else "No month is closed"
        raise FraudError(f"{what}. Close a month with `fraud close MONTH`.")
    return found


def book_verdicts(workspace: Workspace) -> None:
    """Call it before a step that changes the ledger, while holding no lock."""
    with workspace.transaction() as tx:
        statements.book(tx)
