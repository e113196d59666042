"""`fraud report` and `fraud status`."""

from pathlib import Path

import click

from fraud_core.ui.cli.common import print_table, workspace


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it.  [default: report.html in the workspace]",
)
def report(output: Path | None) -> None:
    """Write the report, one HTML page, and print its path."""
    from fraud_core.jobs.monitoring.report import write_report

    click.echo(write_report(workspace(), output))


@click.command()
@click.option(
    "--acknowledge", is_flag=True, help="Mark the present findings as seen. New ones still count."
)
def status(acknowledge: bool) -> None:
    """Show every check. Exits with 1 when something needs a person."""
    from fraud_core.jobs.monitoring import status as job
    from fraud_core.monitoring.checks import conclusion, needing_attention

    opened = workspace()
    if acknowledge:
        job.acknowledge(opened)
    found = job.read_status(opened)
    click.echo(f"{found.headline}\n")
    print_table(
        ["Check", "State", "Finding"],
        [(c.title, c.state.replace("attention", "ATTENTION"), c.message) for c in found.checks],
    )
    click.echo(f"\n{conclusion(found.checks)}")
    if needing_attention(found.checks):
        raise SystemExit(1)


COMMANDS = [report, status]
