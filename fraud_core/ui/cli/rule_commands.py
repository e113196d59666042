"""`fraud rules`: alert on, allow or watch the transactions that meet a condition."""

import sys
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from fraud_core.ui.cli.common import DAY, print_table, workspace

if TYPE_CHECKING:
    from fraud_core.decisions.rules import Action

ACTIONS: dict["Action", str] = {
    "alert": "Alert on its matches, whatever the model says.",
    "allow": "Raise no alert on its matches, unless the card is blocked.",
    "watch": "Only record its matches.",
}
FIGURES = {
    "days": ("Days", ",d"),
    "transactions": ("Transactions", ",d"),
    "matches": ("Matches", ",d"),
    "frauds_matched": ("Frauds among them", ",d"),
    "alerts": ("Alerts beyond the model's", "+,d"),
    "cases": ("Cases beyond the model's", "+,d"),
    "frauds_caught": ("Frauds caught beyond the model's", "+,d"),
    "loss_caught": ("Their loss", "+z,.2f"),
    "review_cost": ("Review cost", "+z,.2f"),
    "savings": ("Savings", "+z,.2f"),
}

_note = click.option("--note", help="Why, for the trail.")


def _actions(command: Callable[..., None]) -> Callable[..., None]:
    for action, meaning in reversed(ACTIONS.items()):
        command = click.option(f"--{action}", is_flag=True, help=meaning)(command)
    return command


@click.group()
def rules() -> None:
    """Overrule the model where a condition holds, such as: merchant = 'm42' AND amount > 200.

    A block outranks allow, allow outranks alert, and alert outranks the model. An EXPRESSION of -
    is read from standard input, which keeps a card number out of the shell's history.
    """


@rules.command()
@click.argument("name")
@click.argument("expression")
@_actions
@click.option("--until", type=DAY, metavar="DAY", help="The last business day that it holds for.")
@_note
def add(name: str, expression: str, until: datetime | None, note: str | None, **flags: Any) -> None:
    """Add a rule. It holds for every file that has not been scored yet."""
    from fraud_core.jobs.desk import rule_editing

    action, last_day = _chosen(flags), until.date() if until else None
    rule = rule_editing.add_rule(workspace(), name, action, _typed(expression), last_day, note)
    click.echo(f"Added {rule.name}: {rule.action} where {rule.expression}")


@rules.command()
@click.argument("name")
@_note
def remove(name: str, note: str | None) -> None:
    """Remove a rule. Its alerts and its line in the ledger stay."""
    from fraud_core.jobs.desk import rule_editing

    rule_editing.remove_rule(workspace(), name, note)
    click.echo(f"Removed {name}.")


@rules.command("list")
@click.option("--all", "show_all", is_flag=True, help="With those that were removed.")
def list_(show_all: bool) -> None:
    """Each rule, oldest first, and then its line in the ledger."""
    from fraud_core.store import rule_matches, rulebook

    with workspace().transaction(snapshot=True) as tx:
        found = [rule for rule in rulebook.rules(tx) if show_all or not rule.removed_in]
        line_of = {line.rule_id: line for line in rule_matches.lines(tx)}
    if not found:
        click.echo("There is no rule yet. Add one with `fraud rules add`.")
        return
    print_table(
        ["rule", "action", "expression", "status", "until", "by", "note"],
        ((r.name, r.action, r.expression, r.status, r.until, r.added_by, r.note) for r in found),
    )
    click.echo()
    shown = {
        "matches": ("matches", ",d"),
        "cases": ("cases added", ",d"),
        "frauds_caught": ("frauds added", ",d"),
        "savings": ("savings", ",.2f"),
        "mature_savings": ("on mature days", ",.2f"),
    }
    print_table(
        ["rule", *(title for title, _ in shown.values())],
        (
            (
                f"{rule.name} (if it alerted)" if rule.action == "watch" else rule.name,
                *(
                    format(getattr(line_of[rule.rule_id], n), form)
                    for n, (_, form) in shown.items()
                ),
            )
            for rule in found
        ),
    )


@rules.command()
@click.argument("expression")
@_actions
@click.option("--from", "first_day", type=DAY, metavar="DAY", required=True, help="The first day.")
@click.option("--to", "last_day", type=DAY, metavar="DAY", required=True, help="The last day.")
def test(expression: str, first_day: datetime, last_day: datetime, **flags: Any) -> None:
    """What a rule would have caught and cost on past days; by default, as an alert rule."""
    from fraud_core.jobs.desk.rule_trial import try_rule

    action = _chosen(flags, default="alert")
    trial = try_rule(workspace(), _typed(expression), action, first_day.date(), last_day.date())
    click.echo(f"{action.capitalize()} where {trial.expression}")
    print_table(
        ["", "all days", "mature days"],
        (
            (title, *(format(getattr(each, name), form) for each in (trial.all_days, trial.mature)))
            for name, (title, form) in FIGURES.items()
        ),
    )
    for caveat in trial.caveats:
        click.echo(caveat)


@rules.command()
def names() -> None:
    """The columns and features that a rule may use."""
    from fraud_core.jobs.desk import rule_editing

    print_table(
        ["name", "is", "meaning"],
        (
            (name if _is_plain(name) else f'"{name}"', each.kind, each.description)
            for name, each in rule_editing.usable_names(workspace()).items()
        ),
    )


@rules.command()
@click.option("--last", type=click.IntRange(1, 2**62), metavar="N", help="Only the latest N.")
def trail(last: int | None) -> None:
    """Who changed which rule or list, when and why, oldest first."""
    from fraud_core.store import rulebook

    with workspace().transaction() as tx:
        found = rulebook.trail(tx, last)
    print_table(
        ["when", "by", "change", "name", "what", "note"],
        (
            (
                *(f"{e.changed_at:%Y-%m-%d %H:%M}", e.changed_by, e.change, e.name),
                f"{e.action} where {e.expression}" if e.action else f"{e.entries:,}",
                e.note,
            )
            for e in reversed(found)
        ),
    )


def _chosen(flags: dict[str, bool], default: "Action | None" = None) -> "Action":
    chosen = [action for action in ACTIONS if flags[action]]
    if default and not chosen:
        return default
    if len(chosen) != 1:
        raise click.UsageError("Give one of --alert, --allow and --watch.")
    return chosen[0]


def _typed(expression: str) -> str:
    from fraud_core.decisions.rule_syntax import MAX_CHARACTERS

    return sys.stdin.read(MAX_CHARACTERS + 1) if expression == "-" else expression


def _is_plain(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))


COMMANDS = [rules]
