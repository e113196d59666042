"""Which aggregates each kind of key gets."""

from collections.abc import Iterable, Iterator, Mapping

from fraud_core.features.aggregate import AMOUNT, CARD, MEMORY_DAYS, WINDOWS, Aggregate, Key
from fraud_core.settings.data import Role

MINUTES = (10, 60, 24 * 60)
RECENT_DAYS = (1, 7, 14)
WEEK, MONTH = WINDOWS[1:]
REMEMBERING = ("remembered_frauds", "remembered_rate", "verdict_frauds")


def of_roles(
    roles: Mapping[str, Role], has_card: bool, has_approved: bool
) -> tuple[Aggregate, ...]:
    """Models of feature version 1 store no list and are given this one, so it may only grow."""
    entities, numeric, categories = (
        sorted(name for name in roles if roles[name] == role)
        for role in ("entity", "numeric", "categorical")
    )
    found = list(_each((), "amount", "cents", "hour", *["approved"] * has_approved))
    found += _by_value((), "number", numeric)
    found += _by_value((), "category", categories)
    if has_card:
        found += [*_of_the_card((CARD,)), *_of_known_frauds((CARD,))]
    for name in entities:
        found += _each((name,), "daily_count", "busyness", windows=[MONTH])
        found += _each((name,), *["declines"] * has_approved)
        found += _of_known_frauds((name,))
    for name in categories:
        found += _each((name,), "fraud_lift", "share")
    for name in entities + categories:
        found += _each((name,), "amount_to_mean", *["share_of_card"] * has_card)
    return tuple(found)


def of_memory(key: Key) -> Iterator[Aggregate]:
    """Frauds from beyond the window, and reviewers' verdicts."""
    yield from _each(key, *REMEMBERING, windows=[MEMORY_DAYS])
    yield from _each(key, "verdict_share")


def of_a_link(key: Key) -> Iterator[Aggregate]:
    yield from of_memory(key)
    yield from _each(key, "fraud_rate", windows=[WEEK, MONTH])
    yield from _each(key, "daily_count", windows=WINDOWS)
    yield from _each(key, "last_fraud", "last_genuine", "first_seen")
    yield from _each(key, "since_previous", "until_next")
    if AMOUNT not in key:
        yield from _each(key, "amount_to_mean")


def of_numbers(key: Key, names: Iterable[str]) -> Iterator[Aggregate]:
    others = [name for name in names if name not in key]
    yield from _by_value(key, "above_usual", [name for name in others if name != AMOUNT])
    yield from _by_value(key, "above_previous", others)


def of_variety(key: Key, names: Iterable[str]) -> Iterator[Aggregate]:
    others = [name for name in names if name not in key]
    for days in (1, MONTH):
        yield from _by_value(key, "distinct", others, days)


def of_resemblance(names: Iterable[str]) -> Iterator[Aggregate]:
    values = tuple(names)
    for function in ("like_fraud", "unlike_fraud", "like_genuine", "unlike_genuine", "closer"):
        yield Aggregate(function=function, key=(CARD,), values=values)


def _of_the_card(key: Key) -> Iterator[Aggregate]:
    yield from _each(key, "amount_to_median", "median_amount", "amount_to_largest")
    yield from _each(key, "unusual_amounts", windows=RECENT_DAYS)
    yield from _each(key, "largest_today", "smallest_today", "largest_lately", "declines")
    yield from _each(key, "recent_count", "recent_spend", windows=MINUTES)
    yield from _each(key, "count_next_hour", "since_previous", "until_next")
    yield from _each(key, "daily_count", "daily_spend", windows=WINDOWS)


def _of_known_frauds(key: Key) -> Iterator[Aggregate]:
    yield from _each(key, "frauds", "fraud_rate", windows=WINDOWS)
    yield from _each(key, "last_fraud", "first_fraud", "last_genuine", "run_start", "run_length")


def _each(key: Key, *functions: str, windows: Iterable[int] = (0,)) -> Iterator[Aggregate]:
    for window in windows:
        yield from (Aggregate(function=name, key=key, window=window) for name in functions)


def _by_value(key: Key, function: str, names: list[str], window: int = 0) -> Iterator[Aggregate]:
    return (Aggregate(function=function, key=key, values=(name,), window=window) for name in names)
