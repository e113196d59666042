from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraud_core.errors import Refused
from fraud_core.intake.conventions import day_order
from fraud_core.intake.times import TimeReader
from tests.intake.samples import with_columns

INSTANT = datetime(2026, 3, 14, 13, 5, tzinfo=UTC)
MOMENTS = st.lists(
    st.datetimes(datetime(2001, 1, 1), datetime(2068, 1, 1)).map(
        lambda moment: moment.replace(microsecond=0, tzinfo=UTC)
    ),
    min_size=1,
    max_size=10,
)


def times(*columns, zone="UTC", day_first=None):
    cells = [pl.Series("time", column) for column in columns]
    return TimeReader(zone, day_order("file", day_first, {})).read(cells).to_list()


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T13:05:00Z", "2026-03-14 13:05", "2026-03-14T14:05:00.000+01:00",
        "2026-03-14 08:05:00 -0500", "2026-03-14 18:35:00+05:30", "2026-03-14 14:05:00+01",
        "2026-03-14 13:05:00 UTC", "2026-03-14 14:05:00 CET", "2026-03-14 14:05 GMT+1",
        "2026/3/14 13:05", "14.03.2026 13:05", "14/03/26 13:05", "3/14/2026 1:05 PM",
        "14-Mar-26 13:05", "14MAR2026:13:05:00", "March 14th, 2026 at 1:05 p.m.",
        "14. März 2026, 13:05", "Sat, 14 Mar 2026 13:05:00 GMT", "Sat Mar 14 13:05:00 UTC 2026",
        "Sat Mar 14 13:05:00 2026", "20260314130500", "20260314T130500Z", "202603141305",
        "2026-03-14-13.05.00.000000", "1773493500", "1773493500000", "1.7734935e9",
        "2026-03-14T14:05:00+01:00[Europe/Berlin]", "2026-03-14 14:05:00 Europe/Berlin",
        "2026-03-14 09:05:00 America/New_York",
    ],
)  # fmt: skip
def test_spellings(text):
    assert times([text]) == [INSTANT]


@pytest.mark.parametrize(
    "text",
    ["2026-02-30 10:00:00", "2026-03-14 25:00:00", "2026-03-14 13:05 XYZ", "2026-03-14 13:05 IST",
     "2026-03-14 13:05 PM", "2026-03-14 13:05 -420", "13:05", "March 2026",
     "0001-01-01 00:00:00", "1234567890", "", "n/a"],
)  # fmt: skip
def test_no_time_is_invented(text):
    assert times(["2026-03-14 13:05:00"] * 2 + [text]) == [INSTANT, INSTANT, None]


@settings(max_examples=50)
@given(
    MOMENTS,
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%b %d, %Y", "%d %B %Y"]),
    st.sampled_from([" %H:%M:%S%z", "T%H:%M:%S.%f%z", " %I:%M:%S %p %z"]),
    st.integers(-48, 56),
)
def test_any_instant_in_any_style_reads_back(moments, day, clock, quarter_hours):
    zone = timezone(timedelta(minutes=15 * quarter_hours))
    texts = [moment.astimezone(zone).strftime(day + clock) for moment in moments]
    assert times(texts, day_first=day.startswith("%d")) == moments


@settings(max_examples=30)
@given(MOMENTS, st.sampled_from([1, 10**3, 10**6, 10**9]), st.sampled_from([int, str]))
def test_epochs_read_back(moments, per_second, kind):
    assert times([kind(int(moment.timestamp()) * per_second) for moment in moments]) == moments


@settings(max_examples=50)
@given(MOMENTS, st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S"]))
def test_day_order_is_right_or_refused(moments, style):
    texts = [moment.strftime(style) for moment in moments]
    if max(m.day for m in moments) <= 12 and any(m.day != m.month for m in moments):
        with pytest.raises(Refused, match=r"file\.day_first"):
            times(texts)
    else:
        assert times(texts) == moments


@pytest.mark.parametrize(
    "parts",
    [("2026-03-14", "13:05"), ("20260314", "130500"), ("2026", "3", "14", "13:05"),
     ("13:05", "14/03/2026"), ("2026-03-14 14:05:00", "CET"), ("3/14/26", "9:05 AM", "EDT")],
)  # fmt: skip
def test_several_columns(parts):
    assert times(*([part] for part in parts)) == [INSTANT]


def test_an_earlier_file_decides_the_day_order(read):
    formats = read(with_columns(time=["31/03/2026"])).formats
    assert read(with_columns(time=["03/04/2026"]), formats).rows["business_day"][0].month == 4
    with pytest.raises(Refused, match="earlier files had the day first"):
        read(with_columns(time=["04/13/2026"]), formats)
    with pytest.raises(Refused, match=r"file\.day_first says the day first"):
        read(with_columns(time=["04/13/2026"]), file={"day_first": True})


def test_a_year_first_date_is_not_taken_for_a_day(read):
    with pytest.raises(Refused, match="two ways"):
        read(with_columns(time=["26-03-14"]))


def test_daylight_saving(read):
    content = with_columns(time=["2024-10-27 02:30", "2024-03-31 02:30", "2024-06-01T22:30:00Z"])
    assert read(content, timezone="Europe/Berlin").rows["occurred_at", "business_day"].rows() == [
        (datetime(2024, 10, 27, 0, 30, tzinfo=UTC), date(2024, 10, 27)),
        (datetime(2024, 3, 31, 1, 30, tzinfo=UTC), date(2024, 3, 31)),
        (datetime(2024, 6, 1, 22, 30, tzinfo=UTC), date(2024, 6, 2)),
    ]


def test_a_file_may_have_its_own_zone(read):
    content = with_columns(time=["2026-03-14 02:00:00"])
    rows = read(content, timezone="America/New_York", file={"timezone": "UTC"}).rows
    assert rows["business_day"][0] == date(2026, 3, 13)


def test_counted_time(read):
    content, origin = with_columns(time=["0", "1e+05"]), datetime(2013, 9, 1, tzinfo=UTC)
    instants = read(content, file={"time_origin": origin}).rows["occurred_at"].to_list()
    assert instants == [origin, origin + timedelta(seconds=100_000)]
    with pytest.raises(Refused, match=r"file\.time_origin"):
        read(content)
    serial = {"time_origin": date(1899, 12, 30), "time_unit": "days"}
    assert (
        read(with_columns(time=["46095.5451388889"]), file=serial).rows["occurred_at"][0] == INSTANT
    )
