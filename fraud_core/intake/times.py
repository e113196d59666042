"""Instants in UTC, from the usual spellings of a date and a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, reduce
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from fraud_core.errors import Refused
from fraud_core.intake.conventions import CLEAR_MAJORITY, Convention
from fraud_core.intake.texts import as_text

INSTANT = pl.Datetime("us", "UTC")
FIRST_YEAR, LAST_YEAR = 1970, 2199
_MAX_OFFSET_HOURS = 14
# A bare number counts as epoch time from 1990 to 2100: in seconds, or a thousandth, and so on.
_EPOCH_SECONDS = (631_152_000, 4_102_444_800)

# The date that a spreadsheet gives a time of day, under each of its two calendars.
NO_DATE = "(?:1899-12-3[01]|1904-01-01) "
# As Rails and Windows name them.
_US_ZONES = {
    f"{name} {ending}": f"America/{city}"
    for name, city in (
        ("Eastern", "New_York"), ("Central", "Chicago"), ("Mountain", "Denver"),
        ("Pacific", "Los_Angeles"),
    )
    for ending in ("Time", "Time (US & Canada)", "Standard Time", "Daylight Time")
}  # fmt: skip

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?"
_SPELLED = (
    r"(?i)^(?P<date>.*?)(?:(?:T|[\s,_]+(?:at\s)?|:)(?P<hour>[0-9]{1,2})[:h](?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,:](?P<fraction>[0-9]+))?)?\s*(?P<half>[ap]\.?m\b\.?)?\s*"
    r"(?P<zone>[a-z]{1,5}|[a-z]+/[a-z_/-]+|(?:UTC|GMT)?\s?[-+][0-9]{1,2}(?::?[0-9]{2})?(?:\s[a-z]{3,5})?)?"
    r"(?:\[.*\])?(?P<year>\s[0-9]{4})?)?$"
)
_MONTHS = (
    "january januar janvier enero janv ene", "february februar février febrero févr",
    "march märz mars marzo mrz", "april avril abril", "may mai mayo", "june juni juin junio",
    "july juli juillet julio juil", "august août agosto", "september septembre septiembre sept",
    "october oktober octobre octubre", "november novembre noviembre",
    "december dezember décembre diciembre",
)  # fmt: skip
_MONTH_NUMBERS = {
    spelling: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for spelling in (name, name[:3])
    if spelling != "jui"
}
_FILLER = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|de"
# CST, IST and BST each name several zones, so they count only as the configured zone's own.
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "JST": 9, "SGT": 8, "HKT": 8, "AEST": 10, "AEDT": 11,
}  # fmt: skip


@dataclass(frozen=True)
class TimeReader:
    zone: str
    order: Convention
    origin: datetime | None = None
    unit: str = "seconds"

    def read(self, columns: Sequence[pl.Series]) -> pl.Series:
        """Null where the cells make no valid time."""
        cells = columns[0] if len(columns) == 1 else self._joined(columns)
        if cells.dtype == pl.Date or isinstance(cells.dtype, pl.Datetime):
            if getattr(cells.dtype, "time_zone", None):
                instants = cells.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
            else:
                instants = self._localised(cells.cast(pl.Datetime("us")))
        else:
            instants = self._from_text(cells.cast(pl.String))
        bounds = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC), datetime(LAST_YEAR, 12, 31, tzinfo=UTC)
        return pl.select(pl.when(instants.is_between(*bounds)).then(instants)).to_series()

    def _joined(self, columns: Sequence[pl.Series]) -> pl.Series:
        """A date, a time and perhaps a zone as one text. A blank part makes the whole blank."""
        parts = [as_text(cells).str.replace(f"^{NO_DATE}", "") for cells in columns]
        if len(parts) == 2 and parts[0].str.contains("^[0-9]{1,2}:").any():
            parts.reverse()
        if parts[1].str.contains("^[0-9]").any():
            # A spreadsheet gives a date a time of midnight.
            parts[0] = parts[0].str.replace(r"[ T]00:00:00(?:\.0+)?$", "")
        # The clock follows the date, which is one column, or three if it starts with the year.
        clock = 3 if parts[0].str.contains("^[0-9]{1,4}$").all() else 1
        if clock < len(parts):
            parts[clock] = self._with_colons(parts[clock])
        parts[-1] = parts[-1].replace(_US_ZONES)
        name = " and ".join(cells.name for cells in columns)
        return reduce(lambda text, part: text + " " + part, parts).alias(name)

    def _with_colons(self, clock: pl.Series) -> pl.Series:
        """Numbers lose their leading zeros, so 1530 is 00:15:30 among others such as 90000."""
        digits = clock.filter(clock.str.contains("^[0-9]{1,6}$")).str.len_bytes()
        remembered = self.order.formats
        if (digits > 4).sum() * CLEAR_MAJORITY > len(digits):
            remembered[f"{clock.name} has seconds"] = True
        if f"{clock.name} has seconds" in remembered:
            return _in_pairs(clock, 6)
        return _in_pairs(clock, 4) if (digits > 2).any() else clock

    def _from_text(self, text: pl.Series) -> pl.Series:
        instants = self._from_iso(text)
        odd = instants.is_null() & (text != "")
        if not odd.any():
            return instants
        rest = text.filter(odd).str.strip_chars()
        compact = rest.str.contains(r"^(?:19|20)[0-9]{2}[01][0-9][0-3][0-9](?:[0-9]{4}|[0-9]{6})?$")
        numbers = rest.str.replace(r"^([0-9]+),([0-9]{1,2}|[0-9]{4,})$", "$1.$2").cast(
            pl.Float64, strict=False
        )
        counted = numbers.is_not_null() & ~(compact & (self.origin is None))
        places = odd.arg_true()
        # Among dates, a stray number is a bad row and not an epoch time.
        if counted.sum() >= (text != "").sum() / 2:
            found = self._from_numbers(numbers.filter(counted), text.name)
            instants = instants.scatter(places.filter(counted), found)
        if not counted.all():
            found = self._from_spelling(rest.filter(~counted))
            instants = instants.scatter(places.filter(~counted), found)
        return instants

    def _from_iso(self, text: pl.Series) -> pl.Series:
        """The quick way, for the rows that are spelled like the first if that is ISO 8601."""
        first = next(iter(text.head(100).filter(text.head(100).str.contains(_ISO))), "")
        shape = re.fullmatch(_ISO + r"(Z|[-+][0-9]{2}:?[0-9]{2})?", first)
        if not shape:
            return pl.repeat(None, len(text), dtype=INSTANT, eager=True)
        ending = {None: "", "Z": "Z"}.get(shape[1], "%#z")
        pattern = f"%Y-%m-%d{first[10]}%H:%M:%S{'%.f' if '.' in first else ''}{ending}"
        parsed = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        return parsed.dt.replace_time_zone("UTC") if ending else self._localised(parsed)

    def _from_numbers(self, numbers: pl.Series, name: str) -> pl.Series:
        number = pl.first()
        if self.origin:
            origin = (
                self.origin
                if self.origin.tzinfo
                else self.origin.replace(tzinfo=ZoneInfo(self.zone))
            )
            unit = timedelta(**{self.unit: 1}).total_seconds()
            # Whole milliseconds, since a fraction of a day is not exact.
            micros = (number * unit * 1e3).round() * 1e3 + origin.timestamp() * 1e6
        else:
            low, high = _EPOCH_SECONDS
            micros = pl.coalesce(
                pl.when(number.is_between(low * per, high * per)).then(number * (1e6 / per))
                for per in (1, 1e3, 1e6, 1e9)
            )
        whole = micros.round().cast(pl.Int64, strict=False)
        instants = numbers.to_frame("number").select(whole.cast(INSTANT)).to_series()
        if not self.origin and instants.null_count() > len(numbers) / 2:
            remedy = (
                "Set file.time_origin to the moment that it counts from, and file.time_unit "
                "unless it counts seconds. A spreadsheet counts days from 1899-12-30."
                if self.order.setting.startswith("file.")
                else "Export it as dates."
            )
            raise Refused(f"{name} holds numbers that are no epoch time. {remedy}")
        return instants

    def _from_spelling(self, text: pl.Series) -> pl.Series:
        with_colons = (
            pl.first()
            .str.replace(r"^([0-9]{8})[T _]?([0-9]{2})([0-9]{2})([0-9]{2})", "$1 $2:$3:$4")
            .str.replace(r"^([0-9]{8})[T _]?([0-9]{2})([0-9]{2})$", "$1 $2:$3")
            .str.replace(r"([0-9]{2})[ -]([0-9]{2})\.([0-9]{2})\.([0-9]{2})", "$1 $2:$3:$4")
            .str.replace(r"([-/.][0-9]+) ([0-9]{2})([0-9]{2})([0-9]{2})$", "$1 $2:$3:$4")
        )
        parts = text.to_frame("text").select(
            with_colons.str.extract_groups(_SPELLED).struct.unnest()
        )
        days = self._days(parts["date"] + parts["year"].fill_null(""), text.name)
        zones = parts["zone"].drop_nulls().unique()
        offsets = {zone: self._offset_minutes(zone) for zone in zones}
        hour, minute, second = (
            pl.col(part).cast(pl.Int64).fill_null(0) for part in ("hour", "minute", "second")
        )
        half = pl.col("half").str.head(1).str.to_lowercase()
        valid = (
            (hour <= pl.when(half.is_null()).then(23).otherwise(12))
            & (minute < 60)
            & (second <= 60)
        )
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
        micros = pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64)
        clock = pl.duration(hours=hour, minutes=minute, seconds=second, microseconds=micros)
        parts = parts.with_columns(
            local=pl.when(valid).then(pl.lit(days).cast(pl.Datetime("us")) + clock),
            offset=pl.col("zone").replace_strict(offsets, default=None, return_dtype=pl.Int64),
        )
        shifted = (pl.col("local") - pl.duration(minutes="offset")).dt.replace_time_zone("UTC")
        instant = pl.when(pl.col("zone").is_null()).then(self._localised(parts["local"]))
        for zone in filter(_is_named_zone, zones):
            there = replace(self, zone=zone)._localised(parts["local"])
            instant = instant.when(pl.col("zone") == zone).then(there)  # type: ignore[assignment]
        return parts.select(instant.otherwise(shifted)).to_series()

    def _days(self, text: pl.Series, name: str) -> pl.Series:
        counts = dict(text.drop_nulls().alias("text").value_counts().iter_rows())
        readings = {spelled: _read_date(spelled) for spelled in counts}
        evidence, ambiguous = {True: 0, False: 0}, None
        for spelled, (day_first, month_first) in readings.items():
            # 26-01-05 could also have the year first, so it is no evidence of either.
            doubtful = re.fullmatch(r"\d\d-\d\d-\d\d", spelled) and (day_first or month_first)
            if doubtful or (day_first and month_first and day_first != month_first):
                ambiguous = f"Dates like 03/04/2026 in {name} can be read two ways"
            elif day_first != month_first:
                evidence[day_first is not None] += counts[spelled]
        chosen = 0 if self.order.decide(evidence, ambiguous) else 1
        days = {spelled: both[chosen] for spelled, both in readings.items()}
        return text.replace_strict(days, default=None, return_dtype=pl.Date)

    def _offset_minutes(self, zone: str) -> int | None:
        if offset := re.search(r"([-+])(\d{1,2}?):?(\d\d)?(?!\d|:)", zone):
            hours, minutes = int(offset[2]), int(offset[3] or 0)
            # A bare -420 may count minutes.
            valid = (
                not re.fullmatch(r"[-+]\d{3}", zone) and hours <= _MAX_OFFSET_HOURS and minutes < 60
            )
            return int(f"{offset[1]}1") * (hours * 60 + minutes) if valid else None
        for month in (1, 7):
            local = datetime(2024, month, 1, tzinfo=ZoneInfo(self.zone))
            if local.tzname() == zone.upper():
                return (local.utcoffset() or timedelta()) // timedelta(minutes=1)
        return _ZONE_HOURS[zone.upper()] * 60 if zone.upper() in _ZONE_HOURS else None

    def _localised(self, local: pl.Series) -> pl.Series:
        """A time that occurs twice is the first; one that the clocks skip is an hour later."""

        def placed(times: pl.Series) -> pl.Series:
            zoned = times.dt.replace_time_zone(self.zone, ambiguous="earliest", non_existent="null")
            return zoned.dt.convert_time_zone("UTC")

        instants = placed(local)
        if instants.null_count() > local.null_count():
            instants = instants.fill_null(placed(local + timedelta(hours=1)))
        return instants


def _is_named_zone(zone: str) -> bool:
    return "/" in zone and zone in _named_zones()


_named_zones = cache(available_timezones)


def _in_pairs(clock: pl.Series, width: int) -> pl.Series:
    paired = clock.str.zfill(width).str.replace_all("(..)", "$1:").str.strip_suffix(":")
    return paired.zip_with(clock.str.contains(f"^[0-9]{{1,{width}}}$"), clock)


def _read_date(text: str) -> tuple[date | None, date | None]:
    """The date if the day comes first, and if the month does. Most spellings leave no choice."""
    words = re.findall(r"[0-9]+|[^\W\d_]+", text[:60].lower())
    words = [word for word in words if not re.fullmatch(_FILLER, word)]
    if len(words) == 1 and re.fullmatch("[0-9]{8}", words[0]):
        words = [words[0][:4], words[0][4:6], words[0][6:]]
    if len(words) != 3:
        return None, None
    first, second, third = words
    if len(first) == 4 and first.isdigit():
        return (_date(first, second, third),) * 2
    if not second.isdigit():
        return (_date(third, second, first),) * 2
    if not first.isdigit():
        return (_date(third, first, second),) * 2
    return _date(third, second, first), _date(third, first, second)


def _date(year: str, month: str, day: str) -> date | None:
    try:
        full_year = {2: 2000, 4: 0}[len(year)] + int(year)
        return date(full_year, _MONTH_NUMBERS.get(month) or int(month), int(day))
    except (KeyError, ValueError, OverflowError):
        return None
