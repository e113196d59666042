"""Whether a batch as a whole can be trusted. Its bad rows are already set aside."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from fraud_core.errors import FraudError
from fraud_core.intake import expectations, profiles, suite
from fraud_core.intake.expectations import ENOUGH_ROWS, Expectation
from fraud_core.intake.header import quoted
from fraud_core.intake.reading import Reading
from fraud_core.privacy import scrub
from fraud_core.settings import Settings
from fraud_core.settings.own_expectations import OwnExpectation, columns_to_expect

# A larger file is judged on a random sample. A user's expectation may look for one odd row, so it
# gets more than the built-in ones, which look for a change in most rows.
SAMPLE_ROWS = 20_000
OWN_SAMPLE_ROWS = 1_000_000


@dataclass(frozen=True)
class Inspection:
    # Sentences: why the file is refused, and what is only to be pointed out.
    failures: list[str]
    flags: list[str]
    result: dict[str, Any]
    profile: profiles.Profile


@dataclass(frozen=True)
class _Finding:
    record: dict[str, Any]
    failure: str | None
    refuses: bool = True


def preload() -> None:
    """Get the slow import over with, as on a thread beside other work."""
    suite.import_library()


def validate(reading: Reading, settings: Settings, recent: list[profiles.Profile]) -> Inspection:
    rows, batch = reading.rows, profiles.profile(reading, settings)
    recent = [earlier for earlier in recent if earlier]
    findings = [
        *_counts(reading, settings.file.max_bad_share),
        *_built_in(expectations.of_purchases(batch, recent), profiles.purchases(rows)),
        *_built_in(expectations.of_rows(batch, recent), rows),
    ]
    for number, own in enumerate(settings.expectations, 1):
        findings += _own(number, own, rows.select(columns_to_expect(settings.columns)))
    failures = [found.failure for found in findings if found.failure and found.refuses]
    flags = [found.failure for found in findings if found.failure and not found.refuses]
    records = [found.record | {"success": not found.failure} for found in findings]
    return Inspection(failures, flags, {"success": not failures, "expectations": records}, batch)


def _counts(reading: Reading, max_bad_share: float) -> Iterator[_Finding]:
    """These are about the rows that are not in the batch, which no expectation on it can see."""
    allowed = profiles.bad_rows_allowed(reading, max_bad_share)
    yield _Finding(
        _record("rows_rejected", len(reading.rejects), None, allowed),
        profiles.too_many_bad_rows(reading, max_bad_share),
    )
    failure = None if reading.rows_read else "The file has a header and no rows."
    yield _Finding(_record("rows_read", reading.rows_read, 1, None), failure)
    if reading.rows_skipped >= ENOUGH_ROWS:
        kept = reading.rows_read - reading.rows_skipped
        failure = "Every row is skipped. Check that the values in file.keep are still in use."
        yield _Finding(_record("rows_kept", kept, 1, None), None if kept else failure)


def _built_in(expected: list[Expectation], rows: pl.DataFrame) -> Iterator[_Finding]:
    columns = dict.fromkeys(one.arguments["column"] for one in expected)
    built = [suite.build(one.type, one.arguments) for one in expected]
    outcomes = suite.run(built, _sample(rows.select(*columns), SAMPLE_ROWS))
    for one, outcome in zip(expected, outcomes, strict=True):
        if not outcome.ran:  # which is no fault of the file
            raise RuntimeError(f"Great Expectations could not run {one.name}.")
        record = _record(one.name, one.observed, one.low, one.high)
        record |= {"type": one.type, "column": one.arguments["column"]}
        yield _Finding(record, None if outcome.success else one.failure)


def _own(number: int, own: OwnExpectation, rows: pl.DataFrame) -> Iterator[_Finding]:
    title = own.type + (f" on {quoted(own.columns)}" if own.columns else "")

    def mistake(problem: object) -> FraudError:
        return FraudError(scrub(f"Correct expectation {number} in fraud.toml, {title}: {problem}."))

    try:
        built = suite.build(own.type, own.arguments)
    except ValueError as problem:
        raise mistake(problem) from None
    if rows.is_empty():
        return
    if own.columns and "row_condition" not in own.arguments:
        rows = rows.select(own.columns)
    # A count or a sum would be wrong on a sample, and takes one quick pass.
    judged = _sample(rows, OWN_SAMPLE_ROWS) if suite.judges_each_row(built) else rows
    (outcome,) = suite.run([built], judged)
    if not outcome.ran:
        raise mistake("it cannot be run. Check that its arguments suit the column's type")
    is_counted = outcome.unexpected and outcome.rows
    extent = f" in {outcome.unexpected:,} of {outcome.rows:,} rows" if is_counted else ""
    failure = scrub(f"Expectation {number} ({own.description or title}) fails{extent}.")
    # The observed value is left out: a maximum or a commonest value is one of the file's own.
    record = {"name": f"expectation_{number}", "type": own.type, "action": own.action}
    record_counts = {"rows": outcome.rows or len(judged), "unexpected": outcome.unexpected}
    yield _Finding(
        record | record_counts, None if outcome.success else failure, own.action == "refuse"
    )


def _record(name: str, observed: float, low: float | None, high: float | None) -> dict[str, Any]:
    return {"name": name, "observed": observed, "min": low, "max": high}


def _sample(rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """The same each time, and in the file's order."""
    if len(rows) <= size:
        return rows
    return rows[pl.int_range(len(rows), eager=True).sample(size, seed=0).sort()]
