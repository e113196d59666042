"""Transaction ids. A long number may be an id or a card number, and no test tells which."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.card_guard import MOSTLY, CardGuard, beyond_chance, sample
from fraud_core.intake.header import quoted
from fraud_core.intake.reading import Faults
from fraud_core.intake.texts import joined, read_text
from fraud_core.privacy import holds_card_number, tokenise_strays
from fraud_core.settings import Settings

_ENOUGH_IDS = 20


@dataclass(frozen=True)
class Ids:
    written: pl.Series
    safe: pl.Series

    def changed(self) -> pl.DataFrame:
        """For `Reading.written_ids`."""
        both = pl.DataFrame({"transaction_id": self.safe, "written": self.written})
        return both.filter(pl.col("transaction_id") != pl.col("written"))


def read_ids(columns: Sequence[pl.Series], settings: Settings, key: bytes, faults: Faults) -> Ids:
    """As far as an id can be judged by itself, which is all that a label file allows."""
    ids = _by_themselves([read_text(cells, faults) for cells in columns], settings, key)
    faults.add(ids.written.is_null(), f"{columns[0].name} is blank")
    return ids


def _by_themselves(parts: Sequence[pl.Series], settings: Settings, key: bytes) -> Ids:
    written = joined(parts).alias("transaction_id")
    if settings.file.plain_ids and len(parts) == 1:
        return Ids(written, written)
    return Ids(written, joined([tokenise_strays(part, key) for part in parts]))


def read_transaction_ids(
    columns: Sequence[pl.Series], settings: Settings, guard: CardGuard, faults: Faults
) -> Ids:
    ids = read_ids(columns, settings, guard.key, faults)
    is_first_file = "has_ids" not in guard.formats
    if settings.file.plain_ids:
        _refuse_plain_cards(ids.safe, guard, columns[0].name)
    elif is_first_file and len(columns) == 1 and "plain_ids" not in settings.file.model_fields_set:
        _refuse_chance_tokens(ids.safe)
    guard.formats["has_ids"] = True
    return Ids(
        ids.written, guard.ids(ids.written, ids.safe, settings.file.plain_ids, is_first_file)
    )


def read_original_ids(
    columns: Sequence[pl.Series], settings: Settings, guard: CardGuard, faults: Faults
) -> Ids:
    """Spelled as the ids that they point to are. Most rows point to none."""
    ids = _by_themselves([read_text(cells, faults) for cells in columns], settings, guard.key)
    return Ids(ids.written, guard.ids(ids.written, ids.safe, settings.file.plain_ids, False))


def hold_card_numbers(ids: pl.Series) -> bool:
    """Whether more of these ids have become tokens than chance explains."""
    some = sample(ids)
    return beyond_chance(int(some.str.contains("tok_", literal=True).sum()), len(some))


def are_long_numbers(ids: pl.Series) -> bool:
    """Whether these ids, in which card numbers are tokens by now, are long numbers of their own."""
    long = sample(ids).str.contains("(?:^|[^0-9])[0-9]{12,19}(?:$|[^0-9])")
    return long.sum() > MOSTLY * len(long)


def _refuse_plain_cards(ids: pl.Series, guard: CardGuard, column: str) -> None:
    def are_cards(some: pl.Series) -> bool:
        return beyond_chance(int(holds_card_number(some).sum()), len(some))

    # An id that holds its own row's card is sealed, so it is no reason to refuse.
    if are_cards(sample(ids)) and are_cards(
        sample(ids.filter(~guard.holds_own_card(ids, ids.is_not_null())))
    ):
        raise Refused(
            "Its ids are card numbers, which file.plain_ids would store. In fraud.toml, name "
            f"the column of the transaction's id instead of {quoted([column])}, or "
            "set file.plain_ids = false."
        )


def _refuse_chance_tokens(ids: pl.Series) -> None:
    """Only the first file asks, since the setting cannot change once ids are stored."""
    tokens = ids.str.contains("tok_", literal=True).sum()
    if tokens and len(ids) >= _ENOUGH_IDS and are_long_numbers(ids):
        raise Refused(
            f"Its ids are long numbers, and {tokens:,} of them could be card numbers. In "
            "fraud.toml, set file.plain_ids = true if that column never holds a card number, "
            "or file.plain_ids = false to store those ids as tokens."
        )
