from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

from fraud_core.timeline import coverage
from fraud_core.timeline.arrivals import LabelFile, Part

WAIT = 7


def day(number):
    return date(2025, 1, 6) + timedelta(int(number))


def dated(numbers, arrival=44, first_night=None, source="labels", **more):
    counts = Counter(map(day, numbers))
    span = min(counts, default=None), max(counts, default=None)
    known = first_night and day(first_night)
    return LabelFile(
        source, known, day(0), day(arrival), *span, [*counts], [*counts.values()], **more
    )


def busy(first, last, a_day=12):
    return np.repeat(np.arange(first, last + 1), a_day)


def covered(*files, days=45, frauds=None, night=date.max):
    parts = [
        Part(n, n, day(n), day(n), 1000, "history", bool(frauds), None, frauds[n] if frauds else 0)
        for n in range(days)
    ]
    return sorted(coverage.covered_parts(parts, coverage.sources(files, night, WAIT), WAIT))


def test_a_file_covers_the_report_dates_that_it_spans():
    assert covered(dated(busy(1, 44))) == [*range(38)]
    assert covered(dated(busy(1, 23))) == [*range(17)]
    assert covered(dated(busy(20, 44))) == [*range(20, 38)]
    assert covered(dated(busy(1, 44)), night=day(20)) == [*range(14)]


def test_a_missing_week_leaves_a_hole_and_a_holiday_none():
    assert covered(dated(busy(1, 15)), dated(busy(23, 44))) == [*range(9), *range(23, 38)]
    assert covered(dated(busy(1, 15)), dated(busy(17, 44))) == [*range(38)]


def test_weekends_are_no_gap_in_a_feed_that_has_none_then():
    files = [dated(busy(n, n), arrival=n) for n in range(45) if n % 7 < 5]
    assert covered(*files) == [*range(38)]


@pytest.mark.parametrize("seed", range(20))
def test_a_small_merchants_sparse_chargebacks_cover_their_days(seed):
    numbers = np.sort(np.random.default_rng(seed).integers(3, 200, 20))
    assert covered(dated(numbers, arrival=199), days=200) == [*range(193)]
    singly = [dated([n], arrival=n) for n in numbers]
    assert covered(*singly, days=200) == [*range(numbers[-1] - WAIT + 1)]


def test_one_mistyped_date_covers_nothing_more():
    assert covered(dated([*busy(1, 23), 400], arrival=23)) == [*range(17)]


def test_a_person_may_state_what_a_file_covers():
    stated = dated(busy(20, 30), stated_from=day(0), stated_through=day(40))
    assert covered(stated) == [*range(34)]
    assert covered(dated(busy(1, 44), stated_from=day(10), stated_through=day(30))) == [
        *range(10, 24)
    ]


def test_a_header_alone_covers_the_time_since_the_last_file():
    assert covered(dated([])) == [*range(38)]
    quiet = dated([], arrival=44, first_night=44)
    assert covered(dated(busy(1, 30), arrival=30), quiet) == [*range(38)]
    assert covered(dated(busy(1, 23), arrival=43), quiet) == [*range(17)]


def test_an_undated_export_that_plainly_stops_early_covers_only_its_days():
    def undated(last):
        days = [day(n) for n in range(last + 1)]
        return LabelFile("labels", None, day(0), day(44), None, None, days, [12] * len(days))

    assert covered(undated(38)) == [*range(38)]
    assert covered(undated(20)) == [*range(14)]


def test_each_source_must_cover_a_day_once_it_has_begun():
    disputes, warnings = busy(1, 44), busy(20, 35, a_day=5)
    assert covered(dated(disputes), dated(warnings, source="warnings")) == [*range(29)]
    assert covered(dated(busy(20, 44)), dated(busy(1, 44, 5), source="warnings")) == [
        *range(20, 38)
    ]


def test_a_label_column_covers_its_rows_unless_it_lacks_the_frauds_expected():
    assert covered(frauds=[12] * 44 + [0]) == [*range(44)]
    assert covered(frauds=[3] * 30 + [0] * 15) == [*range(30)]
    assert covered(frauds=[1, 0, 0, 0, 0] * 9) == [*range(45)]
