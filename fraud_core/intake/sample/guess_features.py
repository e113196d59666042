"""Guessing what each remaining column is to a model, or why it is left out."""

import polars as pl

from fraud_core.intake.sample import vocabulary as names
from fraud_core.intake.sample.columns import FEW_ROWS, Column
from fraud_core.intake.sample.draft import FEATURE_LISTS, Draft
from fraud_core.intake.sample.guess_time import is_earlier_time
from fraud_core.settings.data import (
    BYTES_OF_A_NUMBER,
    BYTES_OF_A_TEXT,
    MAX_NAME_BYTES,
    ROW_BYTES_FOR_COLUMNS,
    age_name,
    stored_name,
)

_MAX_CATEGORIES = 1000
_NEARLY_ALL = 0.9
_MOST_STRAY_TEXT = 0.01  # in a column of numbers


def set_features(draft: Draft, paid_at: pl.Series) -> None:
    lists: dict[str, list[str]] = {role: [] for role in (*FEATURE_LISTS, "times")}
    room, taken = ROW_BYTES_FOR_COLUMNS, {"event", "original_id"} & set(draft.columns)
    if "approved" in draft.columns:
        taken.add("event")
    for column in draft.free.values():
        role = _role(column, paid_at)
        stored = (age_name if role == "times" else stored_name)(column.name)
        size = BYTES_OF_A_NUMBER if role in ("numeric", "times") else BYTES_OF_A_TEXT
        if role not in lists:
            draft.left_out[column.name] = role
        elif stored in taken or len(stored.encode()) > MAX_NAME_BYTES or size > room:
            draft.left_out[column.name] = "no room, or no usable name, in the table"
        else:
            lists[role].append(column.name)
            taken.add(stored)
            room -= size
    draft.columns |= {role: found for role, found in lists.items() if found or role != "times"}


def _role(column: Column, paid_at: pl.Series) -> str:
    """The list that the column belongs in, or the reason to leave it out."""
    if is_personal(column):
        return "personal"
    if column.mentions(names.AFTERWARDS) and not column.mentions(names.CHECK_STATUS):
        return "may be filled in afterwards, and give the answer away"
    is_constant = column.distinct == 1 and column.filled == 1 and len(column.cells) > FEW_ROWS
    if column.probe.is_empty() or is_constant:
        return "empty or always the same"
    if column.mentions(names.FREE_TEXT):
        return "free text"
    one_of_a_kind = len(column.values) > FEW_ROWS and column.distinct > _NEARLY_ALL * len(
        column.values
    )
    if column.is_called(names.ENTITY) and not (one_of_a_kind and column.mentions("ref|reference")):
        return "entities"
    if (not column.is_numeric or column.mentions("time|date|timestamp|ts|at")) and column.is_time:
        return "times" if is_earlier_time(column, paid_at) else "another time, or a row number"
    whole = column.probe.str.contains(r"^-?[0-9]+$").all()
    counts_up = whole and column.distinct > FEW_ROWS and column.numbers.is_sorted()
    if column.is_clock or counts_up or column.is_called(f"unnamed.*|index|{names.ZONE}"):
        return "another time, or a row number"
    if column.looks_like("^[0-9]{8,}$") and not column.mentions(
        f"{names.MAY_BE_LONG}|{names.NOT_PERSONAL}"
    ):
        return "a long number, which may be personal"
    is_code = column.mentions(names.CODE) and not column.is_called(r"id \d+")
    # 007 and R12 can be read as numbers, the latter as rand, but they are how codes are written.
    spelled_as_code = column.probe.str.contains("^0[0-9]").any() or column.looks_like(
        "^[A-Za-z]+[0-9]+$"
    )
    all_numbers = column.numbers.null_count() <= len(column.numbers) * _MOST_STRAY_TEXT
    if column.is_numeric and all_numbers and not (whole and is_code) and not spelled_as_code:
        return "numeric"
    is_various = column.distinct > max(FEW_ROWS, len(column.values) / 2)
    if is_various or (is_code and column.uniqueness > _NEARLY_ALL):
        return "nearly every value is different"
    return "categorical" if column.distinct <= _MAX_CATEGORIES else "entities"


def is_personal(column: Column) -> bool:
    if column.looks_like(names.PERSONAL_VALUE) and not column.mentions("merchant|terminal|store"):
        return True
    if column.has_card_numbers or column.has_masked_cards:
        return True
    if column.is_called(names.HOLDER[0]) and column.looks_like(names.FULL_NAME):
        return True
    named = column.mentions(names.PERSONAL) or column.is_called(names.PERSONAL_ALONE)
    return named and not column.mentions(names.NOT_PERSONAL) and not column.is_called(names.ENTITY)
