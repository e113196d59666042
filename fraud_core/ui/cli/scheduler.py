"""Running the workspace under Airflow."""

import click

from fraud_core.ui.cli.common import workspace


@click.command()
def up() -> None:
    """Start Airflow's scheduler and web interface, and the console, in the background."""
    from fraud_core.local import background_console, environment, service

    opened = workspace()
    click.echo(f"Airflow is up at {service.up(opened)}")
    click.echo(f"Sign in as admin, with the password in {environment.password_file(opened)}")
    click.echo(f"The review console is at {background_console.start(opened)}")
    click.echo("Make a login:     fraud reviewer add NAME")
    click.echo("Run a night now:  fraud airflow dags trigger fraud_nightly")
    click.echo("Stop everything:  fraud down")


@click.command()
def down() -> None:
    """Stop Airflow, its tasks, the console and the private database. Nothing is deleted."""
    from fraud_core.errors import FraudError
    from fraud_core.local import service
    from fraud_core.workspace import config_path

    config = config_path()
    state = config.with_name(".fraud")
    if not state.is_dir() and not config.exists():
        raise FraudError(f"There is no {config}. Go to a workspace, or point FRAUD_CONFIG at it.")
    service.down(state)
    click.echo("Stopped.")


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def airflow(arguments: tuple[str, ...]) -> None:
    """Airflow's own command line, set up for this workspace.

    For example: fraud airflow dags trigger fraud_nightly
    """
    from fraud_core.local.airflow import become_airflow

    become_airflow(workspace(), list(arguments or ["--help"]))


@click.command(hidden=True)
@click.argument("name")
@click.argument("arguments")
def step(name: str, arguments: str) -> None:
    """One task of a DAG: JSON in, JSON out. It ends early if its standard input closes."""
    import json
    import os
    import threading

    from fraud_core.ui import steps

    def end_with_the_task() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_the_task, daemon=True).start()
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # whatever a library prints belongs in the log
        answer.write(json.dumps(steps.run(name, json.loads(arguments))))


COMMANDS = [up, down, airflow, step]
