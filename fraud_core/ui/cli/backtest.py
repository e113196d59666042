"""Replaying the past."""

from datetime import datetime

import click

from fraud_core.models.zoo import MODELS
from fraud_core.ui.cli.common import DAY, print_table, workspace

NOT_NEGATIVE = click.FloatRange(min=0)
MEASURES = {
    "average_precision": ("Average precision", ".3f"),
    "roc_auc": ("ROC AUC", ".3f"),
    "card_precision": ("Card precision at {top_k}", ".3f"),
    "alerts": ("Alerts", ",.0f"),
    "cases": ("Cases", ",.0f"),
    "savings": ("Modelled savings", ",.2f"),
    "savings_ratio": ("Savings ratio", ".3f"),
}
STRATEGIES = {"model": "Model", "amount_threshold": "Amount threshold", "nothing": "Doing nothing"}


@click.command()
@click.option("--from", "first", type=DAY, required=True, help="The first night.")
@click.option("--to", "last", type=DAY, required=True, help="The last night.")
@click.option(
    "--retrain-every",
    type=click.IntRange(min=0),
    default=7,
    show_default=True,
    help="Days between retrainings; 0 trains once.",
)
@click.option("--model", type=click.Choice(list(MODELS)), metavar="NAME", help="Try only this one.")
@click.option(
    "--stored", metavar="ID", help="Use this stored model, or `champion`, and train none."
)
@click.option(
    "--top-k",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="Cards a day that card precision counts.",
)
@click.option("--review-cost", "review", type=NOT_NEGATIVE, help="Instead of costs.review.")
@click.option(
    "--recovery-rate",
    type=click.FloatRange(0, 1, min_open=True),
    help="Instead of costs.recovery_rate.",
)
@click.option("--fraud-fee", type=NOT_NEGATIVE, help="Instead of costs.fraud_fee.")
@click.option("--per", type=click.Choice(["alert", "card"]), help="Instead of costs.per.")
@click.option("--capacity", type=click.IntRange(min=0), help="Instead of review.daily_capacity.")
@click.option(
    "--verdicts", is_flag=True, help="Give each alert within capacity a verdict the next night."
)
@click.option(
    "--verdict-errors",
    type=click.FloatRange(0, 1),
    metavar="RATE",
    help="The same, with this share of the verdicts wrong.",
)
def backtest(
    first: datetime,
    last: datetime,
    retrain_every: int,
    model: str | None,
    stored: str | None,
    top_k: int,
    capacity: int | None,
    verdicts: bool,
    verdict_errors: float | None,
    **costs: float | str | None,
) -> None:
    """Replay past nights with only what was known then."""
    from fraud_core.jobs.retraining.replay import Replay, backtest
    from fraud_core.jobs.retraining.what_if import what_if
    from fraud_core.models.recipe import Recipe

    if last < first:
        raise click.UsageError("--to is before --from.")
    if model and stored:
        raise click.UsageError("Give --model or --stored, not both.")
    opened = what_if(workspace(), capacity, **costs)
    recipes = [Recipe(model=model)] if model else None
    if verdicts and verdict_errors is None:
        verdict_errors = 0.0
    backtest_id, record, results = backtest(
        opened,
        Replay(first.date(), last.date(), retrain_every, top_k, recipes, stored, verdict_errors),
    )

    click.echo(
        f"Backtest {backtest_id}, {record.first_day} to {record.last_day}: "
        f"{record.transactions:,} transactions scored, of which {record.judged:,} are mature and "
        f"labelled, with {record.frauds:,} frauds."
    )
    if not record.judged:
        click.echo("There is nothing to measure until their labels are in.")
        return
    prices = opened.settings.costs
    figures = {(strategy, measure): rest for strategy, measure, *rest in results.iter_rows()}
    print_table(
        ["", *STRATEGIES.values()],
        (
            [title.format(top_k=top_k), *(_cell(figures.get((s, name)), form) for s in STRATEGIES)]
            for name, (title, form) in MEASURES.items()
        ),
    )
    click.echo(
        f"In brackets: 95% intervals. A review costs {prices.review:g}, and "
        f"{prices.recovery_rate:.0%} of an alerted fraud's loss is recovered."
    )
    if verdict_errors is not None:
        click.echo(f"Verdicts were simulated, with an error rate of {verdict_errors:g}.")
    if record.assumed_delay_days is not None:
        click.echo(
            "The history is too short for labels to mature, so the label column was taken as final "
            f"within {record.assumed_delay_days} day(s). Live nights would have known less."
        )


def _cell(figure: list[float | None] | None, form: str) -> str:
    if figure is None or figure[0] is None:
        return "-"
    value, low, high = figure
    return f"{value:{form}}" + (f" ({low:{form}} to {high:{form}})" if low != high else "")


COMMANDS = [backtest]
