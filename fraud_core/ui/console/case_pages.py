"""A case or a card, and the decision on it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import HiddenField, RadioField, SelectField, SelectMultipleField, TextAreaField
from wtforms.validators import AnyOf, Length, Optional

from fraud_core.errors import FraudError
from fraud_core.monitoring.checks import count
from fraud_core.store import casework, dossiers
from fraud_core.store.database import Transaction
from fraud_core.store.dossiers import Dossier
from fraud_core.ui.console import labelling
from fraud_core.ui.console.case_view import CaseView, in_groups
from fraud_core.ui.console.queue_pages import to_case
from fraud_core.ui.console.sessions import Decided
from fraud_core.ui.console.visit import Attempt, check, desk, masked

pages = Blueprint("cases", __name__)

Reader = Callable[[Transaction], Dossier | None]
LONGEST_NOTE = 4000
BACK_IN = {1: "an hour", 4: "four hours", 24: "a day"}
CHANGED = "This changed while you had it open. Look at it again, then decide."


class Decision(FlaskForm):
    seen = HiddenField()
    payments = SelectMultipleField(validate_choice=False)
    verdict = RadioField(choices=["fraud", "genuine", "not_reached"], validators=[Optional()])
    back_in = SelectField(choices=BACK_IN, coerce=int, default=4)
    card = HiddenField(validators=[Optional(), AnyOf(["block", "unblock"])])
    note = TextAreaField(
        validators=[Length(max=LONGEST_NOTE, message="A note has up to %(max)d characters.")]
    )


@pages.route("/cases/<case_id>", methods=["GET", "POST"])
def show(case_id: str) -> ResponseReturnValue:
    return _page(partial(dossiers.of_case, case_id=case_id), url_for(".show", case_id=case_id))


@pages.route("/cards", methods=["GET", "POST"])
def card() -> ResponseReturnValue:
    card_id, payment = request.args.get("id", ""), request.args.get("payment")

    def read(tx: Transaction) -> Dossier | None:
        found = dossiers.of_card(tx, card_id, payment)
        return found if found.history or found.block or casework.locate(tx, card_id) else None

    return _page(read, url_for(".card", id=card_id, payment=payment))


@pages.post("/cases/<case_id>/claim")
def claim(case_id: str) -> ResponseReturnValue:
    """In place of any other that they hold."""
    with Attempt() as attempt, desk().transaction() as tx:
        casework.release(tx)
        casework.claim(tx, case_id)
    if attempt.problem:
        flash("Somebody else got to this case first.", "problem")
    return to_case(case_id)


@pages.get("/cases/<case_id>/related")
def related(case_id: str) -> str:
    """A page of its own, which the case's script fetches, since it reads days of payments."""
    with desk().transaction(read_only=True) as tx:
        groups = in_groups(dossiers.related(tx, case_id))
    return render_template("related.html", groups=groups, case_id=case_id)


def _page(read: Reader, address: str) -> ResponseReturnValue:
    form = Decision()
    with Attempt() as attempt:
        if form.is_submitted():
            return _decide(read, form, address)
    with desk().transaction(snapshot=True, read_only=True) as tx:
        view = _view(tx, read)
    page = render_template(
        "case.html",
        view=view,
        form=form,
        ticked=_ticked(view, form, address),
        address=address,
        problem=attempt.problem,
        now=datetime.now(UTC),
    )
    return page, 409 if attempt.problem else 200


def _view(tx: Transaction, read: Reader) -> CaseView:
    return CaseView(read(tx) or abort(404), desk().settings)


def _ticked(view: CaseView, form: Decision, address: str) -> list[str]:
    last = g.person.last_decided
    if form.is_submitted() and form.seen.data == view.fingerprint:
        return form.payments.data or []
    if "correct" in request.args and last and last.address == address and last.payments:
        return last.payments
    return view.ticked_at_first or request.args.getlist("payment")


def _decide(read: Reader, form: Decision, address: str) -> ResponseReturnValue:
    """The verdict and the block are stored together or not at all. Then on to the next case."""
    check(form)
    with desk().transaction() as tx:
        view = _view(tx, read)
        case = view.dossier.case
        if form.seen.data != view.fingerprint:
            raise FraudError(CHANGED)
        if case and case.is_open:
            casework.claim(tx, case.case_id)  # refused if the claim has passed to somebody else
        payments = _chosen(view, form)
        done = _record(tx, view.dossier, form, payments)
        is_finished = form.verdict.data == "not_reached" or all(
            alert.status != "open" or alert.transaction_id in payments
            for alert in view.dossier.alerts
        )
    g.person.last_decided = Decided(address, payments)
    flash(f"{labelling.card(view.dossier.card_id)}: {' and '.join(done)}.", "decided")
    following = None
    if case and is_finished:
        # Waiting for one case while holding another could deadlock with the night.
        with desk().transaction() as tx:
            # After a correction, back to the case in hand, without taking a new one.
            following = casework.held_or_next(tx) if case.is_open else casework.held(tx)
    if following or (case and case.is_open and is_finished):
        return to_case(following)
    return redirect(address, 303)


def _chosen(view: CaseView, form: Decision) -> list[str]:
    if form.verdict.data not in ("fraud", "genuine"):
        return []
    ticked = set(form.payments.data or ())
    chosen = [each.transaction_id for each in view.payments if each.transaction_id in ticked]
    if len(chosen) < len(ticked):
        raise FraudError(CHANGED)
    if not chosen:
        raise FraudError("Tick the payments that the verdict is for.")
    return chosen


def _record(tx: Transaction, dossier: Dossier, form: Decision, payments: list[str]) -> list[str]:
    """Returns what was done, in words."""
    verdict, note, done = form.verdict.data, masked(form.note.data), []
    if payments:
        casework.resolve(tx, payments, verdict, note)
        done.append(f"{count(len(payments), 'payment')} marked {verdict}")
    elif verdict and dossier.case:
        casework.not_reached(tx, dossier.case.case_id, note, timedelta(hours=form.back_in.data))
        done.append(f"not reached, back in {BACK_IN[form.back_in.data]}")
    if form.card.data and dossier.card_id:
        if casework.set_block(tx, dossier.card_id, form.card.data == "block", note):
            done.append(f"{form.card.data}ed")
        elif not done:
            raise FraudError(CHANGED)
    if not done:
        raise FraudError("Choose a verdict.")
    return done
