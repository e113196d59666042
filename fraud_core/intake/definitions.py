"""Columns that the settings define by an expression over the file's own."""

from collections.abc import Mapping

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.conventions import Convention
from fraud_core.intake.header import LINE, TYPED
from fraud_core.intake.numbers import is_missing, read_columns
from fraud_core.intake.reading import Faults
from fraud_core.intake.texts import as_text
from fraud_core.settings.expressions import AS_NUMBER, parse


def with_defined(
    cells: pl.DataFrame, definitions: Mapping[str, str], marks: Convention
) -> tuple[pl.DataFrame, Faults]:
    """Each expression sees the file's columns, so it may take the name of one that it uses."""
    faults = Faults(cells[LINE])
    if not definitions:
        return cells, faults
    expressions = {name: parse(sql) for name, sql in definitions.items()}
    used = sorted({name for each in expressions.values() for name in each.meta.root_names()})
    inputs = [as_text(cells[name]) for name in used if not name.startswith(AS_NUMBER)]
    if numeric := [name.removeprefix(AS_NUMBER) for name in used if name.startswith(AS_NUMBER)]:
        for name, numbers in read_columns(cells, numeric, marks).items():
            # Otherwise coalesce() would take an unreadable cell for a blank one.
            faults.add(numbers.is_null() & ~is_missing(cells[name]), f"{name} is not a number")
            inputs.append(numbers.fill_nan(None).alias(AS_NUMBER + name))
    frame = cells.select(LINE).hstack(inputs)
    for name, expression in expressions.items():
        try:
            defined = frame.with_columns(expression.alias(LINE))[LINE].alias(name)
        except pl.exceptions.PolarsError:  # whose message quotes the values
            raise Refused(
                f"The expression that defines {name} fails on some of the file's values. "
                "In fraud.toml, use number() or TRY_CAST in place of CAST."
            ) from None
        cells = cells.drop(TYPED + name, strict=False).with_columns(defined)
    return cells, faults
