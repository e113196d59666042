"""`fraud explain`."""

import click

from fraud_core.ui.cli.common import visible, workspace


@click.command()
@click.argument("transaction_id")
def explain(transaction_id: str) -> None:
    """Say why a scored transaction was or was not alerted, and what became of it."""
    from fraud_core.jobs import explaining
    from fraud_core.ui.explanation import sections

    blocks = (
        "\n  ".join(map(visible, [section.title, *section.lines]))
        for section in sections(explaining.explain(workspace(), transaction_id))
    )
    click.echo("\n\n".join(blocks))


COMMANDS = [explain]
