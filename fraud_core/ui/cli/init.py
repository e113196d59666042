"""`fraud init`."""

import os
import shlex
import textwrap
from pathlib import Path

import click

_NAMES_SHOWN = 10


@click.command()
@click.argument("sample", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--id", multiple=True, metavar="COLUMN", help="The transaction's id.")
@click.option("--time", multiple=True, metavar="COLUMN", help="Repeat it for a date and a time.")
@click.option("--amount", metavar="COLUMN", help="The amount.")
@click.option("--label", metavar="COLUMN", help="Whether it was fraud.")
@click.option("--card", multiple=True, metavar="COLUMN", help="The card.")
@click.option("--encoding", metavar="NAME", help="Its code page, such as cp1252, if not Unicode.")
@click.option("--force", is_flag=True, help="Replace a fraud.toml that is there.")
def init(
    sample: Path, encoding: str | None, force: bool, **named: str | tuple[str, ...] | None
) -> None:
    """Write a fraud.toml from a SAMPLE of your transactions.

    Any column that you do not name is guessed.
    """
    from fraud_core.intake.sample.template import left_out_lines
    from fraud_core.jobs.admin.new_workspace import init_workspace

    config = Path(os.environ.get("FRAUD_CONFIG") or ".")
    if config.is_dir() or not (config.suffix or config.exists()):
        config /= "fraud.toml"
    chosen = {role: _listed(names) for role, names in named.items() if names}
    started = init_workspace(sample, config, chosen, force, encoding)

    click.echo(f"Wrote {config}, with these columns:")
    for role, value in started.guess.columns.items():
        if names := _listed(value):
            more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
            click.echo(f"  {role:<13}{', '.join(names[:_NAMES_SHOWN])}{more}")
    for line in left_out_lines(started.guess):
        click.echo(f"  {line}")
    if started.summary:
        click.echo("\nRead that way, the sample holds:")
    for name, figure in started.summary.items():
        click.echo(f"  {name:<13}{figure}")
    click.echo("\nTo check:")
    for note in [*started.guess.notes, "Set timezone and [costs] before the first load."]:
        click.echo(textwrap.fill(note, 98, initial_indent="  - ", subsequent_indent="    "))
    click.echo(f"\nThen: fraud ingest --history {shlex.quote(str(sample))} && fraud train")


def _listed(names: str | tuple[str, ...] | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


COMMANDS = [init]
