"""`fraud card`: look one card up, or erase it."""

import sys

import click

from fraud_core.ui.cli.common import workspace

# Every word is taken, since click's complaint about an extra one would repeat a card number.
_card_id = click.argument("words", metavar="[CARD_ID]", nargs=-1)


@click.group()
def card() -> None:
    """Find a card's token, or erase the card.

    A card number is asked for, or read from standard input, so that it stays out of the shell's
    history and the list of processes. A token or other card id may be an argument.
    """


@card.command()
@_card_id
def token(words: tuple[str, ...]) -> None:
    """Show the card_id that a card number is stored as."""
    from fraud_core.jobs.admin import erase

    click.echo(erase.stored_card_id(workspace(), _read_card(words)))


@card.command("erase")
@_card_id
def erase_(words: tuple[str, ...]) -> None:
    """Remove a card's transactions, scores, alerts and labels for good. No total changes."""
    from fraud_core.jobs.admin import erase

    erased = erase.erase_card(workspace(), _read_card(words))
    click.echo(
        f"Erased {erased.card_id}: {erased.transactions:,} transactions with their scores, alerts "
        f"and labels, and the ids and notes of {erased.verdicts:,} verdicts."
    )


def _read_card(words: tuple[str, ...]) -> str:
    from fraud_core.errors import FraudError
    from fraud_core.privacy import card_token

    if given := " ".join(words):
        if card_token(given, b"any key") != given:
            raise FraudError(
                "Others can read a command's arguments, so give no card number there. Run it "
                "without one to be asked, or pipe the number in."
            )
        return given
    typed = click.prompt("Card number", hide_input=True, err=True) if sys.stdin.isatty() else None
    lines = (typed or sys.stdin.read()).strip().splitlines()
    if len(lines) != 1:
        raise FraudError("Give exactly one card number, on one line of standard input.")
    return lines[0]


COMMANDS = [card]
