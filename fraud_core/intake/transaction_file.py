"""A transaction file as typed rows, with no card number left in them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fraud_core.intake.accounting import FRAUD_WORDS, GENUINE_WORDS, account, wanted_rows
from fraud_core.intake.card_guard import CardGuard
from fraud_core.intake.content_ids import content_ids
from fraud_core.intake.conventions import day_order, decimal_mark
from fraud_core.intake.currencies import MAX_AMOUNT, read_money
from fraud_core.intake.header import LINE, TableRequest
from fraud_core.intake.ids import read_original_ids, read_transaction_ids
from fraud_core.intake.numbers import is_missing, read_columns, without_missing
from fraud_core.intake.reading import NO_WRITTEN_IDS, Faults, Reading
from fraud_core.intake.statuses import read_stages
from fraud_core.intake.tables import read_table
from fraud_core.intake.texts import NO, YES, among, as_text, joined, read_flags, read_text
from fraud_core.intake.times import TimeReader
from fraud_core.privacy import holds_card_number
from fraud_core.settings import Settings
from fraud_core.settings.data import File, age_name, stored_name

# Models work in 32-bit floats, which end here.
MAX_NUMBER = 3e38
SECONDS_A_DAY = 86_400


def read_transactions(
    path: Path, settings: Settings, card_key: bytes, formats: dict[str, Any], scratch: Path
) -> Reading:
    columns, file, formats = settings.columns, settings.file, dict(formats)
    table = read_table(path, _request(settings), scratch)
    marks = decimal_mark(file.decimal, formats)
    cells, faults = wanted_rows(table, file, (columns.time[0], *columns.id), marks)
    numbers = read_columns(cells, (columns.amount, *columns.numeric), marks)
    times = TimeReader(
        file.timezone or settings.timezone,
        day_order("file", file.day_first, formats),
        file.time_origin,
        file.time_unit,
    )

    instants = times.read([cells[name] for name in columns.time])
    faults.add(instants.is_null(), f"{' and '.join(columns.time)} is blank or not a valid time")
    days = instants.dt.convert_time_zone(settings.timezone).dt.date()
    amount, *original = read_money(cells, numbers[columns.amount], days, settings, faults)
    guard = CardGuard(card_key, formats, [read_text(c, faults) for c in _key(cells, columns.card)])
    stages = read_stages(cells, settings, formats, faults)
    is_fraud = _read_label(cells.get_column(columns.label or "", default=None), file, faults)
    rows = cells.select(pl.col(LINE).alias("line")).with_columns(
        transaction_id=pl.lit(None, pl.String),
        occurred_at=instants,
        business_day=days,
        amount=amount,
        card_id=joined(guard.cards()) if columns.card else pl.lit(None, pl.String),
        approved=stages.approved,
        is_fraud=False if is_fraud is None else is_fraud,
    )

    def text(name: str, is_id: bool) -> pl.Series:
        return guard.text(read_text(cells[name], faults, is_id))

    features = [
        (
            _read_numeric(cells[name], numbers[name], guard, faults)
            if role == "numeric"
            else text(name, role == "entity")
        ).alias(stored_name(name))
        for role, names in columns.listed.items()
        for name in names
    ]
    ages = [_age(instants, times, cells[name]) for name in columns.times]
    rows = rows.hstack([*original, *features, *ages])
    if stages.gives_back.any():
        # Such a row is negative, whether or not the file gives it a sign.
        money = pl.selectors.by_name("amount", "original_amount", require_all=False).as_expr()
        rows = rows.with_columns(pl.when(stages.gives_back).then(-money.abs()).otherwise(money))
    if columns.id:
        read = read_transaction_ids(_key(cells, columns.id), settings, guard, faults)
        ids, written_ids = read.safe, read.changed()
    else:
        # A new exchange rate, time zone of business or label does not make a new transaction.
        derived = ["line", "transaction_id", "business_day", "is_fraud"]
        ids = content_ids(rows.drop(*derived, *(["amount"] if original else [])))
        written_ids = NO_WRITTEN_IDS
    rows = rows.hstack([text(name, False).alias(stored_name(name)) for name in columns.context])
    if "event" in columns.life:
        rows = rows.with_columns(event=stages.event)
    if columns.original_id:
        read = read_original_ids(_key(cells, columns.original_id), settings, guard, faults)
        rows = rows.with_columns(original_id=read.safe)
        written_ids = pl.concat([written_ids, read.changed()])
    rows = rows.with_columns(transaction_id=ids)
    reading = account(table, rows, faults, is_fraud is not None, formats)
    return replace(reading, written_ids=written_ids)


def columns_read(settings: Settings) -> tuple[list[str], list[str]]:
    """The columns that are read from a file, and of those, the id's."""
    return _request(settings).names, settings.file.behind(settings.columns.id)


def _request(settings: Settings) -> TableRequest:
    columns, file = settings.columns, settings.file
    single = filter(None, (columns.amount, columns.approved, columns.event, columns.currency))
    names = [*columns.id, *columns.time, *single, *columns.card, *columns.original_id]
    required = file.behind([*names, *columns.times, *columns.context, *file.keep, *file.define])
    numbers = [name for name in columns.numeric if name not in (*required, *file.define)]
    required += file.behind(name for names in columns.listed.values() for name in names)
    optional = file.behind([columns.label] if columns.label else [])
    return TableRequest("file", file, file.max_gigabytes, required, optional, numbers)


def _key(cells: pl.DataFrame, names: Sequence[str]) -> list[pl.Series]:
    """The parts of an id or a card. It is absent where all are blank, or a word such as NULL."""
    parts = [without_missing(cells[name]) for name in names]
    if len(parts) < 2:
        return parts
    present = pl.any_horizontal(part.is_not_null() for part in parts)
    return cells.select(pl.when(present).then(cells[name]) for name in names).get_columns()


def _age(instants: pl.Series, times: TimeReader, cells: pl.Series) -> pl.Series:
    """In days at the payment. A later time was not known then, and counts as missing."""
    since = instants - times.read([without_missing(cells)])
    days = since.dt.total_seconds() / SECONDS_A_DAY
    return days.set(days < 0, None).alias(age_name(cells.name))


def _read_numeric(
    cells: pl.Series, numbers: pl.Series, guard: CardGuard, faults: Faults
) -> pl.Series:
    values = numbers.fill_nan(None)
    if values.null_count() > cells.null_count() and not cells.dtype.is_numeric():
        places = (values.is_null() & (cells.cast(pl.String) != "")).arg_true()
        if len(places):
            words = cells.gather(places)
            flags = read_flags(as_text(words), ("true",), ("false",))
            values = values.scatter(places, flags.cast(pl.Float64))
            Faults(faults.lines.gather(places), faults.found).add(
                flags.is_null() & ~is_missing(words), f"{cells.name} is not a number"
            )
    size = values.abs()
    if (size >= MAX_AMOUNT).any():
        faults.add(size > MAX_NUMBER, f"{cells.name} is too large or infinite")
        digits = as_text(cells).str.replace_all(r"[\s,']", "").str.strip_chars_start("+-0")
        large = size >= MAX_AMOUNT
        faults.add(
            (holds_card_number(digits) & large) | guard.holds_own_card(digits, large),
            f"{cells.name} looks like a card number",
        )
    return values


def _read_label(cells: pl.Series | None, file: File, faults: Faults) -> pl.Series | None:
    """None for a column that is absent or wholly blank, which must not pass for all genuine."""
    if cells is None:
        return None
    text = as_text(cells)
    words = text.unique()
    blank = text.is_in(words.filter(is_missing(words)).implode()).fill_null(True)
    if blank.all():
        return None
    if file.fraud_values:
        return among(text, file.fraud_values)
    is_fraud = read_flags(text, (*YES, *FRAUD_WORDS), (*NO, *GENUINE_WORDS))
    faults.add(
        is_fraud.is_null() & ~blank, f"{cells.name} is neither yes nor no; see file.fraud_values"
    )
    return is_fraud.fill_null(False)
