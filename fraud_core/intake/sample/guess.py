"""Which column is which. Every guess can be read and corrected in `fraud.toml`."""

import re
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.intake.accounting import FRAUD_WORDS, GENUINE_WORDS
from fraud_core.intake.header import INTERNAL, TOTAL, quoted
from fraud_core.intake.sample import vocabulary as names
from fraud_core.intake.sample.columns import FEW_ROWS, MOSTLY, Column, instants, share
from fraud_core.intake.sample.draft import ANY_NAME, Draft, Guess
from fraud_core.intake.sample.guess_features import is_personal, set_features
from fraud_core.intake.sample.guess_money import find_amount, set_money
from fraud_core.intake.sample.guess_stages import find_stages, follow_ids
from fraud_core.intake.sample.guess_time import find_time, set_time_origin
from fraud_core.intake.texts import NO, YES, among
from fraud_core.privacy import scrub

_ALL_DIFFERENT = 0.99
_RARE = 0.1  # a label's share of frauds is below this
_SHARED_HISTORIES = (
    "The file has only pieces of each card, so some cards will share a history. "
    "Export a card token or fingerprint if you can."
)
_MASK = "[*•]|(?i)xxxx"
_ORDER = ("id", "time", "amount", "label", "card", "approved", "event", "original_id")


def guess_settings(cells: pl.DataFrame, chosen: Mapping[str, Sequence[str]]) -> Guess:
    """`chosen` holds the id, time, amount, label or card where the user has named them."""
    cells = _plain_rows(cells)
    if cells.is_empty():
        raise FraudError("The sample has a header and no rows. Give one with a few days of rows.")
    draft = Draft(free={c.name: Column(c) for c in cells if scrub(c.name) == c.name})
    listing = quoted(list(draft.free), most=40)
    if unknown := [name for given in chosen.values() for name in given if name not in draft.free]:
        raise FraudError(f"The sample has no {quoted(unknown)}. It has {listing}.")
    given = {role: [draft.free[name] for name in listed] for role, listed in chosen.items()}
    for role, columns in given.items():
        draft.assign(role, columns)

    def settle(role: str, find: Callable[[Draft], list[Column]]) -> list[Column]:
        found = given.get(role) or find(draft)
        if not found and role in ("time", "amount"):
            raise FraudError(
                f"No column looks like the {role}. Name it with --{role}, from {listing}."
            )
        draft.assign(role, found)
        return found

    settle("label", _find_label)
    time = settle("time", find_time)
    set_time_origin(draft, time)
    set_money(draft, *settle("amount", find_amount))
    stages = find_stages(draft)
    id = settle("id", lambda draft: _named_id(draft, stages))
    card = settle("card", _find_card)
    if len(id := id or settle("id", _unnamed_id)) == 1:
        follow_ids(draft, id[0], stages)
    if len(card) > 1 and "card" not in given:
        # The pieces of a card, such as its brand, are features too.
        draft.free |= {piece.name: piece for piece in card}
    is_in_pieces = _SHARED_HISTORIES in draft.notes or len(given.get("card", [])) > 1
    draft.has_real_cards = bool(card) and not is_in_pieces and not card[0].looks_like(_MASK)
    _keep_live_rows(draft)
    draft.columns = {
        role: draft.columns[role] for role in _ORDER if role in draft.columns
    } | draft.columns
    set_features(draft, instants([column.cells for column in time]))
    return draft


def _plain_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """The file's own columns, without the repeated headers and the total that mislead a guess."""
    cells = cells.select(name for name in cells.columns if not name.startswith(INTERNAL))
    texts = [c.str.strip_chars() for c in cells if c.dtype == pl.String]
    if not texts or cells.is_empty():
        return cells
    is_header = pl.select(pl.mean_horizontal(text == text.name for text in texts) > 0.5).to_series()
    cells = cells.filter(~is_header.fill_null(False))
    last = [str(cell) for row in cells.tail(1).rows() for cell in row if cell not in (None, "")]
    return cells.head(-1) if last and re.match(TOTAL, last[0]) else cells


def _find_label(draft: Draft) -> list[Column]:
    def is_flag(column: Column) -> bool:
        return column.probe.is_empty() or column.holds((*YES, *NO, *FRAUD_WORDS, *GENUINE_WORDS))

    def saying(pattern: str, column: Column) -> list[str]:
        return [value for value in column.commonest() if re.fullmatch(pattern, value.casefold())]

    def says_so(column: Column) -> bool:
        if column.distinct != 2 or column.mentions(names.NOT_THE_LABEL):
            return False
        return bool(saying(names.FRAUD, column) and saying(names.GENUINE, column))

    found = draft.first(names.LABEL, is_flag) or draft.first([ANY_NAME], says_so)
    if found and says_so(found[0]):
        draft.file["fraud_values"] = saying(names.FRAUD, found[0])
    if not found:
        flags = (c for c in draft.free.values() if c.distinct == 2 and c.holds((*YES, *NO)))
        if rare := [c.name for c in flags if share(among(c.values, YES)) < _RARE]:
            draft.notes.append(f"If one of {quoted(rare)} says what was fraud, give it as --label.")
    return found


def _named_id(draft: Draft, stages: list[Column]) -> list[Column]:
    def uniqueness(column: Column) -> float:
        """A payment may have a row for each of its stages, and a refund under the same id."""
        rows = pl.DataFrame({str(at): c.text for at, c in enumerate([column, *stages])})
        return rows.n_unique() / len(rows) if column.filled > MOSTLY else 0

    return draft.first(names.ID[:3], lambda c: uniqueness(c) > MOSTLY) or draft.first(
        names.ID, lambda c: uniqueness(c) > _ALL_DIFFERENT
    )


def _unnamed_id(draft: Draft) -> list[Column]:
    def fits(column: Column) -> bool:
        if len(column.cells) < FEW_ROWS or column.uniqueness < 1:
            return False
        if column.is_called(names.ENTITY) or column.mentions(f"{names.AFTERWARDS}|session|token"):
            return False
        if column.is_numeric:
            # A row number is short and starts again in each file; a person's number does not rise.
            is_code = column.looks_like("^[0-9]{6,}$") and column.numbers.is_sorted()
        else:
            is_code = column.looks_like(r"^[\w#/-]*[0-9][\w#/-]*$")
        return is_code and not column.is_time and not is_personal(column)

    found = draft.first([ANY_NAME], fits)
    for column in found:
        draft.notes.append(
            f"{column.name} differs in every row, and is taken as the id. Label files must name "
            "transactions by it, and no later file may use a value again for another payment."
        )
    return found


def _find_card(draft: Draft) -> list[Column]:
    def fits(column: Column) -> bool:
        is_other = column.looks_like(rf"\p{{Sc}}|[.,][0-9]{{2}}$|{names.PERSONAL_VALUE}")
        # A column called Card may hold the brand.
        is_brand = column.looks_like(f"(?i)^(?:{names.BRAND})$")
        return column.filled > 0.5 and not is_other and not is_brand

    card = draft.first(names.CARD, fits) or draft.first(
        [ANY_NAME], lambda c: c.has_card_numbers or (c.has_masked_cards and not c.mentions("phone"))
    )
    holder = draft.first(names.HOLDER, lambda c: fits(c) and not c.looks_like(names.FULL_NAME))
    if card and holder and card[0].distinct < holder[0].distinct / 2:
        return holder + card
    if card and card[0].looks_like(_MASK):
        draft.notes.append(_SHARED_HISTORIES)
    if card or holder:
        return card or holder
    pieces = [c for c in draft.free.values() if c.is_called(names.CARD_PIECE) and c.filled > 0.5]
    if not any(piece.is_called(names.CARD_DIGITS) and piece.is_numeric for piece in pieces):
        return []
    draft.notes.append(_SHARED_HISTORIES)
    return pieces


def _keep_live_rows(draft: Draft) -> None:
    for pattern, live in (("mode|environment", "live"), ("live ?mode", "true")):
        for column in draft.first([pattern]):
            if kept := column.values.filter(among(column.values, [live])).head(1).to_list():
                draft.add("keep", column.name, kept)
                draft.use(column)
