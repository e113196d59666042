"""`fraud console`."""

import click

from fraud_core.ui.cli.common import workspace


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="In place of console.port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--migrate/--no-migrate",
    default=True,
    help="Without migrating, FRAUD_DATABASE_URL needs no user or password.",
)
def console(port: int | None, host: str, migrate: bool) -> None:
    """Serve the reviewers' pages, in the foreground. `fraud up` starts them too."""
    from fraud_core.local.background_console import usual_port
    from fraud_core.ui.console import app

    opened = workspace()
    _ = opened.migrated_url if migrate else opened.database_url
    port = port or usual_port(opened)
    server = app.listen(opened, host, port)
    app.end_with(opened.root)
    click.echo(f"The console is at {opened.settings.console.url or f'http://127.0.0.1:{port}'}")
    click.echo("Sign in with a login from `fraud reviewer add NAME`.")
    server.run()


COMMANDS = [console]
