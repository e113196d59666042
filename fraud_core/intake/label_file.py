"""A file of chargebacks and other late verdicts, plain or as a processor reports them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.accounting import FRAUD_WORDS, GENUINE_WORDS, account, wanted_rows
from fraud_core.intake.conventions import day_order
from fraud_core.intake.header import LINE, UNNAMED, Request, Table, quoted
from fraud_core.intake.ids import read_ids
from fraud_core.intake.reading import Faults, Reading
from fraud_core.intake.tables import read_table
from fraud_core.intake.texts import NO, YES, among, as_text, read_flags
from fraud_core.intake.times import INSTANT, TimeReader
from fraud_core.settings import Settings
from fraud_core.settings.data import Labels, header_key

ID, IS_FRAUD, REPORTED_AT = "transaction_id", "is_fraud", "reported_at"


def read_labels(
    path: Path, settings: Settings, card_key: bytes, formats: dict[str, Any], scratch: Path
) -> Reading:
    formats = dict(formats)
    table = read_table(path, _request(settings), scratch)
    mapping = _mapping(table, settings)
    cells = wanted_rows(table, mapping, identity=mapping.id)
    if mapping.is_fraud and mapping.fraud_values:
        # A dispute for another reason says nothing about fraud, either way.
        meaningful = (*mapping.fraud_values, *(mapping.genuine_values or ()))
        cells = cells.filter(among(as_text(cells[mapping.is_fraud]), meaningful))
    faults = Faults(cells[LINE])
    rows = cells.select(pl.col(LINE).alias("line")).with_columns(
        transaction_id=read_ids([cells[name] for name in mapping.id], settings, card_key, faults),
        is_fraud=_verdicts(cells[mapping.is_fraud], mapping, faults) if mapping.is_fraud else True,
        reported_at=pl.lit(None, INSTANT),
    )
    if mapping.reported_at:
        order = day_order("labels", mapping.day_first, formats)
        times = TimeReader(mapping.timezone or settings.timezone, order)
        instants = times.read([cells[name] for name in mapping.reported_at])
        dated = as_text(cells[mapping.reported_at[0]]).is_not_null()
        faults.add(dated & instants.is_null(), f"{mapping.reported_at[0]} is not a valid time")
        rows = rows.with_columns(reported_at=instants)
    return account(table, rows, faults, True, formats)


def _mapped_names(labels: Labels) -> list[str]:
    return [*labels.id, *filter(None, [labels.is_fraud]), *labels.reported_at, *labels.keep]


def _request(settings: Settings) -> Request:
    columns = settings.columns
    names = [ID, IS_FRAUD, REPORTED_AT, *columns.id, *_mapped_names(settings.labels)]
    encoding = settings.labels.encoding or settings.file.encoding
    layout = settings.labels.model_copy(update={"encoding": encoding})
    return Request("labels", layout, settings.file.max_gigabytes, optional=names)


def _mapping(table: Table, settings: Settings) -> Labels:
    """The configured mapping if the file has its columns, and the plain layout if it has that."""
    labels, columns = settings.labels, settings.columns

    def present(*choices: Sequence[str]) -> tuple[str, ...]:
        fitting = (names for names in choices if names and set(names) <= set(table.cells.columns))
        return tuple(next(fitting, ()))

    missing = [name for name in _mapped_names(labels) if name not in table.cells.columns]
    if missing:
        plain_keys = {header_key(name) for name in (ID, IS_FRAUD, REPORTED_AT, "")}
        if not set(map(header_key, table.header)) <= plain_keys:
            raise Refused(
                f"The file has no column {quoted(missing)}. "
                "Correct the export, or [labels] in fraud.toml."
            )
        labels = Labels(day_first=labels.day_first, timezone=labels.timezone)
    ids = present(labels.id, [ID], columns.id)
    if not ids:
        raise Refused(
            f"The file has no header row with '{ID}'. "
            "Set labels.id to the column that names the transaction."
        )
    verdict = present([labels.is_fraud or IS_FRAUD])
    dates = present(labels.reported_at, [REPORTED_AT])
    known = {header_key(name) for name in (*ids, *dates, "")}
    further = [name for name in table.header if header_key(name) not in known]
    unnamed = table.cells.select(pl.col(f"^{UNNAMED}.*$"))
    further += ["a column with no name" for cells in unnamed if as_text(cells).count()]
    if not verdict and (labels.fraud_values or (further and not labels.keep)):
        others = f", but has {quoted(further)}" if further else ""
        raise Refused(
            f"The file has no '{IS_FRAUD}' column{others}, so its rows may not all be fraud. "
            "Set labels.is_fraud and labels.fraud_values, or labels.keep for the rows that are."
        )
    is_fraud = verdict[0] if verdict else None
    return labels.model_copy(update={"id": ids, "is_fraud": is_fraud, "reported_at": dates})


def _verdicts(cells: pl.Series, mapping: Labels, faults: Faults) -> pl.Series:
    fraud = mapping.fraud_values or (*YES, *FRAUD_WORDS)
    genuine = mapping.genuine_values or (*NO, *GENUINE_WORDS)
    verdicts = read_flags(as_text(cells), fraud, genuine)
    faults.add(verdicts.is_null(), f"{cells.name} is neither yes nor no; see labels.fraud_values")
    return verdicts
