"""Month-end: `fraud close` and `fraud statement`."""

import sys
from datetime import datetime
from typing import TYPE_CHECKING

import click

from fraud_core.ui.cli.common import visible, workspace
from fraud_core.ui.cli.sql import aligned, write_csv

if TYPE_CHECKING:
    from fraud_core.store.statements import Statement

MONTH = click.DateTime(["%Y-%m"])


@click.command()
@click.argument("month", type=MONTH, metavar="MONTH")
@click.option("--note", help="Kept with the statement.")
def close(month: datetime, note: str | None) -> None:
    """Store the statement of a MONTH that has ended, such as 2025-03.

    It never changes, and can't be undone. Whatever changes the month later is an adjustment.
    """
    from fraud_core.jobs import month_end
    from fraud_core.jobs.monitoring import report

    opened = workspace()
    _show(month_end.close(opened, month.date(), note))
    report.refresh(opened)


@click.command()
@click.argument("month", type=MONTH, metavar="[MONTH]", required=False)
@click.option("--csv", "as_csv", is_flag=True, help="Write every figure and adjustment as CSV.")
def statement(month: datetime | None, as_csv: bool) -> None:
    """Show a closed MONTH, or all of them, with the adjustments since."""
    from fraud_core.jobs import month_end
    from fraud_core.ui import statement_layout

    found = month_end.read(workspace(), month.date() if month else None)
    if as_csv:
        write_csv(statement_layout.entries(found))
        return
    for number, each in enumerate(found):
        click.echo("\n" * bool(number), nl=False)
        _show(each)


def _show(statement: "Statement") -> None:
    from fraud_core.ui import statement_layout

    closing = statement.closing
    lines = [
        f"{closing.month:%Y-%m}, closed by {closing.closed_by} on {closing.closed_at:%Y-%m-%d}",
        *([f"Note: {closing.note}"] if closing.note else []),
        "",
        *aligned(statement_layout.summary(statement), sys.maxsize),
        "",
        *statement_layout.basis(statement),
    ]
    click.echo("\n".join(map(visible, lines)))


COMMANDS = [close, statement]
