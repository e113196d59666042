"""`fraud demo`."""

import logging
import os
import shlex
import shutil
import sysconfig
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fraud_core.ui.cli.common import print_table

if TYPE_CHECKING:
    from fraud_core.ui.report.page import Contents
    from fraud_core.workspace import Workspace

LOGIN = "demo"
NEXT_STEPS = [
    ("fraud status", "every check at a glance"),
    ('fraud sql "SELECT * FROM fraud.review_cards LIMIT 5"', "the reviewers' queue"),
    ("fraud models list", "the registry"),
    ("cp -R tomorrow/* inbox/ && fraud nightly", "one more night"),
    ("fraud up", "Airflow's scheduler and web pages"),
    ("fraud down", "stops the console, Airflow and the database"),
]


@click.command()
@click.argument(
    "folder", metavar="[DIR]", default="demo", type=click.Path(file_okay=False, path_type=Path)
)
def demo(folder: Path) -> None:
    """Run the whole system on simulated data, in DIR (default: demo)."""
    from fraud_core.jobs.monitoring.report import read_contents, write_report
    from fraud_core.local.airflow import prepare, run_dag
    from fraud_core.local.demo_workspace import open_demo, run_demo

    # Simulated nights must not reach a real team's channel.
    os.environ.pop("FRAUD_WEBHOOK_URL", None)
    # Weeks of each job's own progress would bury the demo's.
    logging.getLogger("fraud_core").setLevel(logging.ERROR)
    logging.getLogger("fraud_core.local.demo_workspace").setLevel(logging.INFO)

    workspace = open_demo(folder)
    with ThreadPoolExecutor() as background:
        background.submit(prepare, workspace)  # run_dag waits for it, and reports any failure
        run_demo(workspace, run_dag)
    page = write_report(workspace)
    contents = read_contents(workspace)
    _show_alerts(contents)
    _show_savings(contents)
    _show_next_steps(folder, page)
    _show_console(workspace)


def _show_alerts(contents: "Contents") -> None:
    click.secho(f"\nThe top alerts, of {contents.queue.alerts} in the queue", bold=True)
    for alert in contents.top_alerts[:3]:
        click.echo(
            f"\n  {alert.alert_id}  amount {alert.amount:,.2f}  probability "
            f"{alert.probability:.2f}  expected saving {alert.expected_saving:,.2f}"
        )
        click.echo(textwrap.indent(textwrap.fill(alert.reasons, 76), "    "))


def _show_savings(contents: "Contents") -> None:
    if contents.total is None:
        return
    click.secho(f"\nSavings, at a recovery rate of {contents.total.recovery_rate:.0%}\n", bold=True)
    print_table(
        ["Week from", "Alerts", "Expected", "Modelled", "Confirmed", "State"],
        [
            (
                week.week,
                week.alerts,
                f"{week.expected_savings:,.2f}",
                f"{week.modelled_savings:,.2f}",
                f"{week.confirmed_savings:,.2f}",
                contents.state_of_week(week.week),
            )
            for week in reversed(contents.weeks)
        ],
    )


def _show_next_steps(folder: Path, page: Path) -> None:
    click.secho("\nNext", bold=True)
    click.echo(f"\n  Open {page.as_uri()}\n")
    if shutil.which("fraud") is None:
        click.echo(f'  export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"')
    if "FRAUD_CONFIG" in os.environ:
        click.echo("  unset FRAUD_CONFIG")
    click.echo(f"  cd {shlex.quote(str(folder))}")
    for command, purpose in NEXT_STEPS:
        click.echo(f"  {command:<53} # {purpose}")


def _show_console(workspace: "Workspace") -> None:
    from fraud_core.errors import FraudError
    from fraud_core.jobs.admin.reviewers import add_reviewer
    from fraud_core.local import background_console

    click.secho("\nThe review console\n", bold=True)
    click.echo(f"  Open {background_console.start(workspace)}")
    try:
        password = add_reviewer(workspace, LOGIN, is_lead=True).password
    except FraudError as refusal:  # by a server of the user's own
        click.echo(textwrap.indent(str(refusal), "  "))
    else:
        click.echo(f"  Sign in as {LOGIN}, with the password {password}")


COMMANDS = [demo]
