from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fraud_core.ui.cli.common import DAY, print_table, workspace

if TYPE_CHECKING:
    from fraud_core.jobs.retraining.comparison import Comparison

FEATURES_SHOWN = 10
note_option = click.option("--note", help="Why, for the record.")


@click.group()
def models() -> None:
    """The registry: list, inspect, compare, promote and roll back models."""


@models.command("list")
def list_() -> None:
    """Every stored model, newest first, with its validation figures."""
    from fraud_core.jobs.retraining import champions
    from fraud_core.jobs.retraining.leaderboard import figure

    found = champions.list_models(workspace())
    if not found:
        click.echo("There is no model yet. Train one with `fraud train`.")
        return
    rows = (
        (
            model.model_id,
            model.status + ("" if model.is_kept else " (record only)"),
            model.trained_as_of,
            figure(model.metrics["savings_ratio"]),
            figure(model.metrics["average_precision"]),
            model.name,
        )
        for model in found
    )
    print_table(["model", "status", "as of", "savings", "AUPRC", "recipe"], rows)


@models.command()
@click.argument("model_id", required=False)
def show(model_id: str | None) -> None:
    """All that is recorded of a model; by default, of the champion."""
    from fraud_core.features.aggregate import key_in_words
    from fraud_core.jobs.retraining import champions

    model, trail = champions.show(workspace(), model_id)
    leading = sorted(model.importance.items(), key=lambda item: -item[1])[:FEATURES_SHOWN]
    sections: dict[str, dict[str, Any]] = {
        f"Model {model.model_id}": {
            "name": model.name,
            "status": model.status,
            "trained as of": model.trained_as_of,
            "size": f"{model.size_bytes / 1000:,.0f} kB",
            "inference time": f"{model.microseconds_a_row:,.1f} microseconds a row",
        },
        "Recipe": model.recipe.model_dump(),
        "Validation": model.metrics | {"tuned_threshold": model.tuned_threshold},
        "Data": model.provenance.model_dump(),
        "Links": {
            key_in_words(link): f"{_share(model.importance, link):.1%} of the importance"
            for link in model.spec.links
        },
        "Running totals": {
            name: "rises by each amount" if sign > 0 else "falls by each amount"
            for name, sign in model.spec.running_totals
        },
        f"Leading features, of {len(model.features)}": dict(leading),
        "Libraries": model.libraries,
    }
    for title, entries in sections.items():
        click.echo(title if entries else f"{title}: none")
        for name, value in entries.items():
            click.echo(f"  {name}: {_plain(value)}")
    click.echo("Changes of champion" if trail else "It has never been the champion.")
    for change in trail:
        click.echo(
            f"  {change.promoted_at:%Y-%m-%d %H:%M %z}: {change.replaced_id or 'none'} to "
            f"{change.model_id}, {change.action} by {change.promoted_by}. {change.reason or ''}"
        )


@models.command()
@click.argument("one", metavar="[ID]", required=False)
@click.argument("other", metavar="[ID]", required=False)
@click.option("--from", "first", type=DAY, metavar="DAY", help="The first day to run.")
@click.option("--to", "last", type=DAY, metavar="DAY", help="The last day to run.")
def compare(
    one: str | None, other: str | None, first: datetime | None, last: datetime | None
) -> None:
    """Run two models on recent nights that neither learned from.

    The second is the champion by default, and the first the held refit or latest candidate.
    """
    from fraud_core.jobs.retraining import comparison

    days = (day.date() if day else None for day in (first, last))
    _print_comparison(comparison.compare(workspace(), one, other, *days))


@models.command()
@click.argument("model_id", required=False)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Give rates by this column.  [default: every categorical and context column]",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it.  [default: model-ID.html in the workspace]",
)
def report(model_id: str | None, by: tuple[str, ...], output: Path | None) -> None:
    """Write one HTML page for a model-risk review; by default, of the champion."""
    from fraud_core.jobs.retraining.model_report import write_model_report

    click.echo(write_model_report(workspace(), model_id, output, by))


@models.command()
@click.argument("model_id")
@note_option
def promote(model_id: str, note: str | None) -> None:
    """Put a stored model in service. The start of its id is enough."""
    from fraud_core.jobs.retraining import champions

    _announce(champions.promote(workspace(), model_id, note))


@models.command()
@note_option
def rollback(note: str | None) -> None:
    """Bring back the model that the champion replaced."""
    from fraud_core.jobs.retraining import champions

    _announce(champions.rollback(workspace(), note))


def _print_comparison(found: "Comparison") -> None:
    from fraud_core.monitoring.checks import count

    result, one, other = found.result, found.one, found.other
    sides, gain = (result.one, result.other), result.gain
    click.echo(
        f"{count(result.transactions, 'transaction')} of {found.first_day} to {found.last_day}, "
        "which neither model learned from.\n"
    )
    rows = [
        ["Recipe", one.name, other.name],
        ["Alerts within capacity", *(f"{side.alerts:,}" for side in sides)],
        ["Alerts beyond it", *(f"{side.raised - side.alerts:,}" for side in sides)],
        ["Reviews", *(f"{side.cases:,}" for side in sides)],
        ["Alerts that both raise", *[f"{result.shared_alerts:,}"] * 2],
        ["Its own alone", *(f"{side.alerts - result.shared_alerts:,}" for side in sides)],
    ]
    if gain:
        caught = (f"{side.frauds_caught:,}" for side in sides)
        rows.append([f"Frauds caught, of {result.frauds:,}", *caught])
        rows.append(["Savings", *(f"{side.savings:,.2f}" for side in sides)])
    print_table(["", *(f"{model.model_id} ({model.status})" for model in (one, other))], rows)
    if not gain:
        click.echo(
            "\nNo fraud can be judged on these days yet. Savings follow once they are "
            f"{count(found.maturity_days, 'day')} old and labels cover them."
        )
        return
    better = one if gain.low > 0 else other if gain.high < 0 else None
    click.echo(
        f"\nFrauds and savings are of the {count(result.judged_days, 'day')} whose labels are in.\n"
        f"{one.model_id} saves {abs(gain.value):,.2f} {'less' if gain.value < 0 else 'more'} "
        f"(95% interval {gain.low:+,.2f} to {gain.high:+,.2f}). "
        + (f"{better.model_id} is clearly better." if better else "That could be chance.")
    )


def _announce(model: Any) -> None:
    click.echo(
        f"The champion is {model.name}, model {model.model_id}, as of {model.trained_as_of}."
    )


def _share(importance: dict[str, float], link: tuple[str, ...]) -> float:
    from fraud_core.features.aggregate import key_name

    return sum(share for name, share in importance.items() if name.startswith(f"{key_name(link)}."))


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={_plain(each)}" for name, each in value.items()) or "-"
    if isinstance(value, list):
        return "; ".join(map(_plain, value)) or "-"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return "-" if value is None else str(value)


COMMANDS = [models]
