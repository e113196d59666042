"""`fraud fetch`."""

from datetime import datetime

import click

from fraud_core.ui.cli.common import workspace


@click.command()
@click.argument("name")
@click.option("--history", is_flag=True, help="Load the rows as history, which is never scored.")
@click.option("--accept", is_flag=True, help="Load them despite the checks that they fail.")
@click.option(
    "--from",
    "again",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DAY",
    help="Take every row from this day on, even those read or retracted before.",
)
def fetch(name: str, history: bool, accept: bool, again: datetime | None) -> None:
    """Load the new rows of the query NAME in fraud.toml, as each night does."""
    from fraud_core.jobs.loading.from_queries import load_query

    load_query(workspace(), name, history, accept, again.date() if again else None)


COMMANDS = [fetch]
