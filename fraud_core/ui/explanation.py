"""An explanation in plain words, for the command line and the console."""

from collections.abc import Iterator
from dataclasses import dataclass

from fraud_core.decisions.policy import ALLOW, BLOCK
from fraud_core.jobs.explaining import Driver, Explanation
from fraud_core.jobs.night.scorer import INCIDENT
from fraud_core.monitoring.checks import count
from fraud_core.store.one_transaction import Happening, ItsAlert
from fraud_core.store.rule_matches import Match

DRIVERS_EACH_WAY = 5
_EVENTS = {
    "verdict": "{source} gave the verdict {outcome}",
    "attempt": "{source} did not reach the holder",
    "block": "{source} {outcome} the card",
    "file": "reported as {outcome} in {source}",
    "column": "marked as fraud by the label column of {source}",
    "first": "first came as {amount:,.2f}, {outcome}, in {source}",
    "version": "amended to {amount:,.2f}, {outcome}, by {source}",
    "refund": "{amount:,.2f} refunded in {source}",
}


@dataclass(frozen=True)
class Paragraph:
    title: str
    lines: list[str]


def sections(explained: Explanation) -> list[Paragraph]:
    up = [each for each in explained.drivers if each.push > 0][:DRIVERS_EACH_WAY]
    down = [each for each in reversed(explained.drivers) if each.push < 0][:DRIVERS_EACH_WAY]
    found = {
        f"Transaction {explained.scored.transaction_id}": _score(explained),
        "Alerted" if explained.alert else "Not alerted": _decision(explained),
        "Pushed up by (log-odds)": map(_driver, up),
        "Pushed down by (log-odds)": map(_driver, down),
        "Rules that matched": map(_rule, explained.rules),
        "What became of it": _fate(explained),
    }
    return [Paragraph(title, lines) for title, each in found.items() if (lines := list(each))]


def _chance(probability: float) -> str:
    return f"{probability:.4%}" if probability >= 1e-5 else f"{probability * 100:.2g}%"


def _score(explained: Explanation) -> Iterator[str]:
    scored, reworked = explained.scored, explained.reworked
    card = f" with card {scored.card_id}" if scored.card_id else ""
    declined = ", declined" * (not scored.approved)
    yield f"{scored.amount:,.2f}{card} at {scored.occurred_at:%Y-%m-%d %H:%M:%S}{declined}."
    if scored.model_id:
        yield (
            f"Probability of fraud: {_chance(scored.probability)} ({scored.probability:.6g}), "
            f"from model {scored.model_id} on the night of {scored.night}."
        )
    if reworked.caveat:
        yield reworked.caveat
    if reworked.probability is not None:
        again = _chance(reworked.probability) if reworked.caveat else "the same"
        yield f"Worked out again from what that night knew, it is {again}."


def _decision(explained: Explanation) -> Iterator[str]:
    scored, needed = explained.scored, explained.needed_probability
    if needed is None:
        yield "It had nothing to lose: refunds, declines and reversed payments never alert."
        return
    if scored.override == BLOCK:
        yield "Its card was blocked, so it alerts at any probability."
    elif scored.override == ALLOW:
        yield "A rule allowed it, so no probability raises an alert."
    elif scored.override == INCIDENT:
        yield "It was chosen so that a reviewer can confirm an incident."
    elif scored.override:
        yield "A rule alerts on it at any probability."
    if scored.model_id:
        yield from _distance(explained, needed)


def _distance(explained: Explanation, needed: float) -> Iterator[str]:
    scored, loss = explained.scored, explained.reworked.loss
    recovery = scored.probability * loss * scored.recovery_rate
    yield (
        f"A review was expected to recover {recovery:,.2f}: that probability of a loss of "
        f"{loss:,.2f}, at a recovery rate of {scored.recovery_rate * 100:g}%. "
        f"It costs {scored.review_cost:,.2f}."
    )
    if scored.others_recovery:
        yield f"It also covers the card's other payments that day: {scored.others_recovery:,.2f}."
    if needed > 1:
        yield "No probability would have made it worth a review."
    elif needed <= 0:
        yield "The review was worth it at any probability."
    else:
        side = "above" if scored.probability >= needed else "below"
        gap = abs(scored.probability - needed) * 100
        yield (
            f"A review is called for from a probability of {_chance(needed)}. "
            f"It is {gap:.4f} percentage points {side} that."
        )
    is_left_out = not (explained.alert or scored.override)
    if is_left_out and scored.others_recovery and scored.probability >= needed:
        yield "Other payments of the card justify that review, so this one is no alert."


def _driver(driver: Driver) -> str:
    value = driver.value
    if isinstance(value, float):
        value = f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 else f"{value:.3g}"
    return f"{driver.push:+.2f}  {driver.description}: {'unknown' if value is None else value}"


def _rule(match: Match) -> str:
    decided = ", which decided it" * match.is_decisive
    return f"{match.name} ({match.action}{decided}): {match.expression}"


def _fate(explained: Explanation) -> Iterator[str]:
    if explained.alert:
        yield from _alert(explained.alert)
    yield from map(_event, explained.events)
    outcome = explained.in_ledger
    if explained.scored.in_hindsight:
        yield "The ledger claims nothing for it, as its model had learned from its day or later."
    elif outcome and (outcome.is_caught or outcome.is_missed):
        confirmed = ", and as confirmed by a reviewer" * outcome.is_confirmed
        how = "caught" if outcome.is_caught else "missed"
        yield f"The ledger counts it as a fraud that the alerts {how}{confirmed}."
    elif not explained.events:
        yield "It has had no verdict, report or amendment."


def _alert(alert: ItsAlert) -> Iterator[str]:
    yield f"Reviewers were told: {alert.reasons}"
    yield (
        f"The alert's status is {alert.status}. Its case, {alert.case_id}, has "
        f"{count(alert.case_alerts, 'alert')} and the status {alert.case_status}."
    )
    if alert.place and alert.capacity is not None:
        side = "beyond" if alert.is_overflow else "within"
        yield f"It has place {alert.place:,}, {side} the day's capacity of {alert.capacity:,}."


def _event(event: Happening) -> str:
    note = f' ("{event.note}")' if event.note else ""
    return f"{event.day or 'Undated'}: {_EVENTS[event.kind].format(**vars(event))}{note}."
