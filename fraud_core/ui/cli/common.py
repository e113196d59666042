"""What the commands share. Heavy imports stay inside functions, so that `--help` is quick."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fraud_core.workspace import Workspace

DAY = click.DateTime(["%Y-%m-%d"])
# What a terminal would obey, or would use to reorder the text around it.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def workspace() -> "Workspace":
    from fraud_core.workspace import Workspace

    return Workspace.open()


def visible(text: str, keep: str = "") -> str:
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns. Cells are plain text, never markup, and are never cut short."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(name), overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        cells = ("" if cell is None else visible(str(cell), keep="\t\n") for cell in row)
        table.add_row(*map(Text, cells))
    console = Console()
    if not console.is_terminal:
        console.width = 100_000
    with console.capture() as drawn:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))
