from datetime import datetime

import click

from fraud_core.ui.cli.common import DAY, workspace


@click.command()
@click.option(
    "--as-of",
    type=DAY,
    metavar="DAY",
    help="Use only what was known on this night. Default: the last stored business day.",
)
@click.option(
    "--zoo",
    type=click.Choice(["default", "full"]),
    default="default",
    help="The usual candidates, or every model.",
)
@click.option("--model", help="Try this one model, such as xgboost or mlp.")
@click.option("--resampler", help="Resample every candidate this way, such as smote.")
@click.option("--selector", help="Select every candidate's features this way, such as su.")
def train(
    as_of: datetime | None,
    zoo: str,
    model: str | None,
    resampler: str | None,
    selector: str | None,
) -> None:
    """Retrain, compare on forward folds, and promote the model that earns it."""
    from fraud_core.jobs.monitoring import failures
    from fraud_core.jobs.retraining import retrain as job

    options = job.TrainingOptions(as_of.date() if as_of else None, zoo, model, resampler, selector)
    opened = workspace()
    with failures.recorded(opened, "training"):
        result = job.train(opened, options)
    click.echo(result)


COMMANDS = [train]
