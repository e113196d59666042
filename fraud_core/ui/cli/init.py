"""`fraud init`."""

import math
import os
import shlex
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from fraud_core.settings.money import Costs

_NAMES_SHOWN = 10
_ALL_RECOVERED = (
    "Savings assume that all of an alerted fraud's loss is recovered. Alerts come the morning "
    "after, so that flatters them: set costs.recovery_rate to the share that you get back."
)


class _Cost(click.FloatRange):
    def convert(
        self, value: float, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


# By their names in [costs]: what each can be, and how it is asked for.
_COSTS = {
    "recovery_rate": (
        _Cost(0, 1, min_open=True),
        "The share of an alerted fraud's loss that you get back, such as 0.6",
    ),
    "review": (_Cost(min=0), "What one review costs"),
}


def _cost_option(flag: str, name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    kind, question = _COSTS[name]
    return click.option(flag, name, type=kind, metavar="NUMBER", help=f"{question}.")


@click.command()
@click.argument("sample", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--id", multiple=True, metavar="COLUMN", help="The transaction's id.")
@click.option("--time", multiple=True, metavar="COLUMN", help="Repeat it for a date and a time.")
@click.option("--amount", metavar="COLUMN", help="The amount.")
@click.option("--label", metavar="COLUMN", help="Whether it was fraud.")
@click.option("--card", multiple=True, metavar="COLUMN", help="The card.")
@click.option("--encoding", metavar="NAME", help="Its code page, such as cp1252, if not Unicode.")
@_cost_option("--recovery-rate", "recovery_rate")
@_cost_option("--review-cost", "review")
@click.option("--force", is_flag=True, help="Replace a fraud.toml that is there.")
def init(
    sample: Path,
    encoding: str | None,
    force: bool,
    recovery_rate: float | None,
    review: float | None,
    **named: str | tuple[str, ...] | None,
) -> None:
    """Write a fraud.toml from a SAMPLE of your transactions.

    Any column that you do not name is guessed. On a terminal, costs that you do not give are
    asked for.
    """
    from fraud_core.intake.sample.template import left_out_lines
    from fraud_core.jobs.admin.new_workspace import init_workspace

    config = Path(os.environ.get("FRAUD_CONFIG") or ".")
    if config.is_dir() or not (config.suffix or config.exists()):
        config /= "fraud.toml"
    chosen = {role: _listed(names) for role, names in named.items() if names}
    may_ask = sys.stdin.isatty() and sys.stdout.isatty() and (force or not config.exists())
    costs = _costs({"recovery_rate": recovery_rate, "review": review}, may_ask)
    started = init_workspace(sample, config, chosen, force, encoding, costs)

    click.echo(f"Wrote {config}, with these columns:")
    for role, value in started.guess.columns.items():
        if names := _listed(value):
            more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
            click.echo(f"  {role:<13}{', '.join(names[:_NAMES_SHOWN])}{more}")
    for line in left_out_lines(started.guess):
        click.echo(f"  {line}")
    if started.summary:
        click.echo("\nRead that way, the sample holds:")
    for name, figure in started.summary.items():
        click.echo(f"  {name:<13}{figure}")
    click.echo("\nTo check:")
    notes = [*started.guess.notes, *[_ALL_RECOVERED] * (costs.recovery_rate == 1)]
    for note in [*notes, "Set timezone and [costs] before the first load."]:
        click.echo(textwrap.fill(note, 98, initial_indent="  - ", subsequent_indent="    "))
    click.echo(f"\nThen: fraud ingest --history {shlex.quote(str(sample))} && fraud train")


def _costs(given: dict[str, float | None], may_ask: bool) -> "Costs":
    from fraud_core.settings.money import Costs

    costs = {name: value for name, value in given.items() if value is not None}
    for name, (kind, question) in _COSTS.items():
        if may_ask and name not in costs:
            costs[name] = click.prompt(question, getattr(Costs(), name), type=kind)
    return Costs.model_validate(costs)


def _listed(names: str | tuple[str, ...] | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


COMMANDS = [init]
