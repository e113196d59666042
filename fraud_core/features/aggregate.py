"""A feature as data: a function of some values, over a window of the rows that share a key."""

from fraud_core.settings.section import Section

CARD = "card_id"
AMOUNT = "amount"
# A key that is no column: a card's payments that continue one running total. See `series.py`.
SERIES = "~series"
WINDOWS = (1, 7, 30)  # days
MEMORY_DAYS = 180  # for frauds alone

Key = tuple[str, ...]


class Aggregate(Section):
    function: str  # its name in `functions`
    key: Key = ()  # the columns that history is looked up by; none for a feature of the row alone
    values: tuple[str, ...] = ()  # the columns that the function reads
    window: int = 0  # in the function's own unit, if it takes one


def key_name(key: Key) -> str:
    return "+".join(key)


def key_in_words(key: Key) -> str:
    """`card, address and product`."""
    *first, last = ({CARD: "card", SERIES: "running total"}.get(name, name) for name in key)
    return f"{', '.join(first)} and {last}" if first else last
