"""A file of chargebacks and other late verdicts, plain or as a processor reports them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.accounting import FRAUD_WORDS, GENUINE_WORDS, account, wanted_rows
from fraud_core.intake.conventions import day_order, decimal_mark
from fraud_core.intake.header import ID, IS_FRAUD, LINE, UNNAMED, Table, TableRequest, quoted
from fraud_core.intake.ids import read_ids
from fraud_core.intake.numbers import without_missing
from fraud_core.intake.reading import Faults, Reading
from fraud_core.intake.tables import read_table
from fraud_core.intake.texts import NO, YES, among, as_text, read_flags
from fraud_core.intake.times import INSTANT, TimeReader
from fraud_core.settings import Settings
from fraud_core.settings.data import MAIN_SOURCE, LabelSource, header_key

REPORTED_AT = "reported_at"
_BLANK_BY_CHANCE = 4


@dataclass(frozen=True)
class _Fit:
    """A source whose mapping fits the file, with every column filled in."""

    source: str
    mapping: LabelSource
    table: Table


def read_labels(
    path: Path,
    settings: Settings,
    card_key: bytes,
    formats: dict[str, Any],
    scratch: Path,
    name: str = "",
) -> Reading:
    """`name` is the file's, and may say which source it comes from."""
    formats = dict(formats)
    fit = _best_fit(path, settings, scratch, name)
    mapping, section = fit.mapping, _section(fit.source)
    marks = decimal_mark(mapping.decimal, formats, section)
    cells, faults = wanted_rows(fit.table, mapping, mapping.id, marks)
    column = mapping.is_fraud if isinstance(mapping.is_fraud, str) else None
    if column and mapping.fraud_values:
        if len(cells) > _BLANK_BY_CHANCE and not as_text(cells[column]).count():
            raise Refused(
                f"{column} is blank in every row, so no fraud is told. Correct the export."
            )
        # A dispute for another reason says nothing about fraud, either way.
        meaningful = (*mapping.fraud_values, *(mapping.genuine_values or ()))
        cells = cells.filter(among(as_text(cells[column]), meaningful) | ~faults.sound())
        faults = Faults(cells[LINE], faults.found)
    ids = read_ids([cells[name] for name in mapping.id], settings, card_key, faults)
    rows = cells.select(pl.col(LINE).alias("line")).with_columns(
        transaction_id=ids.safe,
        is_fraud=_is_fraud(cells[column], mapping, section, faults) if column else True,
        reported_at=pl.lit(None, INSTANT),
    )
    if mapping.reported_at:
        order = day_order(section, mapping.day_first, formats)
        times = TimeReader(mapping.timezone or settings.timezone, order)
        instants = times.read([cells[name] for name in mapping.reported_at])
        dated = as_text(without_missing(cells[mapping.reported_at[0]])).is_not_null()
        faults.add(dated & instants.is_null(), f"{mapping.reported_at[0]} is not a valid time")
        rows = rows.with_columns(reported_at=instants)
    reading = account(fit.table, rows, faults, True, formats)
    return replace(reading, source=fit.source, written_ids=ids.changed())


def columns_read(settings: Settings) -> tuple[list[str], list[str]]:
    """The columns that any source reads from a file, and of those, the ids'."""
    sources = _sources(settings).items()
    names = [name for each in sources for name in _request(*each, settings).names]
    ids = [name for _, source in sources for name in source.behind(source.id)]
    return names, [ID, *settings.columns.id, *ids]


def _sources(settings: Settings) -> dict[str, LabelSource]:
    return {MAIN_SOURCE: settings.labels, **settings.labels.sources}


def _section(source: str) -> str:
    return "labels" if source == MAIN_SOURCE else f"labels.sources.{source}"


def _best_fit(path: Path, settings: Settings, scratch: Path, name: str) -> _Fit:
    """Of the sources that the file's name starts with, or else of all: the one that maps most."""
    sources = _sources(settings)
    named = [s for s in settings.labels.sources if name.casefold().startswith(s.casefold())]
    fits, refusals = [], []
    for source in [max(named, key=len)] if named else sources:
        try:
            table = read_table(path, _request(source, sources[source], settings), scratch)
            fits.append(_Fit(source, _mapping(table, source, sources[source], settings), table))
        except Refused as refusal:
            refusals.append(str(refusal))
    if not fits:
        raise Refused(" ".join(dict.fromkeys(refusals)))
    if fits[0].table.header and _is_plain(fits[0].table):
        return fits[0]
    # An empty JSON array has no columns to tell by.
    mapped = [len(set(_mapped_names(fit.mapping))) * bool(fit.table.header) for fit in fits]
    best = [fit for fit, count in zip(fits, mapped, strict=True) if count == max(mapped)]
    if len(best) > 1:
        raise Refused(
            f"The file has the columns of {quoted([fit.source for fit in best])} alike. Give each "
            "a name under [labels.sources], and start the file's name with that of its source."
        )
    return best[0]


def _mapped_names(labels: LabelSource) -> list[str]:
    is_fraud = [labels.is_fraud] if isinstance(labels.is_fraud, str) else []
    return labels.behind([*labels.id, *is_fraud, *labels.reported_at, *labels.keep, *labels.define])


def _request(source: str, labels: LabelSource, settings: Settings) -> TableRequest:
    names = [ID, IS_FRAUD, REPORTED_AT, *settings.columns.id, *_mapped_names(labels)]
    layout = labels.model_copy(update={"encoding": labels.encoding or settings.file.encoding})
    return TableRequest(_section(source), layout, settings.file.max_gigabytes, optional=names)


def _is_plain(table: Table) -> bool:
    plain_keys = {header_key(name) for name in (ID, IS_FRAUD, REPORTED_AT, "")}
    return set(map(header_key, table.header)) <= plain_keys


def _mapping(table: Table, source: str, labels: LabelSource, settings: Settings) -> LabelSource:
    """The configured mapping if the file has its columns, and the plain layout if it has that."""
    columns, section = settings.columns, _section(source)

    def present(*choices: Sequence[str]) -> tuple[str, ...]:
        there = {*table.cells.columns, *labels.define}
        return tuple(next((names for names in choices if names and set(names) <= there), ()))

    if missing := [name for name in _mapped_names(labels) if name not in table.cells.columns]:
        if not _is_plain(table):
            raise Refused(
                f"The file has no column {quoted(missing)}. "
                f"Correct the export, or [{section}] in fraud.toml."
            )
        labels = LabelSource(day_first=labels.day_first, timezone=labels.timezone)
    ids = present(labels.id, [ID], columns.id)
    if not ids:
        raise Refused(
            f"The file has no header row with '{ID}'. "
            f"Set {section}.id to the column that names the transaction."
        )
    # Even where every row is said to be a fraud, a column that says otherwise is heeded.
    is_fraud = present([labels.is_fraud if isinstance(labels.is_fraud, str) else IS_FRAUD])
    dates = present(labels.reported_at, [REPORTED_AT])
    known = {header_key(name) for name in (*labels.behind([*ids, *dates]), "")}
    further = [name for name in table.header if header_key(name) not in known]
    unnamed = table.cells.select(pl.col(f"^{UNNAMED}.*$"))
    further += ["a column with no name" for cells in unnamed if as_text(cells).count()]
    all_fraud = labels.is_fraud is True or labels.keep or not further
    if not is_fraud and (labels.fraud_values or not all_fraud):
        others = f", but has {quoted(further)}" if further else ""
        raise Refused(
            f"The file has no '{IS_FRAUD}' column{others}, so its rows may not all be fraud. If "
            f"they are, set {section}.is_fraud = true. If not, set {section}.is_fraud to a column, "
            f"with {section}.fraud_values, or {section}.keep for the rows that are."
        )
    found = {"id": ids, "is_fraud": is_fraud[0] if is_fraud else True, "reported_at": dates}
    return labels.model_copy(update=found)


def _is_fraud(cells: pl.Series, mapping: LabelSource, section: str, faults: Faults) -> pl.Series:
    fraud = mapping.fraud_values or (*YES, *FRAUD_WORDS)
    genuine = mapping.genuine_values or (*NO, *GENUINE_WORDS)
    flags = read_flags(as_text(cells), fraud, genuine)
    faults.add(flags.is_null(), f"{cells.name} is neither yes nor no; see {section}.fraud_values")
    return flags
