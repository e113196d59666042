"""The queue: its lists, the search, and taking the next case."""

from datetime import date
from decimal import Decimal
from functools import partial

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fraud_core import privacy
from fraud_core.store import casework
from fraud_core.ui.console.paging import ROWS, Page, paged
from fraud_core.ui.console.visit import desk, holds_card_number

pages = Blueprint("queue", __name__)

LISTS = {
    "open": "Open",
    "held": "In hand",
    "not_reached": "Not reached",
    "overflow": "Beyond capacity",
    "decided": "Decided today",
}
SOURCES = {"model": "The model", "rule": "Rules", "block": "Blocked cards", "incident": "Incidents"}


@pages.get("/")
def show() -> str:
    name, source = request.args.get("list", "open"), request.args.get("source")
    if name not in LISTS:
        abort(404)
    filters = casework.Filters(
        source if source in SOURCES else None,
        request.args.get("day", type=date.fromisoformat),
        request.args.get("least_amount", type=_amount),
    )
    with desk().transaction(snapshot=True, read_only=True) as tx:
        page = paged(partial(casework.cases, tx, name, filters), list=name, **vars(filters))
        progress, held = casework.progress(tx), casework.held(tx)
    return render_template(
        "case_list.html",
        page=page,
        name=name,
        filters=filters,
        is_filtered=filters != casework.Filters(),
        progress=progress,
        held=held,
        lists=LISTS,
        sources=SOURCES,
    )


@pages.post("/search")
def search() -> ResponseReturnValue:
    """By POST, since people will type card numbers here."""
    words = request.form.get("words", "").strip()
    if not words:
        return redirect(url_for(".show"), 303)
    is_card_number = privacy.card_token(words, b"any key") != words
    with desk().transaction(read_only=True) as tx:
        # A long number may also be a transaction's id.
        found = None if holds_card_number(words) else casework.locate(tx, words)
        if is_card_number and not found:
            words = "_" + "".join(filter(str.isdecimal, words))[-4:]  # as its token ends
        cases = [] if found else casework.search(tx, words, ROWS)
    if found and found.case_id:
        return redirect(url_for("cases.show", case_id=found.case_id), 303)
    if found and found.card_id:
        return redirect(url_for("cases.card", id=found.card_id, payment=found.transaction_id), 303)
    return render_template(
        "search.html", page=Page(cases), words=words, is_card_number=is_card_number, found=found
    )


@pages.post("/next")
def take_next() -> ResponseReturnValue:
    with desk().transaction() as tx:
        case_id = casework.held_or_next(tx)
    if case_id is None:
        flash("No case is free just now.")
    return to_case(case_id)


@pages.post("/release")
def release() -> ResponseReturnValue:
    with desk().transaction() as tx:
        casework.release(tx)
    return to_case(None)


def to_case(case_id: str | None) -> ResponseReturnValue:
    """Or, with none, to the queue."""
    page = url_for("cases.show", case_id=case_id) if case_id else url_for("queue.show")
    return redirect(page, 303)


def _amount(text: str) -> Decimal:
    return Decimal(str(float(text)))  # float raises the ValueError by which Flask drops a bad value
