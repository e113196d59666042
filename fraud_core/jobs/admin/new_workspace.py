"""A new workspace, with settings guessed from a sample file and then tried on it."""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from fraud_core.errors import FraudError, Refused
from fraud_core.features.leakage import leaking_columns
from fraud_core.intake.conventions import Undecided
from fraud_core.intake.header import TableRequest
from fraud_core.intake.ids import are_long_numbers, hold_card_numbers
from fraud_core.intake.isolation import isolated
from fraud_core.intake.profiles import commonest_reasons
from fraud_core.intake.reading import Reading
from fraud_core.intake.sample.draft import FEATURE_LISTS, Guess
from fraud_core.intake.sample.guess import guess_settings
from fraud_core.intake.sample.template import render
from fraud_core.intake.tables import read_table
from fraud_core.intake.transaction_file import read_transactions
from fraud_core.settings import Settings
from fraud_core.settings.data import File, stored_name
from fraud_core.settings.money import Costs

ROWS_TO_GUESS_FROM = 100_000
GENUINE_ROWS_TO_COMPARE = 100_000


@dataclass(frozen=True)
class Started:
    guess: Guess
    # What the sample holds under the guessed settings, for a person to check.
    summary: dict[str, str]


def init_workspace(
    sample: Path,
    config: Path,
    chosen: Mapping[str, Sequence[str]] | None = None,
    force: bool = False,
    encoding: str | None = None,
    costs: Costs | None = None,
) -> Started:
    if config.exists() and not force:
        raise FraudError(f"{config} exists already. Edit it, or add --force to replace it.")
    config.parent.mkdir(parents=True, exist_ok=True)
    try:
        file = File(encoding=encoding)
    except ValidationError:
        raise FraudError(f"{encoding} is not an encoding. Use a name such as cp1252.") from None
    request = TableRequest("file", file, file.max_gigabytes, max_rows=ROWS_TO_GUESS_FROM)
    table = isolated(read_table, file.max_gigabytes)(sample, request, config.parent)
    guess = guess_settings(table.cells, chosen or {})
    if encoding:
        guess.file["encoding"] = encoding
    summary = _try_out(guess, sample, config.parent)
    config.write_text(render(guess, costs or Costs()), encoding="utf-8")
    (config.parent / "inbox" / "labels").mkdir(parents=True, exist_ok=True)
    return Started(guess, summary)


def _try_out(guess: Guess, sample: Path, scratch: Path) -> dict[str, str]:
    file = guess.file | {"plain_ids": False}  # decided below, from the ids as read
    try:
        settings = Settings.model_validate({"columns": guess.columns, "file": file})
    except ValidationError as error:
        raise FraudError(f"Name other columns: {error.errors()[0]['msg']}.") from None
    reader = isolated(read_transactions, settings.file.max_gigabytes)
    read = partial(reader, sample, settings, secrets.token_bytes(32), scratch=scratch)
    try:
        reading = _read_somehow(read, guess)
    except Refused as refusal:
        guess.notes.append(f"The sample cannot be loaded yet. {refusal}")
        return {}
    if len(reading.rejects):
        guess.notes.append(f"Some rows would be rejected: {commonest_reasons(reading)}.")
    if not settings.columns.card:
        guess.notes.append("No column looks like the card. With one, the model is far stronger.")
    if not reading.has_labels:
        guess.notes.append("The sample has no labels. Load chargebacks with `fraud labels`.")
    if reading.rows.is_empty():
        return {}
    ids = reading.rows["transaction_id"]
    if hold_card_numbers(ids):
        guess.file["plain_ids"] = False
    elif len(settings.columns.id) == 1 and are_long_numbers(ids):
        guess.file["plain_ids"] = True
        guess.notes.append(
            "The ids are long numbers, and are stored as they are. If a card number can ever be "
            "among them, set file.plain_ids = false."
        )
    if reading.has_labels:
        _leave_out_leaks(guess, reading.rows)
    return _summary(reading)


def _read_somehow(read: Callable[[dict[str, Any]], Reading], guess: Guess) -> Reading:
    try:
        reading = read({})
    except Undecided as doubt:
        # The setting is left to the user. The likelier reading serves for the summary alone.
        readings = {way: read({doubt.setting: way}) for way in doubt.readings}
        way = min(readings, key=lambda way: _days_covered(readings[way].rows))
        guess.notes.append(
            f"The sample cannot be loaded yet. {doubt} The figures above assume {json.dumps(way)}."
        )
        return readings[way]
    # The first day's file may be unable to decide what the sample could.
    if "file.day_first" in reading.formats:
        guess.file["day_first"] = reading.formats["file.day_first"]
    if reading.formats.get("file.decimal") == ",":
        guess.file["decimal"] = ","
    return reading


def _days_covered(rows: pl.DataFrame) -> int:
    day = pl.col("business_day")
    return rows.select((day.max() - day.min()).dt.total_days().fill_null(0) + 1).item()


def _leave_out_leaks(guess: Guess, rows: pl.DataFrame) -> None:
    headers = {stored_name(name): name for role in FEATURE_LISTS for name in guess.columns[role]}
    step = len(rows) // GENUINE_ROWS_TO_COMPARE + 1
    rows = rows.filter(pl.col("is_fraud") | (pl.int_range(pl.len()) % step == 0))
    rows = rows.sort("occurred_at")
    weight = rows["is_fraud"].replace_strict({True: 1.0, False: float(step)})
    for name, why in leaking_columns(rows.select(*headers), rows["is_fraud"], weight).items():
        guess.leave_out(headers[name], f"gives the answer away: {why}")


def _summary(reading: Reading) -> dict[str, str]:
    rows = reading.rows
    low, middle, high = rows["amount"].quantile([0, 0.5, 1], interpolation="linear")
    bad, skipped = len(reading.rejects), reading.rows_skipped
    summary = {
        "Rows": f"{len(rows):,} good, {bad:,} bad, {skipped:,} skipped",
        "Dates": f"{rows['business_day'].min()!s} to {rows['business_day'].max()!s}",
        "Amounts": f"{low:,.2f} to {high:,.2f}, median {middle:,.2f}",
    }
    if repeats := len(rows) - rows["transaction_id"].n_unique():
        summary["Repeated ids"] = f"{repeats:,}, read as captures, refunds and other changes"
    if refunds := (rows["amount"] < 0).sum():
        summary["Refunds"] = f"{refunds:,} ({refunds / len(rows):.1%})"
    if cards := rows["card_id"].drop_nulls().n_unique():
        summary["Cards"] = f"{cards:,} distinct, {rows['card_id'].count() / cards:,.1f} rows a card"
    if declines := len(rows) - rows["approved"].sum():
        summary["Declines"] = f"{declines:,} ({declines / len(rows):.1%})"
    if reading.has_labels:
        frauds = rows["is_fraud"].sum()
        summary["Fraud rate"] = f"{frauds / len(rows):.3%} ({frauds:,} frauds)"
    return summary
