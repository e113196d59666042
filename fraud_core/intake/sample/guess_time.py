"""Guessing the time of the payment, and the earlier times beside it."""

from datetime import UTC, datetime, timedelta

import polars as pl

from fraud_core.intake.sample import vocabulary as names
from fraud_core.intake.sample.columns import MOSTLY, PROBED_VALUES, Column, instants, share
from fraud_core.intake.sample.draft import Draft

ARBITRARY_ORIGIN = datetime(2020, 1, 1, tzinfo=UTC)
# An age that varies less than this is the payment's own time, in another zone or calendar.
_LEAST_SPREAD = timedelta(2)
_HAS_ZONE = r"(?i):[0-9.]+ ?(?:z|[a-z]{3,5}|[-+][0-9:]+)$"


def find_time(draft: Draft) -> list[Column]:
    def fits(column: Column) -> bool:
        excluded = column.mentions(f"{names.NOT_THE_TIME}|{names.AFTERWARDS}")
        # Any long number could be epoch time, so a number needs a name that says so.
        unnamed = column.is_numeric and not any(map(column.is_called, names.TIME[:-1]))
        return not excluded and not unnamed and column.filled > MOSTLY and column.is_time

    found = draft.first(names.TIME, fits)
    pieces = [column for name in ("year", "month", "day") for column in draft.first([name])]
    if not found and len(pieces) < 3:
        return draft.first([names.COUNTED_TIME], lambda column: column.is_numeric)
    found = found or pieces
    if found[0].is_numeric and found[0].looks_like(r"^1[0-9.]{9,}$"):  # epoch time
        return found
    if found[0].probe.str.contains(" 00:00:00").all() or not found[0].looks_like(":|[0-9]{12}"):
        clock = draft.first(names.TIME, lambda column: column.is_clock) or draft.first(
            [names.CLOCK], lambda c: c.is_numeric and _read_together([*found, c])
        )
        if not clock:
            return found
        found += clock
    if found[-1].looks_like(_HAS_ZONE) or found[-1].mentions("utc|gmt"):
        return found
    zone = draft.first([names.ZONE], lambda column: column.filled > MOSTLY)
    if zone and not _read_together(found + zone):
        draft.notes.append(
            f"{zone[0].name} names a zone that is unknown or, like CST, one of several. Set "
            "file.timezone to it, such as America/Chicago; if its rows are still rejected, take "
            "it out of columns.time."
        )
    return found + zone


def _read_together(columns: list[Column]) -> bool:
    times = instants([column.cells.head(PROBED_VALUES) for column in columns])
    return share(times.is_not_null()) > MOSTLY


def set_time_origin(draft: Draft, time: list[Column]) -> None:
    if time[0].mentions("utc|gmt"):
        draft.file["timezone"] = "UTC"
    if len(time) == 1 and time[0].is_numeric and not time[0].is_time:
        unit = "hours" if time[0].is_called("step") else "seconds"
        draft.file |= {"time_origin": ARBITRARY_ORIGIN, "time_unit": unit}
        draft.notes.append(
            f"{time[0].name} is a plain number, taken as {unit} from an arbitrary day. "
            "Set file.time_origin if you know the real one."
        )


def is_earlier_time(column: Column, paid_at: pl.Series) -> bool:
    """Such as a sign-up. One that is ever later than its payment was filled in afterwards."""
    if column.mentions(names.CHANGING_TIME):
        return False
    ages = (paid_at - instants([column.cells])).drop_nulls().sort()
    tenth = len(ages) // 10
    return (
        len(ages) > 1 and ages[0] >= timedelta() and ages[-1 - tenth] - ages[tenth] > _LEAST_SPREAD
    )
