"""`fraud sql`: one query's result, for a terminal or a spreadsheet."""

import csv
import re
import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from fraud_core.ui.cli.common import visible, workspace

if TYPE_CHECKING:
    from fraud_core.store.own_sql import Answer

_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n]")


# Unknown options pass, so that a query may begin with a `--` comment.
@click.command("sql", context_settings={"ignore_unknown_options": True})
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV that is safe in a spreadsheet.")
def run_sql(query: str, as_csv: bool) -> None:
    """Run QUERY, or with - the SQL on standard input, and show its result.

    Names in the schema fraud need no prefix: fraud sql "SELECT * FROM review_queue LIMIT 10"
    """
    result = _run(sys.stdin.read() if query == "-" else query)
    if not result.columns:
        click.echo(result.status, err=as_csv)
    elif as_csv:
        write_csv(result)
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        click.echo("\n".join(aligned(result, width)))


def _run(query: str) -> "Answer":
    from fraud_core.errors import FraudError
    from fraud_core.store import own_sql

    opened = workspace()
    url = opened.migrated_url
    try:
        return own_sql.run(url, opened.settings.timezone, query)
    except own_sql.QueryFailed as failure:
        from fraud_core.privacy import scrub

        raise FraudError("\n".join(visible(scrub(line)) for line in failure.args)) from None


def write_csv(result: "Answer") -> None:
    def as_text(cell: str | None) -> str:
        text = visible(cell or "", keep="\t\n")
        return f"'{text}" if _FORMULA.match(text) else text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(as_text, result.columns))
    for row in result.rows:
        cells = zip(row, result.is_number, strict=True)
        writer.writerow(cell if is_number else as_text(cell) for cell, is_number in cells)


def aligned(result: "Answer", width: int) -> Iterator[str]:
    """A table, or one column to a line where a table would be wider than `width`."""
    from rich.cells import cell_len

    header, *rows = ([visible(c or "") for c in row] for row in [result.columns, *result.rows])
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]

    def padded(cell: str, size: int, is_number: bool = False) -> str:
        space = " " * (size - cell_len(cell))
        return space + cell if is_number else cell + space

    if rows and sum(widths) + 2 * (len(widths) - 1) > width:
        longest = max(map(cell_len, header))
        for row in rows:
            for name, cell in zip(header, row, strict=True):
                yield f"{padded(name, longest)}  {cell}".rstrip()
            yield ""
    else:
        for row in [header, ["-" * size for size in widths], *rows]:
            yield "  ".join(map(padded, row, widths, result.is_number)).rstrip()


COMMANDS = [run_sql]
