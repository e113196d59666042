"""Guessing the status, the type of each row, and the id that a row points to."""

import re
from collections import defaultdict

from fraud_core.intake import statuses
from fraud_core.intake.header import quoted
from fraud_core.intake.reading import codes_in
from fraud_core.intake.sample import vocabulary as names
from fraud_core.intake.sample.columns import MOSTLY, Column, share, words_of
from fraud_core.intake.sample.draft import ANY_NAME, Draft, sql_name
from fraud_core.intake.texts import NO, YES, among
from fraud_core.settings.data import header_key

IS_PAYMENT = "is_payment"
_ZEROS = ("0", "00", "000")
_MOST_STATUSES = 60
# Even under attack, this share of responses are approvals.
_FEWEST_APPROVALS = 0.3


def find_stages(draft: Draft) -> list[Column]:
    """Assigns the type and the status, and returns those that the sample has."""
    kind = draft.first([names.TYPE], _is_type)
    draft.use(*kind)
    status = _flag_or_code(draft) or _status_in_words(draft)
    if kind:
        _set_events(draft, kind[0])
        # With no status beside it, the type may hold the declines.
        if not status and (declines := _by_meaning(kind[0]).get("declined")):
            draft.file["declined_values"] = declines
            status = kind
    draft.assign("approved", status)
    return [*kind, *status]


def follow_ids(draft: Draft, id: Column, stages: list[Column]) -> None:
    def points_to_ids(column: Column) -> bool:
        # Short numbers would match by chance.
        is_long = column.looks_like(r"\D|.{6}")
        to_others = column.text.is_in(id.values.implode()) & (column.text != id.text)
        return is_long and to_others.sum() > len(column.values) / 2

    found = draft.first([names.ORIGINAL_ID], lambda c: c.filled < 1) or draft.first(
        [ANY_NAME], lambda column: 0 < column.filled < MOSTLY and points_to_ids(column)
    )
    draft.assign("original_id", found)
    if stages and "event" not in draft.columns:
        # "Refunded" is a row of its own where its id has another, and otherwise a later status.
        refunds = among(stages[0].text, _by_meaning(stages[0])["refund"])
        if share(id.text.is_duplicated().filter(refunds)) > 0.5:
            draft.file.pop("approved_values", None)
            _set_events(draft, stages[0])


def _meaning(value: str) -> str | None:
    words = words_of(value)
    found = (meaning for meaning, part in names.MEANINGS.items() if re.search(part, words))
    return next(found, "purchase" if header_key(value) in statuses.EVENTS["purchase"] else None)


def _by_meaning(column: Column) -> dict[str | None, list[str]]:
    values = defaultdict(list)
    if column.distinct <= _MOST_STATUSES:
        for value in codes_in(column.values, _MOST_STATUSES):
            values[_meaning(value)].append(value)
    return values


def _is_understood(column: Column) -> bool:
    known = [v for meaning, values in _by_meaning(column).items() if meaning for v in values]
    return column.filled > MOSTLY and column.holds(known)


def _is_type(column: Column) -> bool:
    stages = {*statuses.EVENTS["purchase"], *statuses.EVENTS["capture"]}
    return _is_understood(column) and any(header_key(v) in stages for v in column.commonest())


def _set_events(draft: Draft, kind: Column) -> None:
    draft.assign("event", [kind])
    values = _by_meaning(kind)
    values["purchase"] += values["approved"] + values[None]
    if "SentForSettle" in values["capture"]:
        # Adyen has a second row for each capture and refund, once the money has moved.
        values["other"] += ["Settled", "Refunded"]
    for event, usual in statuses.EVENTS.items():
        if unusual := [value for value in values[event] if header_key(value) not in usual]:
            draft.add("events", event, unusual)
    if values[None]:
        draft.notes.append(
            f"Rows whose {kind.name} is {quoted(values[None])} are taken as purchases. "
            "If they are not, correct file.events."
        )
    if values["other"]:
        # Not a list of what to keep, which would skip a type that the sample happens to lack.
        skipped = ", ".join(f"'{value}'" for value in values["other"])
        draft.add("define", IS_PAYMENT, f"coalesce({sql_name(kind)}, '') NOT IN ({skipped})")
        draft.add("keep", IS_PAYMENT, ["true"])


def _flag_or_code(draft: Draft) -> list[Column]:
    def is_flag(column: Column) -> bool:
        return column.filled > MOSTLY and column.holds((*YES, *NO))

    def is_code(column: Column) -> bool:
        zeros = share(among(column.text, _ZEROS))
        # In a column of 0 and 1 alone, the commoner is the approval.
        enough = 0.5 if is_flag(column) else _FEWEST_APPROVALS
        return column.looks_like("^[0-9A-Z]{1,3}$") and zeros > enough

    if found := draft.first([names.APPROVED_FLAG], is_flag):
        return found
    if found := draft.first([names.DECLINED_FLAG], is_flag):
        draft.file["approved_values"] = ["0", "false", "no", "n"]
        draft.file["declined_values"] = ["1", "true", "yes", "y"]
    elif found := draft.first([names.STATUS], is_code):
        is_iso = found[0].mentions("response|resp")
        draft.file["approved_values"] = list(statuses.APPROVING_CODES if is_iso else _ZEROS)
    return found or draft.first([names.STATUS], is_flag)


def _status_in_words(draft: Draft) -> list[Column]:
    def is_own(column: Column) -> bool:
        in_words = column.looks_like(r"^\D{3,}$")
        return in_words and not column.mentions(names.NOT_THE_STATUS) and _is_understood(column)

    def says_both(column: Column) -> bool:
        return is_own(column) and 0 < len(_by_meaning(column)["declined"]) < column.distinct

    found = (
        draft.first([names.STATUS, names.APPROVED_FLAG], _is_understood)
        or draft.first([names.ANY_STATUS], is_own)
        or draft.first([ANY_NAME], says_both)
    )
    for column in found:
        values = _by_meaning(column)
        declined, unknown, voided = (values.pop(key, []) for key in ("declined", None, "reversal"))
        if approved := [value for listed in values.values() for value in listed]:
            draft.file["approved_values"] = approved
        draft.file["declined_values"] = declined or ["Declined"]
        if unusual := [value for value in voided if header_key(value) not in statuses.REVERSED]:
            draft.add("events", "reversal", unusual)
        if unknown:
            draft.notes.append(
                f"Add {quoted(unknown)} to file.approved_values or file.declined_values. "
                "Until then their rows are rejected."
            )
    return found
