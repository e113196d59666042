from typing import Any

import click

from fraud_core.ui.cli.common import print_table, workspace

FEATURES_SHOWN = 10
note_option = click.option("--note", help="Why, for the record.")


@click.group()
def models() -> None:
    """The registry: list, inspect, promote and roll back models."""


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
