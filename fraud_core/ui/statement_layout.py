"""A statement for a person to read, and for a spreadsheet."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal

from fraud_core.store.own_sql import Answer
from fraud_core.store.statements import AssumedCosts, Statement

SHOWN = {
    "confirmed_savings": "Confirmed savings",
    "confirmed_borne_out": "  borne out by a report",
    "confirmed_on_verdict_alone": "  on a verdict alone",
    "modelled_savings": "Modelled savings",
    "modelled_borne_out": "  borne out by a report",
    "modelled_on_verdict_alone": "  on a verdict alone",
    "expected_savings": "Expected savings",
    "loss_caught": "Fraud caught",
    "loss_missed": "Fraud missed",
    "transactions": "Transactions",
    "alerts": "Alerts",
    "reviews": "Reviews",
}
CAUSES = {
    "chargeback": "Chargebacks",
    "verdict": "Verdicts",
    "amendment": "Amendments",
    "late_file": "Late files",
    "retraction": "Retractions",
    "recount": "Recounts",
}
_COLUMNS = ("month", "entry", "business_day", "cause", "batch_id", "file_name", "recorded_at")


def basis(statement: Statement) -> Iterator[str]:
    """What its figures rest on."""
    closing, days = statement.closing, statement.as_closed["days"]
    yield from (_assumption(costs, len(statement.costs) > 1) for costs in statement.costs)
    reports = f", with reports through {closing.reports_through}" * bool(closing.reports_through)
    yield (
        f"At the night of {closing.last_night}, labels covered {closing.covered_days} of its "
        f"{days} scored days{reports}. "
        + ("It was final." if closing.is_final else "It was not final: expect more chargebacks.")
    )
    if closing.open_alerts:
        yield f"Alerts still awaiting a review: {closing.open_alerts:,}."


def _assumption(costs: AssumedCosts, has_others: bool) -> str:
    when = f"From {costs.first_day} to {costs.last_day} it" if has_others else "It"
    covered = "card and day" if costs.per == "card" else "alert"
    return (
        f"{when} assumes a recovery rate of {float(costs.recovery_rate) * 100:g}%, a review cost "
        f"of {float(costs.review_cost):g} for each {covered}, "
        f"and a fraud fee of {float(costs.fraud_fee):g}."
    )


def summary(statement: Statement) -> Answer:
    """The main figures as closed, their changes by cause, and what they are now."""
    by_cause = {CAUSES[cause]: sums for cause, sums in statement.by_cause.items()}
    columns = {"As closed": statement.as_closed} | by_cause
    if by_cause:
        columns["Now"] = statement.now
    rows = [
        (title, *(f"{sums[name]:{'+' * (of in by_cause)},}" for of, sums in columns.items()))
        for name, title in SHOWN.items()
    ]
    return Answer(["", *columns], [False, *[True] * len(columns)], [*rows], "")


def entries(statements: Sequence[Statement]) -> Answer:
    """A row for each statement and adjustment, so that a month's rows add up to the ledger."""
    rows: list[Sequence[object]] = []
    for statement in statements:
        closing, month = statement.closing, f"{statement.closing.month:%Y-%m}"
        said = closing.closed_by, closing.note, " ".join(basis(statement))
        rows.append([month, "statement", *[None] * 4, closing.closed_at, *closing.sums, *said])
        for each in statement.adjustments:
            cause = each.business_day, each.cause, each.batch_id, each.file_name, each.booked_at
            rows.append([month, "adjustment", *cause, *each.sums, None, None, None])
    names = statements[0].names
    header = [*_COLUMNS, *names, "closed_by", "note", "basis"]
    return Answer(header, [n in names for n in header], [tuple(map(_text, r)) for r in rows], "")


def _text(cell: object) -> str | None:
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return None if cell is None else str(cell)
