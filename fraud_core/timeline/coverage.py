"""Which transactions the labels cover: those for which no report means no fraud.

Take a transaction of 1 March whose reports take up to 30 days. It is covered if label files account
for every report date from 1 to 31 March. An export whose reports stop on 10 March does not,
whenever it is loaded, unless reports are so rare that three weeks without one are no surprise.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from fraud_core.timeline.arrivals import LabelFile, Part
from fraud_core.timeline.maturity import MATURE_SHARE
from fraud_core.timeline.silence import NEARBY_DAYS, is_by_chance, is_plausible_gap

Span = tuple[date, date]
DAY = timedelta(1)
# With fewer, an undated file's transactions don't show which days it was exported for.
REPORTS_TO_SHOW_A_SPAN = 30


@dataclass(frozen=True)
class Source:
    """One feed of labels, as a night knows it."""

    spans: list[Span]  # the report dates that it accounts for
    reports: Counter[date]
    daily_reports: float

    def covers(self, first: date, last: date) -> bool:
        return any(start <= first and last <= end for start, end in self.spans)


def sources(files: Sequence[LabelFile], night: date, delay_days: int) -> list[Source]:
    """`files` are those that had arrived, oldest first. The source with most reports leads."""
    names = dict.fromkeys(file.source for file in files)
    found = (_source([f for f in files if f.source == name], night, delay_days) for name in names)
    return sorted((each for each in found if each.spans), key=lambda each: -each.daily_reports)


def covered_parts(parts: Sequence[Part], feeds: Sequence[Source], maturity_days: int) -> set[int]:
    """The ids of those that their own label column covers, or label files do."""
    wait = timedelta(maturity_days)
    days = {part.business_day for part in parts}
    by_files = {day for day in days if _are_covering(feeds, day, day + wait)}
    return {part.part_id for part in parts if part.business_day in by_files} | {
        part.part_id for part in _with_a_credible_column(parts, feeds)
    }


def _are_covering(feeds: Sequence[Source], first: date, last: date) -> bool:
    """Nearly all reports must be accounted for. A lesser source counts from when it begins."""
    due = [feed for feed in feeds if feed is feeds[0] or feed.spans[0][0] <= first]
    covering = [feed.daily_reports for feed in due if feed.covers(first, last)]
    return bool(covering) and sum(covering) >= MATURE_SHARE * sum(f.daily_reports for f in due)


def _source(files: Sequence[LabelFile], night: date, delay_days: int) -> Source:
    reports: Counter[date] = Counter()
    total = 0
    for file in files:
        known = {day: n for day, n in zip(file.days, file.reports, strict=True) if day <= night}
        total += sum(known.values())
        reports.update(known if file.first_report else {})

    spans: list[Span] = []
    for first, last in sorted(_spans(files, delay_days)):
        if first > min(last, night):
            continue
        if spans and is_plausible_gap(reports, spans[-1][1] + DAY, first - DAY):
            first, last = spans[-1][0], max(last, spans.pop()[1])
        spans.append((first, min(last, night)))

    if spans and (unstated := [file for file in files if not file.stated_from]):
        start = min(file.first_day for file in unstated)
        earliest = start + timedelta(min(file.shortest_lag for file in files))
        if is_plausible_gap(reports, earliest, spans[0][0] - DAY):
            spans[0] = (min(start, spans[0][0]), spans[0][1])
    if spans and (unstated := [file for file in files if not file.stated_through]):
        end = min(night, max(file.arrival for file in unstated))
        if is_plausible_gap(reports, spans[-1][1] + DAY, end):
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
    length = sum((last - first).days + 1 for first, last in spans)
    return Source(spans, reports, total / max(length, 1))


def _spans(files: Sequence[LabelFile], delay_days: int) -> Iterator[Span]:
    """What each file covers by itself."""
    previous: date | None = None
    for file in files:
        if file.first_report and file.last_report:
            first, last = file.first_report, min(file.last_report, file.arrival)
            # A date that has not come yet may be mistyped, so it speaks for that one day only.
            ahead = () if file.stated_through else file.days
            yield from ((day, day) for day in ahead if day > max(last, file.stated_from or last))
        elif previous and file.first_night:
            first, last = previous, file.arrival
        else:
            first, last = _span_of_undated_history(file, delay_days)
        yield file.stated_from or first, file.stated_through or last
        previous = max(file.arrival, previous or file.arrival)


def _span_of_undated_history(file: LabelFile, delay_days: int) -> Span:
    """All the days stored, but for a start or an end for which it plainly has no reports."""
    first, last = file.first_day, file.arrival
    if sum(file.reports) >= REPORTS_TO_SHOW_A_SPAN:
        frauds = Counter(dict(zip(file.days, file.reports, strict=True)))
        if not is_plausible_gap(frauds, first, min(frauds) - DAY):
            first = min(frauds)
        if not is_plausible_gap(frauds, max(frauds) + DAY, last - timedelta(delay_days)):
            last = max(frauds)
    return first, last


def _with_a_credible_column(parts: Sequence[Part], feeds: Sequence[Source]) -> Iterator[Part]:
    """A run of parts with no fraud at all, where many were expected, was never labelled."""
    labelled = [part for part in parts if part.has_labels]
    start = 0
    for has_frauds, group in groupby(labelled, lambda part: part.column_frauds > 0):
        run = list(group)
        end = start + len(run)
        others = labelled[max(start - NEARBY_DAYS, 0) : start] + labelled[end : end + NEARBY_DAYS]
        start = end
        if has_frauds or is_by_chance(
            *_usual_frauds(others, parts, feeds), sum(part.transactions for part in run)
        ):
            yield from run


def _usual_frauds(
    labelled: Sequence[Part], parts: Sequence[Part], feeds: Sequence[Source]
) -> tuple[list[int], list[int]]:
    """Frauds and transactions: by other label columns, or else by each day's reports."""
    if labelled or not feeds:
        return [part.column_frauds for part in labelled], [part.transactions for part in labelled]
    sizes: Counter[date] = Counter()
    for part in parts:
        sizes[part.business_day] += part.transactions
    days = [day for day in sizes if feeds[0].covers(day, day)]
    return [feeds[0].reports[day] for day in days], [sizes[day] for day in days]
