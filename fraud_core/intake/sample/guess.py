"""Which column is which. Every guess can be read and corrected in `fraud.toml`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.intake.accounting import FRAUD_WORDS, GENUINE_WORDS
from fraud_core.intake.header import FIRST, LINE, quoted
from fraud_core.intake.sample import vocabulary as names
from fraud_core.intake.sample.columns import MOSTLY, Column, share
from fraud_core.intake.statuses import APPROVED, DECLINED
from fraud_core.intake.texts import NO, YES, among
from fraud_core.intake.times import ZONE_HOURS
from fraud_core.privacy import scrub
from fraud_core.settings.data import (
    BYTES_OF_A_NUMBER,
    BYTES_OF_A_TEXT,
    MAX_NAME_BYTES,
    ROW_BYTES_FOR_COLUMNS,
    stored_name,
)

FEATURE_LISTS = ("entities", "numeric", "categorical")
ARBITRARY_ORIGIN = datetime(2020, 1, 1, tzinfo=UTC)
_MAX_CATEGORIES = 1000
_SHARED_HISTORIES = (
    "The file has only pieces of each card, so some cards will share a history. "
    "Export a card token or fingerprint if you can."
)


@dataclass
class Guess:
    columns: dict[str, Any] = field(default_factory=dict)
    file: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)
    # The reason for each column that is not stored.
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out[name] = reason
        for role in FEATURE_LISTS:
            self.columns[role] = [kept for kept in self.columns.get(role, []) if kept != name]


def guess_settings(cells: pl.DataFrame, chosen: Mapping[str, Sequence[str]]) -> Guess:
    """`chosen` holds the id, time, amount, label or card where the user has named them."""
    if cells.is_empty():
        raise FraudError("The sample has a header and no rows. Give one with a few days of rows.")
    return _Guesser(cells.drop(LINE, FIRST, strict=False), chosen).guess()


class _Guesser:
    def __init__(self, cells: pl.DataFrame, chosen: Mapping[str, Sequence[str]]) -> None:
        self.free = {c.name: Column(c) for c in cells if scrub(c.name) == c.name}
        self.listing = quoted(list(self.free), most=40)
        self.result = Guess()
        if unknown := [
            name for given in chosen.values() for name in given if name not in self.free
        ]:
            raise FraudError(f"The sample has no {quoted(unknown)}. It has {self.listing}.")
        self.chosen = {role: [self.free[n] for n in given] for role, given in chosen.items()}
        for name in {name for given in chosen.values() for name in given}:
            del self.free[name]

    def guess(self) -> Guess:
        finders = {
            "label": self._label,
            "time": self._time,
            "amount": self._amount,
            "approved": self._approved,
            "id": self._id,
            "card": self._card,
        }
        found = {}
        for role, find in finders.items():
            found[role] = self.chosen.get(role) or find()
            # The pieces of a card, such as its brand, are features too.
            if role != "card" or len(found[role]) == 1:
                for column in found[role]:
                    self.free.pop(column.name, None)
        for role in ("time", "amount"):
            if not found[role]:
                raise FraudError(
                    f"No column looks like the {role}. Name it with --{role}, from {self.listing}."
                )
        for role in ("id", "time", "amount", "label", "card", "approved"):
            if named := [column.name for column in found[role]]:
                self.result.columns[role] = named if len(named) > 1 else named[0]
        self._time_origin(found["time"])
        self._money(found["amount"][0])
        self._live_rows()
        self._features()
        return self.result

    def _first(
        self, patterns: Sequence[str], fits: Callable[[Column], bool] = lambda column: True
    ) -> list[Column]:
        """The best-named free column that fits, as a list of one or none."""
        for pattern in patterns:
            for column in self.free.values():
                if column.is_called(pattern) and fits(column):
                    return [column]
        return []

    def _label(self) -> list[Column]:
        flags = (*YES, *NO, *FRAUD_WORDS, *GENUINE_WORDS)
        return self._first(
            names.LABEL, lambda c: c.probe.is_empty() or share(among(c.probe, flags)) > MOSTLY
        )

    def _time(self) -> list[Column]:
        def fits(column: Column) -> bool:
            excluded = column.mentions(f"{names.NOT_THE_TIME}|{names.AFTERWARDS}")
            # Any long number could be epoch time, so a number needs a name that says so.
            unnamed = column.is_numeric and not any(map(column.is_called, names.TIME[:-1]))
            return not excluded and not unnamed and column.filled > MOSTLY and column.is_time

        found = self._first(names.TIME, fits)
        pieces = [column for name in ("year", "month", "day") for column in self._first([name])]
        if not found and len(pieces) < 3:
            return self._first([names.COUNTED_TIME], lambda column: column.is_numeric)
        found = found or pieces
        midnight = found[0].probe.str.contains(" 00:00:00").all()
        epoch = found[0].is_numeric and found[0].looks_like("^[0-9.]{10,}$")
        if midnight or not (found[0].looks_like(":") or epoch):
            clock = self._first(names.TIME, lambda column: column.is_clock)
            found += clock or self._first(names.TIME[:2], lambda c: c.looks_like("^[0-9]{6}$"))
        for zone in self._first(["time ?zone|tz"]):
            if among(zone.values, list(ZONE_HOURS)).all() and zone.filled > MOSTLY:
                return [*found, zone]
            self.result.notes.append(
                f"Set timezone to the zone that {zone.name} names, such as America/New_York."
            )
        return found

    def _time_origin(self, time: list[Column]) -> None:
        if time[0].mentions("utc|gmt"):
            self.result.file["timezone"] = "UTC"
        if len(time) == 1 and time[0].is_numeric and not time[0].is_time:
            unit = "hours" if time[0].is_called("step") else "seconds"
            self.result.file |= {"time_origin": ARBITRARY_ORIGIN, "time_unit": unit}
            self.result.notes.append(
                f"{time[0].name} is a plain number, taken as {unit} from an arbitrary day. "
                "Set file.time_origin if you know the real one."
            )

    def _amount(self) -> list[Column]:
        def fits(column: Column) -> bool:
            excluded = column.mentions(f"{names.NOT_THE_AMOUNT}|{names.AFTERWARDS}")
            return not excluded and column.filled > MOSTLY and column.is_numeric

        # A processor's own conversion spares the user a table of rates.
        mixed = self._first([names.CURRENCY], lambda column: column.distinct > 1)
        converted = mixed and self._first(["converted amount"], lambda c: c.filled > 0.99)
        return converted or self._first(names.AMOUNT, fits)

    def _money(self, amount: Column) -> None:
        numbers, notes = amount.numbers.drop_nulls(), self.result.notes
        if amount.mentions("cents|minor|pence"):
            self.result.file["amount_scale"] = 0.01
        elif len(numbers) > 10 and (numbers == numbers.floor()).all():
            notes.append("Every amount is whole. If they are cents, set file.amount_scale = 0.01.")
        if share(numbers < 0) > 0.5:
            notes.append("Most amounts are negative. For purchases, set file.amount_scale = -1.")
        name = "converted currency" if amount.mentions("converted") else names.CURRENCY
        for currency in self._first([name], lambda c: c.filled > MOSTLY and c.looks_like("^.{3}$")):
            codes = list(dict.fromkeys(code.upper() for code in currency.commonest()))
            self.result.columns["currency"] = self.free.pop(currency.name).name
            self.result.file["rates"] = {codes[0]: 1.0}
            if len(codes) > 1:
                notes.append(
                    f"Add {quoted(codes[1:])} to file.rates, with the worth of each in "
                    f"{codes[0]}. Until then their rows are rejected."
                )

    def _approved(self) -> list[Column]:
        approving, declining = (*APPROVED, *names.ONCE_APPROVED), (*DECLINED, *names.NEVER_APPROVED)
        for column in self._first(
            names.APPROVAL[-1:], lambda c: among(c.values, ["authorised"]).any()
        ):
            # A report of this kind has a row for each stage of a payment.
            self.result.file["keep"] = {column.name: ["Authorised", "Refused"]}
            return [column]
        found = self._first(
            names.APPROVAL[:-1],
            lambda c: (
                c.filled > MOSTLY and share(among(c.probe, (*approving, *declining))) > MOSTLY
            ),
        )
        for column in found:
            values = pl.Series(column.commonest())
            if column.is_called(names.APPROVAL[1]):
                self.result.file["approved_values"] = ["0", "false", "no", "n"]
            elif column.mentions("code|response") and among(values, ["0", "00", "000"]).any():
                self.result.file["approved_values"] = ["0", "00", "000"]
            elif not among(values, (*APPROVED, *DECLINED)).all():
                seen = values.filter(among(values, approving)).to_list()
                later = [] if column.is_numeric else ["Refunded", "Partially refunded", "Disputed"]
                self.result.file["approved_values"] = list(dict.fromkeys([*seen, *later]))
        return found

    def _id(self) -> list[Column]:
        repeats_are_normal = "keep" in self.result.file
        return self._first(
            names.ID[:3], lambda c: c.uniqueness > (0.1 if repeats_are_normal else MOSTLY)
        ) or self._first(names.ID, lambda c: c.uniqueness > 0.99)

    def _card(self) -> list[Column]:
        def fits(column: Column) -> bool:
            return column.filled > 0.5 and not column.looks_like(r"@|\p{Sc}|[.,][0-9]{2}$")

        card = self._first(names.CARD, fits) or self._first([".*"], lambda c: c.has_card_numbers)
        holder = self._first(names.HOLDER, lambda c: fits(c) and not c.looks_like(r"^\D+ \D+$"))
        if card and holder and card[0].distinct < holder[0].distinct / 2:
            return holder + card
        if card and card[0].looks_like("[*]|(?i)xxxx"):
            self.result.notes.append(_SHARED_HISTORIES)
        if card or holder:
            return card or holder
        pieces = [c for c in self.free.values() if c.is_called(names.CARD_PIECE) and c.filled > 0.5]
        if not any(piece.distinct > 10 or piece.uniqueness > 0.2 for piece in pieces):
            return []
        self.result.notes.append(_SHARED_HISTORIES)
        return pieces

    def _live_rows(self) -> None:
        for pattern, live in (("mode|environment", "live"), ("live ?mode", "true")):
            for column in self._first([pattern]):
                if kept := column.values.filter(among(column.values, [live])).head(1).to_list():
                    self.result.file.setdefault("keep", {})[self.free.pop(column.name).name] = kept

    def _features(self) -> None:
        lists: dict[str, list[str]] = {role: [] for role in FEATURE_LISTS}
        room, taken = ROW_BYTES_FOR_COLUMNS, set()
        for column in self.free.values():
            role, stored = _role(column), stored_name(column.name)
            size = BYTES_OF_A_NUMBER if role == "numeric" else BYTES_OF_A_TEXT
            if role not in lists:
                self.result.left_out[column.name] = role
            elif stored in taken or len(stored.encode()) > MAX_NAME_BYTES or size > room:
                self.result.left_out[column.name] = "no room, or no usable name, in the table"
            else:
                lists[role].append(column.name)
                taken.add(stored)
                room -= size
        self.result.columns |= lists


def _role(column: Column) -> str:
    """The list that the column belongs in, or the reason to leave it out."""
    if _is_personal(column):
        return "personal"
    if column.mentions(names.AFTERWARDS) and not column.mentions(
        "(cvc|cvv|avs|zip|3 ?ds).* status"
    ):
        return "may be filled in afterwards, and give the answer away"
    if column.probe.is_empty() or (
        column.distinct == 1 and column.filled == 1 and len(column.cells) > 20
    ):
        return "empty or always the same"
    if column.mentions(names.FREE_TEXT):
        return "free text"
    one_of_a_kind = len(column.values) > 20 and column.distinct > 0.95 * len(column.values)
    if column.is_called(names.ENTITY) and not (one_of_a_kind and column.mentions("ref|reference")):
        return "entities"
    is_code = column.mentions(names.CODE) and not column.is_called(r"id \d+")
    whole = column.probe.str.contains(r"^-?[0-9]+$").all()
    counts_up = whole and column.distinct > 20 and column.numbers.is_sorted()
    is_time = (
        not column.is_numeric or column.mentions("time|date|timestamp|ts")
    ) and column.is_time
    if is_time or column.is_clock or counts_up or column.is_called("unnamed.*|index|time ?zone"):
        return "another time, or a row number"
    padded = column.probe.str.contains("^0[0-9]").any()
    if (
        column.is_numeric
        and column.numbers.null_count() <= len(column.numbers) / 100
        and not (whole and is_code)
        and not padded
    ):
        return "numeric"
    if column.distinct > max(20, len(column.values) / 2) or (is_code and column.uniqueness > 0.9):
        return "nearly every value is different"
    return "categorical" if column.distinct <= _MAX_CATEGORIES else "entities"


def _is_personal(column: Column) -> bool:
    if column.looks_like(r"@.+\.|^[0-9]{1,3}(\.[0-9]{1,3}){3}$") or column.has_card_numbers:
        return True
    if column.is_called(names.HOLDER[0]) and column.looks_like(r"^\D+ \D+$"):
        return True
    named = column.mentions(names.PERSONAL) or column.is_called(names.PERSONAL_ALONE)
    return named and not column.mentions(names.NOT_PERSONAL) and not column.is_called(names.ENTITY)
