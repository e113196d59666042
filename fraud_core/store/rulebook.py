"""Rules and lists, and the trail of changes to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import polars as pl
from pydantic import JsonValue

from fraud_core.decisions.rules import Action, Inputs
from fraud_core.store import bulk
from fraud_core.store.database import Transaction
from fraud_core.store.registry import system_user
from fraud_core.timeline.rule_changes import Change


@dataclass(frozen=True)
class StoredRule:
    rule_id: int
    name: str
    action: Action
    expression: str
    until: date | None
    status: Literal["live", "expired", "removed"]
    note: str | None
    added_by: str
    added_at: datetime
    feature_spec: JsonValue
    removed_in: int | None


@dataclass(frozen=True)
class StoredList:
    name: str
    entries: int
    rules: list[str]
    changed_by: str
    changed_at: datetime


@dataclass(frozen=True)
class Entry:
    value: str
    until: date | None
    note: str | None
    added_by: str
    added_at: datetime


@dataclass(frozen=True)
class TrailEntry:
    changed_at: datetime
    changed_by: str
    change: str
    name: str
    action: Action | None
    expression: str | None
    entries: int | None
    note: str | None


def rules(tx: Transaction) -> list[StoredRule]:
    """Oldest first, with those that have expired or were removed."""
    return tx.all(StoredRule, "rulebook.rules")


def changes(tx: Transaction) -> list[Change]:
    return tx.all(Change, "rulebook.changes")


def trail(tx: Transaction, limit: int | None = None) -> list[TrailEntry]:
    """Newest first."""
    return tx.all(TrailEntry, "rulebook.trail", limit=limit)


def nights_need_no_model(tx: Transaction, has_label_column: bool) -> bool:
    """Before the first model: whether a rule is live, or there are no labels to train one on."""
    return tx.one(bool, "rulebook.nights_need_no_model", has_label_column=has_label_column)


def lists(tx: Transaction) -> list[StoredList]:
    return tx.all(StoredList, "rulebook.lists")


def entries(tx: Transaction, name: str, limit: int | None = None) -> list[Entry]:
    return tx.all(Entry, "rulebook.entries", name=name, limit=limit)


def values_now(tx: Transaction, name: str) -> pl.Series:
    return bulk.copy_out(tx, "rulebook.values_now", {"value": pl.String}, name=name)["value"]


def values_since(tx: Transaction, name: str, change_id: int) -> pl.DataFrame:
    """Those that have been on the list at any time since that change, with their spans."""
    schema = {"value": pl.String, "until": pl.Date, "added_in": pl.Int64, "removed_in": pl.Int64}
    return bulk.copy_out(tx, "rulebook.values_ever", schema, name=name, after_change=change_id)


def add_rule(
    tx: Transaction,
    name: str,
    action: Action,
    expression: str,
    inputs: Inputs,
    until: date | None,
    note: str | None,
) -> int:
    return tx.one(
        int,
        "rulebook.add_rule",
        name=name,
        action=action,
        expression=expression,
        until=until,
        feature_spec=inputs.spec.model_dump(mode="json"),
        lists=inputs.lists,
        card_lists=inputs.card_lists,
        **_signed(note),
    )


def remove_rule(tx: Transaction, name: str, note: str | None) -> bool:
    return tx.one(bool, "rulebook.remove_rule", name=name, **_signed(note))


def add_to_list(
    tx: Transaction, name: str, values: Sequence[str], until: date | None, note: str | None
) -> int:
    """Returns how many are new, or have a new end."""
    given = {"name": name, "values": list(values), "until": until}
    return tx.one(int, "rulebook.add_to_list", **given, **_signed(note))


def remove_from_list(tx: Transaction, name: str, values: list[str] | None, note: str | None) -> int:
    """With no `values`, the list itself goes."""
    return tx.one(int, "rulebook.remove_from_list", name=name, values=values, **_signed(note))


def rewrite(tx: Transaction, rule_id: int, expression: str) -> None:
    tx.execute("rulebook.rewrite", rule_id=rule_id, expression=expression)


def erase_from_notes(tx: Transaction, token: str, erased: str) -> int:
    return tx.execute("rulebook.erase_from_notes", token=token, erased=erased)


def erase_from_lists(tx: Transaction, card_id: str, is_token: bool) -> int:
    return tx.execute("rulebook.erase_from_lists", card_id=card_id, is_token=is_token)


def _signed(note: str | None) -> dict[str, str | None]:
    return {"note": note, "user": system_user()}
