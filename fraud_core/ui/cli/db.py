"""The workspace's database."""

from pathlib import Path

import click

from fraud_core.ui.cli.common import workspace


@click.group()
def db() -> None:
    """The database: its address, backups and restores."""


@db.command()
def url() -> None:
    """Print a URL that psql accepts. It holds the owner's password."""
    click.echo(workspace().migrated_url)


@db.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the data, the settings, the card key and the reviewers' logins to FILE."""
    from fraud_core.jobs.admin.backup import back_up

    back_up(workspace(), file)
    size = file.stat().st_size / 1e6
    click.echo(f"Wrote {file} ({size:,.1f} MB). It holds secrets and is not encrypted.")


@db.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Bring a backup back, in a new folder or a workspace that has no data."""
    from fraud_core.jobs.admin import backup
    from fraud_core.workspace import config_path

    click.echo(f"Restored {file} into {backup.restore(config_path(), file).root}")


COMMANDS = [db]
