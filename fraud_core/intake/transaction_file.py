"""A transaction file as typed rows, with no card number left in them."""

from pathlib import Path
from typing import Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.accounting import FRAUD_WORDS, GENUINE_WORDS, account, wanted_rows
from fraud_core.intake.content_ids import content_ids
from fraud_core.intake.conventions import day_order, decimal_mark
from fraud_core.intake.header import LINE, Request, quoted
from fraud_core.intake.ids import read_ids, refuse_chance_tokens
from fraud_core.intake.numbers import currency_signs, decimal_marks, is_missing, read_numbers
from fraud_core.intake.reading import Faults, Reading
from fraud_core.intake.tables import read_table
from fraud_core.intake.texts import NO, YES, among, as_text, joined, read_flags, read_text
from fraud_core.intake.times import TimeReader
from fraud_core.privacy import holds_card_number, tokenise_cards, tokenise_strays
from fraud_core.settings import Settings
from fraud_core.settings.data import File, stored_name

# Below the smallest card number, so that none is ever stored as an amount.
MAX_AMOUNT = 5e10
MAX_NUMBER = 3e38
APPROVED = (*YES, "00", "approved", "authorised", "authorized", "accepted", "succeeded", "success")
DECLINED = (*NO, "declined", "refused", "denied", "rejected", "failed")


def read_transactions(
    path: Path, settings: Settings, card_key: bytes, formats: dict[str, Any], scratch: Path
) -> Reading:
    columns, file, formats = settings.columns, settings.file, dict(formats)
    table = read_table(path, _request(settings), scratch)
    cells = wanted_rows(table, file, identity=(columns.time[0], *columns.id))
    faults = Faults(cells[LINE])
    numbers = (columns.amount, *columns.numeric)
    found = decimal_marks([cells[name] for name in numbers], decimal_mark(file.decimal, formats))
    marks = dict(zip(numbers, found, strict=True))
    times = TimeReader(
        file.timezone or settings.timezone,
        day_order("file", file.day_first, formats),
        file.time_origin,
        file.time_unit,
    )

    instants = times.read([cells[name] for name in columns.time])
    faults.add(instants.is_null(), f"{' and '.join(columns.time)} is blank or not a valid time")
    days = instants.dt.convert_time_zone(settings.timezone).dt.date()
    faults.add(_far_ahead(days), f"{columns.time[0]} is far later than the rest of the file")
    amount, *original = _read_money(cells, settings, marks[columns.amount], faults)
    cards = [read_text(cells[name], faults) for name in columns.card]
    is_fraud = _read_label(cells.get_column(columns.label or "", default=None), file, faults)
    rows = cells.select(pl.col(LINE).alias("line")).with_columns(
        transaction_id=pl.lit(None, pl.String),
        occurred_at=instants,
        business_day=days,
        amount=amount,
        card_id=joined([tokenise_cards(card, card_key) for card in cards])
        if cards
        else pl.lit(None, pl.String),
        approved=_read_approved(cells[columns.approved], file, faults)
        if columns.approved
        else True,
        is_fraud=False if is_fraud is None else is_fraud,
    )
    features = [
        (
            _read_numeric(cells[name], marks[name], faults)
            if role == "numeric"
            else tokenise_strays(read_text(cells[name], faults, role == "entity"), card_key)
        ).alias(stored_name(name))
        for role, names in columns.listed.items()
        for name in names
    ]
    rows = rows.hstack([*original, *features])
    if columns.id:
        ids = read_ids([cells[name] for name in columns.id], settings, card_key, faults)
        refuse_chance_tokens(ids, settings, formats)
    else:
        # A new exchange rate, time zone of business or label does not make a new transaction.
        derived = ["line", "transaction_id", "business_day", "is_fraud"]
        ids = content_ids(rows.drop(*derived, *(["amount"] if original else [])))
    rows = rows.with_columns(transaction_id=ids)
    return account(table, rows, faults, is_fraud is not None, formats)


def _request(settings: Settings) -> Request:
    columns, file = settings.columns, settings.file
    single = (columns.amount, columns.approved, columns.currency)
    required = [*columns.id, *columns.time, *filter(None, single), *columns.card, *file.keep]
    numbers = [name for name in columns.numeric if name not in required]
    required += [name for names in columns.listed.values() for name in names]
    optional = [columns.label] if columns.label else []
    return Request("file", file, file.max_gigabytes, required, optional, numbers)


def _far_ahead(days: pl.Series) -> pl.Series:
    """A mistyped date would move the clock, which is the last stored day, and mature every row."""
    counts = days.drop_nulls().alias("day").value_counts().sort("day")
    rows = int(counts["count"].sum())
    gap = pl.col("day").diff().dt.total_days()
    after = pl.col("count").cum_sum(reverse=True)
    wrong_year = (gap > 300) & (after <= max(3, rows / 20)) & (after < rows / 2)
    wrong_month = (gap > 20) & (after <= rows / 500)
    wrong_decade = (gap > 3650) & (after <= rows / 2)
    first = counts.filter(wrong_year | wrong_month | wrong_decade)["day"].min()
    return days >= first if first else pl.Series([False])


def _read_money(
    cells: pl.DataFrame, settings: Settings, mark: str, faults: Faults
) -> list[pl.Series]:
    """The amount and, with a currency column, the currency and the amount in it."""
    name, currency_name, file = settings.columns.amount, settings.columns.currency, settings.file
    written = read_numbers(cells[name], mark)
    faults.add(~written.is_finite().fill_null(False), f"{name} is blank or not a finite number")
    faults.add(written.abs() >= MAX_AMOUNT, f"{name} is too large to be an amount")
    original = (written * file.amount_scale).round(4)
    if not currency_name:
        signs = currency_signs(cells[name])
        codes = {sign for sign in signs if sign.isalpha()}
        if len(codes) > 1 or len(signs - codes) > 1:
            raise Refused(
                f"{name} is in several currencies ({quoted(sorted(signs))}). Export the "
                "currency as a column, and set columns.currency and file.rates."
            )
        return [original]
    if not file.rates:
        raise Refused("columns.currency needs file.rates, such as rates = { EUR = 1, USD = 0.9 }.")
    currency = as_text(cells[currency_name]).str.to_uppercase()
    rates = {code.strip().upper(): rate for code, rate in file.rates.items()}
    rate = currency.replace_strict(rates, default=None, return_dtype=pl.Float64)
    for code in currency.filter(rate.is_null() & currency.str.contains("^[A-Z]{3}$")).unique()[:50]:
        faults.add(currency == code, f"{currency_name} {code} has no rate in file.rates")
    faults.add(rate.is_null(), f"{currency_name} is blank or has no rate in file.rates")
    return [
        (original * rate).round(4),
        currency.alias("currency"),
        original.alias("original_amount"),
    ]


def _read_numeric(cells: pl.Series, mark: str, faults: Faults) -> pl.Series:
    values = read_numbers(cells, mark).fill_nan(None)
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
        digits = as_text(cells).str.replace_all(r"[\s,']", "")
        faults.add(
            holds_card_number(digits) & (size >= MAX_AMOUNT),
            f"{cells.name} looks like a card number",
        )
    return values


def _read_approved(cells: pl.Series, file: File, faults: Faults) -> pl.Series:
    text = as_text(cells)
    if file.approved_values:
        approved = among(text, file.approved_values)
        faults.add(text.is_null() & ~approved, f"{cells.name} is blank")
        return approved
    approved = read_flags(text, APPROVED, DECLINED)
    faults.add(approved.is_null(), f"{cells.name} is neither yes nor no; see file.approved_values")
    return approved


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
