"""Adding and removing rules. It works under a lead's login as well as the owner's."""

import re
from dataclasses import dataclass
from datetime import date

import polars as pl

from fraud_core.decisions import rule_syntax, rules
from fraud_core.decisions.rule_language import Condition
from fraud_core.decisions.rules import Action, Inputs, Name
from fraud_core.errors import FraudError
from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.loading.secrets import checked_card_key, pin_card_key
from fraud_core.privacy import TOKEN, card_token, holds_card_number, scrub, tokenise_strays
from fraud_core.settings import Settings
from fraud_core.store import facts, nights, registry, rulebook
from fraud_core.store.database import Transaction
from fraud_core.store.rulebook import StoredRule
from fraud_core.workspace import Workspace

ERASED = "[erased card]"
MAX_NOTE = 2_000


@dataclass(frozen=True)
class CheckedRule:
    """An expression that has no mistake, and no card number."""

    expression: str
    condition: Condition
    inputs: Inputs


def add_rule(
    workspace: Workspace,
    name: str,
    action: Action,
    expression: str,
    until: date | None = None,
    note: str | None = None,
) -> StoredRule:
    name = checked_name(name, "A rule's", "_-")
    with workspace.transaction() as tx:
        begin_change(tx, until, note)
        if any(rule.name == name and not rule.removed_in for rule in rulebook.rules(tx)):
            raise FraudError(f"There is a rule {name} already. Remove it, or take another name.")
        key = checked_card_key(workspace, tx)
        new = draft(tx, workspace.settings, key, expression)
        if new.expression != expression.strip():
            hold_to_key(tx, key)
        rulebook.add_rule(tx, name, action, new.expression, new.inputs, until, note)
        return rulebook.rules(tx)[-1]


def remove_rule(workspace: Workspace, name: str, note: str | None = None) -> None:
    name = checked_name(name, "A rule's", "_-")
    with workspace.transaction() as tx:
        begin_change(tx, None, note)
        if not rulebook.remove_rule(tx, name, note):
            others = (rule.name for rule in rulebook.rules(tx) if not rule.removed_in)
            raise FraudError(f"There is no rule {name}.{rule_syntax.did_you_mean(name, others)}")


def usable_names(workspace: Workspace) -> dict[str, Name]:
    with workspace.transaction() as tx:
        return rules.names(_all_inputs(tx, workspace.settings))


def draft(tx: Transaction, settings: Settings, key: bytes, expression: str) -> CheckedRule:
    def as_stored(value: str, is_card: bool) -> str:
        return card_token(value, key) if is_card else tokenise_strays(pl.Series([value]), key)[0]

    spec, lists = _all_inputs(tx, settings), [each.name for each in rulebook.lists(tx)]
    rules.read(expression, spec, lists)  # so that a mistake is shown in the text as it was typed
    stored = rule_syntax.replace_values(expression, as_stored).strip()
    if holds_card_number(pl.Series([stored])).any():
        raise FraudError("A card number in a rule must be a whole value, and not in a comment.")
    condition = rules.read(stored, spec, lists)
    return CheckedRule(stored, condition, rules.inputs_of(condition, spec))


def erase_card(tx: Transaction, card_id: str) -> int:
    """Take a card out of every rule, list and note, past ones too. Returns how many held it."""
    is_token = bool(re.search(TOKEN, card_id))

    def without_it(value: str, is_card: bool) -> str:
        return ERASED if is_card and value == card_id else value

    erased = rulebook.erase_from_lists(tx, card_id, is_token)
    if is_token:
        erased += rulebook.erase_from_notes(tx, card_id, ERASED)
    for rule in rulebook.rules(tx):
        try:
            expression = rule_syntax.replace_values(rule.expression, without_it)
        except FraudError:  # stored by hand, and never run
            expression = rule.expression.replace(card_id, ERASED)
        if is_token:
            expression = expression.replace(card_id, ERASED)
        if expression != rule.expression:
            rulebook.rewrite(tx, rule.rule_id, expression)
            erased += 1
    return erased


def begin_change(tx: Transaction, until: date | None, note: str | None) -> None:
    """What is checked from here on stays true until the change is stored."""
    if note and (len(note) > MAX_NOTE or re.search("[\0\ud800-\udfff]", note)):
        raise FraudError(f"A note is plain text of at most {MAX_NOTE:,} characters.")
    tx.lock("arrivals")
    if until and (last_night := nights.days(tx).last_night) and until < last_night:
        raise FraudError(f"{until} has passed: the last day scored is {last_night}.")


def checked_name(name: str, whose: str, signs: str) -> str:
    name = name.casefold()
    if not re.fullmatch(f"[a-z][a-z0-9{signs}]{{0,62}}", name) or scrub(name) != name:
        raise FraudError(
            f"{whose} name starts with a letter, and has up to 63 of a to z, digits and "
            f"{' and '.join(signs)}, with no long number."
        )
    return name


def hold_to_key(tx: Transaction, key: bytes) -> None:
    """Tokens may be stored before any file is, and later files must get the same ones."""
    if facts.recall(tx, "card_key") is None:
        pin_card_key(tx, key)


def _all_inputs(tx: Transaction, settings: Settings) -> FeatureSpec:
    champion = registry.champion(tx)
    return rules.all_inputs(settings, champion.spec if champion else None)
