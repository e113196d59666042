"""`fraud lists`: the values that a rule looks up with `IN @name`."""

from datetime import datetime
from typing import IO

import click

from fraud_core.ui.cli.common import DAY, print_table, workspace

SHOWN = 50

_note = click.option("--note", help="Why, for the trail.")
_cards = click.option(
    "--cards/--not-cards",
    "are_cards",
    default=None,
    help="Whether long numbers are cards. Needed only if most are no valid card numbers.",
)


@click.group()
def lists() -> None:
    """Keep lists of cards, merchants or other values, for rules such as: card_id IN @breach."""


@lists.command()
@click.argument("name")
@click.argument("file", type=click.File("rb"))
@click.option("--until", type=DAY, metavar="DAY", help="The last business day they are listed.")
@_note
@_cards
def add(
    name: str, file: IO[bytes], until: datetime | None, note: str | None, are_cards: bool | None
) -> None:
    """Put the values of FILE, one a line, on a list. FILE may be - for standard input."""
    from fraud_core.intake.list_file import read_lines
    from fraud_core.jobs.desk import list_editing

    opened, last_day = workspace(), until.date() if until else None
    added = list_editing.add_to_list(opened, name, read_lines(file), last_day, note, are_cards)
    with opened.transaction() as tx:
        found = list_editing.find(tx, name)
    click.echo(f"Added {added:,} to @{found.name}, which now has {found.entries:,}.")
    if not found.rules:
        example = f'fraud rules add {found.name} --alert "card_id IN @{found.name}"'
        click.echo(f"No rule uses it yet. For a list of cards: {example}")


@lists.command()
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@_note
@_cards
def remove(name: str, file: IO[bytes] | None, note: str | None, are_cards: bool | None) -> None:
    """Take the values of FILE off a list or, with no FILE, remove the whole list."""
    from fraud_core.intake.list_file import read_lines
    from fraud_core.jobs.desk import list_editing

    if file:
        count = list_editing.remove_from_list(workspace(), name, read_lines(file), note, are_cards)
        click.echo(f"Took {count:,} off the list.")
    else:
        count = list_editing.remove_list(workspace(), name, note)
        click.echo(f"Removed the list, which had {count:,}.")


@lists.command()
@click.argument("name", required=False)
@click.option("--all", "show_all", is_flag=True, help=f"Every value, and not the first {SHOWN}.")
def show(name: str | None, show_all: bool) -> None:
    """Every list or, given a NAME, its values."""
    from fraud_core.jobs.desk import list_editing
    from fraud_core.store import rulebook

    with workspace().transaction(snapshot=True) as tx:
        found = [list_editing.find(tx, name)] if name else rulebook.lists(tx)
        entries = rulebook.entries(tx, found[0].name, None if show_all else SHOWN) if name else []
    if not found:
        click.echo("There is no list yet. Make one with `fraud lists add NAME FILE`.")
    elif not name:
        print_table(
            ["list", "values", "used by", "changed", "by"],
            (
                (e.name, f"{e.entries:,}", ", ".join(e.rules), e.changed_at.date(), e.changed_by)
                for e in found
            ),
        )
    else:
        print_table(
            ["value", "until", "added", "by", "note"],
            ((e.value, e.until, e.added_at.date(), e.added_by, e.note) for e in entries),
        )
        if more := found[0].entries - len(entries):
            click.echo(f"{more:,} more are shown with --all.")


COMMANDS = [lists]
