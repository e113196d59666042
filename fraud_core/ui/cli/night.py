"""Loading files, and scoring them."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import click

from fraud_core.errors import Refused
from fraud_core.ui.cli.common import DAY, workspace

FILES = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
ACCEPT = click.option(
    "--accept", is_flag=True, help="Load them despite the checks that they fail, and name those."
)


@click.command()
@click.option("--history", is_flag=True, help="Learn from these files, and never score them.")
@ACCEPT
@FILES
def ingest(history: bool, accept: bool, files: tuple[Path, ...]) -> None:
    """Validate and store files of transactions."""
    from fraud_core.jobs.loading.ingest import ingest_file

    opened = workspace()
    _load_each(files, lambda path: ingest_file(opened, path, history, accept))


@click.command()
@click.option("--history", is_flag=True, help="Known from their own dates, not from today.")
@click.option("--from", "first", type=DAY, metavar="DAY", help="The first report date they cover.")
@click.option("--through", "last", type=DAY, metavar="DAY", help="The last report date they cover.")
@ACCEPT
@FILES
def labels(
    history: bool,
    first: datetime | None,
    last: datetime | None,
    accept: bool,
    files: tuple[Path, ...],
) -> None:
    """Store chargebacks and other late reports."""
    from fraud_core.jobs.loading.chargebacks import Stated, load_labels

    opened = workspace()
    stated = Stated(first.date() if first else None, last.date() if last else None)
    _load_each(files, lambda path: load_labels(opened, path, accept, history, stated))


@click.command()
def score() -> None:
    """Score what awaits a score, and write alerts and savings."""
    from fraud_core.jobs.night.nightly import score_now

    if not score_now(workspace()):
        click.echo("Nothing awaits a score.")


@click.command()
def nightly() -> None:
    """Run the whole night: inbox, labels, scores, savings, monitoring."""
    from fraud_core.jobs.night.nightly import nightly

    nightly(workspace())


def _load_each(files: tuple[Path, ...], load: Callable[[Path], object]) -> None:
    """One refused file doesn't hold up the others."""
    refusals = []
    for path in files:
        try:
            load(path)
        except Refused as refusal:
            refusals.append(str(refusal))
    if refusals:
        raise Refused("\n".join(refusals))


COMMANDS = [ingest, labels, score, nightly]
