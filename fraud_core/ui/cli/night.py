"""Loading files, and scoring them."""

from collections.abc import Callable
from pathlib import Path

import click

from fraud_core.errors import Refused
from fraud_core.ui.cli.common import workspace

FILES = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))


@click.command()
@click.option("--history", is_flag=True, help="Learn from these files, and never score them.")
@click.option("--accept", is_flag=True, help="Load them even though validation fails.")
@FILES
def ingest(history: bool, accept: bool, files: tuple[Path, ...]) -> None:
    """Validate and store files of transactions."""
    from fraud_core.jobs.loading.ingest import ingest_file

    opened = workspace()
    _load_each(files, lambda path: ingest_file(opened, path, history, accept))


@click.command()
@click.option("--accept", is_flag=True, help="Trust them though many are bad or match nothing.")
@FILES
def labels(accept: bool, files: tuple[Path, ...]) -> None:
    """Store chargebacks and other late reports."""
    from fraud_core.jobs.loading.chargebacks import load_labels

    opened = workspace()
    _load_each(files, lambda path: load_labels(opened, path, accept))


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
