"""Transaction ids. A long number may be an id or a card number, and no test tells which."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.header import quoted
from fraud_core.intake.reading import Faults
from fraud_core.intake.texts import joined, read_text
from fraud_core.privacy import holds_card_number, tokenise_strays
from fraud_core.settings import Settings

_CHANCE = 0.1  # that a long id ends in a card's check digit
_MOSTLY = 0.8
_ENOUGH_IDS = 20
_SAMPLE = 1000


def read_ids(
    columns: Sequence[pl.Series], settings: Settings, key: bytes, faults: Faults
) -> pl.Series:
    parts = [read_text(cells, faults) for cells in columns]
    if settings.file.plain_ids and len(parts) == 1:
        ids = parts[0]
        if _beyond_chance(holds_card_number(_sample(ids))):
            raise Refused(
                "Its ids are card numbers, which file.plain_ids would store. In fraud.toml, name "
                f"the column of the transaction's id instead of {quoted([columns[0].name])}, or "
                "set file.plain_ids = false."
            )
    else:
        ids = joined([tokenise_strays(part, key) for part in parts])
    faults.add(ids.is_null(), f"{columns[0].name} is blank")
    return ids


def _beyond_chance(like_cards: pl.Series) -> bool:
    """By five standard deviations, since every night's file is asked."""
    expected = _CHANCE * len(like_cards)
    return like_cards.sum() > max(2, expected + 5 * (expected * (1 - _CHANCE)) ** 0.5)


def hold_card_numbers(ids: pl.Series) -> bool:
    """Whether more of these ids have become tokens than chance explains."""
    return _beyond_chance(_sample(ids).str.contains("tok_", literal=True))


def are_long_numbers(ids: pl.Series) -> bool:
    """Whether these ids, in which card numbers are tokens by now, are long numbers of their own."""
    long = _sample(ids).str.contains("(?:^|[^0-9])[0-9]{12,19}(?:$|[^0-9])")
    return long.sum() > _MOSTLY * len(long)


def refuse_chance_tokens(ids: pl.Series, settings: Settings, formats: dict[str, Any]) -> None:
    """Only the first file asks, since the setting cannot change once ids are stored."""
    undecided = "plain_ids" not in settings.file.model_fields_set and "has_ids" not in formats
    if undecided and len(settings.columns.id) == 1 and len(ids) >= _ENOUGH_IDS:
        tokens = ids.str.contains("tok_", literal=True).sum()
        if tokens and are_long_numbers(ids):
            raise Refused(
                f"Its ids are long numbers, and {tokens:,} of them could be card numbers. In "
                "fraud.toml, set file.plain_ids = true if that column never holds a card number, "
                "or file.plain_ids = false to store those ids as tokens."
            )
    formats["has_ids"] = True


def _sample(ids: pl.Series) -> pl.Series:
    return ids.gather_every(len(ids) // _SAMPLE + 1).drop_nulls().unique()
