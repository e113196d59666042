"""`fraud batches`: the files that were loaded, and taking one back."""

import sys
from datetime import date
from typing import TYPE_CHECKING

import click

from fraud_core.ui.cli.common import print_table, workspace

if TYPE_CHECKING:
    from fraud_core.jobs.loading.retraction import Preview

FIGURES = {
    "alerts": ("Alerts", ",d"),
    "expected_savings": ("Expected savings", ",.2f"),
    "modelled_savings": ("Modelled savings", ",.2f"),
    "confirmed_savings": ("Confirmed savings", ",.2f"),
}


@click.group()
def batches() -> None:
    """List the files that were loaded, or take one back."""


@batches.command("list")
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the latest N.")
def list_(last: int | None) -> None:
    """Every file, oldest first, with what became of it."""
    from fraud_core.jobs.loading.batches import list_batches

    found = list_batches(workspace(), last)
    if not found:
        click.echo("No file has been loaded yet.")
        return
    print_table(
        ["id", "file", "kind", "status", "loaded", "read", "stored", "rejected", "note"],
        (
            (
                batch.batch_id,
                batch.file_name,
                batch.kind,
                batch.status,
                f"{batch.loaded_at:%Y-%m-%d %H:%M}",
                *(f"{n:,}" for n in (batch.rows_read, batch.rows_stored, batch.rows_rejected)),
                f"By {batch.retracted_by}. {batch.retraction_note or ''}"
                if batch.retracted_by
                else batch.refusal or " ".join(f"Waived: {each}" for each in batch.waived),
            )
            for batch in reversed(found)
        ),
    )


@batches.command()
@click.argument("batch_id", metavar="ID", type=click.IntRange(1, 2**62))
@click.option("--note", help="Why, for the record.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
def retract(batch_id: int, note: str | None, yes: bool) -> None:
    """Take back a file, and score again the nights that knew it."""
    from fraud_core.jobs.loading import retraction

    opened = workspace()
    found = retraction.preview(opened, batch_id)
    click.echo("\n".join(_what_will_change(found)))
    if sys.stdin.isatty() and not yes:
        click.confirm("Retract it?", abort=True)
    before, after = retraction.retract(opened, batch_id, note)
    click.echo(f"\nRetracted {found.batch.file_name}. The ledger's totals:")
    print_table(
        ["", "Before", "After"],
        (
            [title, *(format(getattr(money, name), form) for money in (before, after))]
            for name, (title, form) in FIGURES.items()
        ),
    )


def _what_will_change(found: "Preview") -> list[str]:
    from fraud_core.monitoring.checks import count

    def span(days: list[date]) -> str:
        return f"{days[0]}" if len(days) == 1 else f"{days[0]} to {days[-1]}"

    reach = found.reach
    removed = {"transaction": reach.transactions, "label": reach.labels}
    removed |= {"amendment": reach.amendments, "alert": reach.alerts}
    lines = [f"Retracting batch {found.batch.batch_id}, {found.batch.file_name}:"]
    if reach.days:
        listed = ", ".join(count(number, noun) for noun, number in removed.items() if number)
        lines.append(f"  removes {listed or 'the values that it filled in'}, of {span(reach.days)}")
    if reach.reviews:
        lines.append(
            f"  takes {count(reach.reviews, 'review')} out of the ledger. The verdicts stay in the "
            "trail, and apply again if their transactions come back"
        )
    if days := reach.days_to_rescore:
        lines.append(f"  scores {count(len(days), 'day')} again, {span(days)}")
    if any(model.status == "champion" for model in found.models):
        lines.append("  flags the champion, which learned from it. Run `fraud train` afterwards")
    return lines if len(lines) > 1 else [*lines, "  changes no transaction or label"]


COMMANDS = [batches]
