"""Long lists, a page at a time. None is counted: one row more than a page shows that it goes on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from flask import request, url_for

T = TypeVar("T")
ROWS = 50
LAST_PAGE = 100_000


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    earlier: str | None = None  # the addresses of its neighbours
    later: str | None = None


def paged(read: Callable[[int, int], Sequence[T]], **arguments: object) -> Page[T]:
    """`read` takes the rows to skip and to take. `arguments` are kept in the links."""
    number = min(max(request.args.get("page", 1, int), 1), LAST_PAGE)
    rows = read((number - 1) * ROWS, ROWS + 1)

    def link(page: int) -> str:
        return url_for(str(request.endpoint), **{**arguments, "page": page})  # type: ignore[arg-type]

    return Page(
        rows[:ROWS],
        link(number - 1) if number > 1 else None,
        link(number + 1) if len(rows) > ROWS else None,
    )


def paged_list(rows: Sequence[T], **arguments: object) -> Page[T]:
    return paged(lambda skip, take: rows[skip : skip + take], **arguments)
