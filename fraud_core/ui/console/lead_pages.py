"""For leads: the report, blocked cards, the team's figures, and why a payment scored as it did."""

from functools import partial

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from fraud_core.errors import FraudError
from fraud_core.jobs import explaining
from fraud_core.jobs.monitoring.report import read_contents
from fraud_core.store import casework
from fraud_core.ui import explanation
from fraud_core.ui.console import labelling
from fraud_core.ui.console.paging import paged
from fraud_core.ui.console.visit import (
    Attempt,
    current_desk,
    desk,
    holds_card_number,
    require_a_lead,
)
from fraud_core.ui.report.page import render

pages = Blueprint("leads", __name__)
pages.before_request(require_a_lead)

TEAM_DAYS = 90


@pages.get("/report")
def report() -> str:
    sections = Markup(render(read_contents(current_desk()), "sections.html"))
    return render_template("live_report.html", sections=sections)


@pages.get("/blocked")
def blocked() -> str:
    with desk().transaction(read_only=True) as tx:
        return render_template("blocked.html", page=paged(partial(casework.blocks, tx)))


@pages.post("/blocked/lift")
def unblock() -> ResponseReturnValue:
    card_id = request.form["card_id"]
    with desk().transaction() as tx:
        casework.set_block(tx, card_id, False, None)
    flash(f"{labelling.card(card_id)}: unblocked.")
    return redirect(url_for(".blocked"), 303)


@pages.get("/team")
def team() -> str:
    with desk().transaction(read_only=True) as tx:
        return render_template("team.html", team=casework.team(tx, TEAM_DAYS), days=TEAM_DAYS)


@pages.route("/explain", methods=["GET", "POST"])
def explain() -> str:
    """What is typed is posted, in case it is a card number. Links hold only stored ids."""
    wanted, explained = request.values.get("transaction", "").strip(), None
    with Attempt() as attempt:
        if holds_card_number(wanted):
            raise FraudError("That is a card number. Give a transaction's id as it is stored.")
        if wanted:
            explained = explaining.explain(desk(), wanted)
    return render_template(
        "explain.html",
        wanted=wanted,
        explained=explained,
        sections=explanation.sections(explained) if explained else [],
        problem=attempt.problem,
    )
