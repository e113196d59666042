"""Whether every rule can run, and earns its keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from fraud_core.monitoring.checks import Check, count, some_of

JUDGED_DAYS = 30
# A rule for rare frauds loses a few reviews between its catches. That needs nobody's attention.
TOLERATED_REVIEWS = 10


@dataclass(frozen=True)
class RuleSavings:
    rule_id: int
    name: str
    days: int
    savings: Decimal


def savings(lately: Sequence[RuleSavings], review_cost: float) -> Check:
    """`lately` has the worst first."""
    if not lately:
        return Check("rules", "pending", "No rule has matched on a day whose labels are in.")
    losing = [rule for rule in lately if rule.savings < 0]
    if not losing:
        return Check("rules", "ok", "No rule has lost money lately.")
    losses = [f"{r.name} lost {-r.savings:,.2f} on {count(r.days, 'day')}" for r in losing]
    finding = f"In the last {JUDGED_DAYS} days whose labels are in, the rule {some_of(losses)}."
    costly = [rule for rule in losing if -rule.savings > TOLERATED_REVIEWS * review_cost]
    if not costly:
        return Check("rules", "notice", finding)
    message = f"{finding} Narrow it, or use `fraud rules remove`."
    return Check("rules", "attention", message, tuple(str(rule.rule_id) for rule in costly))


def broken(problems: Mapping[str, str]) -> list[Check]:
    """`problems` says, by a rule's name, why nights pass it over."""
    if not problems:
        return []
    message = (
        f"Nights pass over the rule {some_of(list(problems))}. {next(iter(problems.values()))} "
        "Remove it, and add it again in a form that works."
    )
    return [Check("broken_rules", "attention", message, tuple(problems))]
