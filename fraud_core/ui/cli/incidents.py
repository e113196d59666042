"""`fraud incidents`: the attacks that the nights have named."""

from datetime import datetime

import click

from fraud_core.ui.cli.common import DAY, print_table, visible, workspace

_incident_id = click.argument("incident_id", metavar="ID", type=click.IntRange(1, 2**62))


@click.group()
def incidents() -> None:
    """Card testing and common points of purchase, with their cards."""


@incidents.command("list")
def list_() -> None:
    """Every incident, the latest first."""
    from fraud_core.jobs.desk import incident_lists

    found = incident_lists.every_incident(workspace())
    if not found:
        click.echo("No incident has been raised.")
        return
    print_table(
        ["id", "named on", "kind", "entity", "value", "dates", "cards", "defrauded"],
        (
            (
                *(each.incident_id, each.business_day, each.kind, each.entity, each.value),
                *(each.dates, f"{each.cards:,}"),
                f"{each.defrauded_cards:,}" if each.kind == "common_point" else None,
            )
            for each in found
        ),
    )


@incidents.command()
@_incident_id
def show(incident_id: int) -> None:
    """One incident, and its cards."""
    from fraud_core.jobs.desk import incident_lists
    from fraud_core.monitoring.incident_check import sentence

    with workspace().transaction(snapshot=True, read_only=True) as tx:
        incident, cards = incident_lists.read(tx, incident_id)
    click.echo(f"{visible(sentence(incident))}\n")
    print_table(
        ["card", "last seen there", "payments", "declines", "defrauded since"],
        (
            (card.card_id, card.last_day, card.payments, card.declines, "yes" * card.is_defrauded)
            for card in cards
        ),
    )
    click.echo(f"\n`fraud incidents to-list {incident_id} NAME` makes them a list for rules.")


@incidents.command("to-list")
@_incident_id
@click.argument("name")
@click.option("--until", type=DAY, metavar="DAY", help="The last day on which the entries apply.")
def to_list(incident_id: int, name: str, until: datetime | None) -> None:
    """Add an incident's cards to the list NAME. Run it again if the incident grows."""
    from fraud_core.jobs.desk import incident_lists
    from fraud_core.monitoring.checks import count

    with workspace().transaction() as tx:
        added = incident_lists.to_list(tx, incident_id, name, until.date() if until else None)
    click.echo(f"Added {count(added, 'card')} to {name}. A rule tests it as `card_id IN @{name}`.")


COMMANDS = [incidents]
