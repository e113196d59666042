"""`fraud reviewer`: who may work the queue."""

from dataclasses import astuple

import click

from fraud_core.ui.cli.common import print_table, workspace


@click.group()
def reviewer() -> None:
    """Give people a login that can review alerts and do nothing else."""


@reviewer.command()
@click.argument("name")
@click.option("--existing", is_flag=True, help="Let in a login that the server already has.")
@click.option(
    "--lead/--no-lead",
    default=None,
    help="A lead also reads every table and the report, and changes rules and lists.",
)
def add(name: str, existing: bool, lead: bool | None) -> None:
    """Make the login NAME and show its password, once. Run it again for a new password."""
    from fraud_core.jobs.admin import reviewers

    if existing:
        reviewers.admit_existing(workspace(), name, lead)
        click.echo(f"{name} may now review. The views and functions are in the schema fraud.")
        return
    login = reviewers.add_reviewer(workspace(), name, lead)
    for field in ("host", "port", "database", "user", "password"):
        click.echo(f"{field + ':':<10}{getattr(login, field)}")
    click.echo(f"\nThe password is not shown again. To connect:\n  psql '{login.url}'")


@reviewer.command()
@click.argument("name")
def remove(name: str) -> None:
    """End NAME's access and claims. Their verdicts stay."""
    from fraud_core.jobs.admin import reviewers

    dropped = reviewers.remove_reviewer(workspace(), name)
    click.echo(f"{name} may no longer review{', and the login is dropped' if dropped else ''}.")


@reviewer.command("list")
def list_() -> None:
    """Show the reviewers and their work."""
    from fraud_core.jobs.admin import reviewers

    if found := reviewers.list_reviewers(workspace()):
        print_table(list(vars(found[0])), map(astuple, found))
    else:
        click.echo("There are no reviewers yet. Add one with `fraud reviewer add NAME`.")


COMMANDS = [reviewer]
