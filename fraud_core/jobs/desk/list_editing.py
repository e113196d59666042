"""Putting values on lists and taking them off. It works under a lead's login too."""

from collections.abc import Sequence
from datetime import date

from fraud_core.decisions.rule_syntax import did_you_mean
from fraud_core.decisions.rules import OWN_COLUMNS
from fraud_core.errors import FraudError
from fraud_core.intake.list_file import stored_values
from fraud_core.jobs.desk.rule_editing import begin_change, checked_name, hold_to_key
from fraud_core.jobs.loading.secrets import checked_card_key
from fraud_core.privacy import TOKEN
from fraud_core.store import rulebook
from fraud_core.store.database import Transaction
from fraud_core.store.rulebook import StoredList
from fraud_core.workspace import Workspace


def add_to_list(
    workspace: Workspace,
    name: str,
    lines: Sequence[str],
    until: date | None = None,
    note: str | None = None,
    are_cards: bool | None = None,
) -> int:
    """Makes the list if there is none. Returns how many values are new, or have a new end."""
    with workspace.transaction() as tx:
        return add_stored(tx, name, _as_stored(workspace, tx, lines, are_cards), until, note)


def add_stored(
    tx: Transaction,
    name: str,
    values: Sequence[str],
    until: date | None = None,
    note: str | None = None,
) -> int:
    """For values from the database, such as card ids, in which card numbers are tokens already."""
    begin_change(tx, until, note)
    return rulebook.add_to_list(tx, _checked(name), values, until, note)


def remove_from_list(
    workspace: Workspace,
    name: str,
    lines: Sequence[str],
    note: str | None = None,
    are_cards: bool | None = None,
) -> int:
    with workspace.transaction() as tx:
        values = _as_stored(workspace, tx, lines, are_cards)
        begin_change(tx, None, note)
        return rulebook.remove_from_list(tx, find(tx, name).name, values, note)


def remove_list(workspace: Workspace, name: str, note: str | None = None) -> int:
    with workspace.transaction() as tx:
        begin_change(tx, None, note)
        found = find(tx, name)
        if found.rules:
            users = ", ".join(found.rules)
            raise FraudError(f"Remove the rules that use @{found.name} first: {users}.")
        return rulebook.remove_from_list(tx, found.name, None, note)


def find(tx: Transaction, name: str) -> StoredList:
    name, lists = _checked(name), {each.name: each for each in rulebook.lists(tx)}
    if name not in lists:
        raise FraudError(f"There is no list {name}.{did_you_mean(name, lists)}")
    return lists[name]


def _checked(name: str) -> str:
    return checked_name(name.removeprefix("@"), "A list's", "_")


def _as_stored(
    workspace: Workspace, tx: Transaction, lines: Sequence[str], are_cards: bool | None
) -> list[str]:
    columns, key = workspace.settings.columns, checked_card_key(workspace, tx)
    headers = [*OWN_COLUMNS, *columns.id, *columns.inputs, *columns.context]
    values = stored_values(lines, key, headers, are_cards)
    if values.is_empty():
        raise FraudError("No value was given. Write one on each line.")
    if values.str.contains(TOKEN).any():
        hold_to_key(tx, key)
    return values.to_list()
