"""Incidents, and their cards."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fraud_core.jobs.desk import incident_lists
from fraud_core.monitoring.checks import count
from fraud_core.monitoring.incident_check import sentence
from fraud_core.store import incident_log
from fraud_core.ui.console.paging import paged_list
from fraud_core.ui.console.visit import desk

pages = Blueprint("incidents", __name__, url_prefix="/incidents")

KINDS = {"card_testing": "Card testing", "common_point": "Common point of purchase"}


@pages.get("")
def listing() -> str:
    page = paged_list(incident_lists.every_incident(desk()))
    return render_template("incidents.html", page=page, kinds=KINDS)


@pages.get("/<int:incident_id>")
def show(incident_id: int) -> str:
    with desk().transaction(snapshot=True, read_only=True) as tx:
        incident = incident_log.find(tx, incident_id) or abort(404)
        cards = incident_log.cards(tx, incident_id)
    cards.sort(key=lambda card: card.is_defrauded)  # those that can still be saved come first
    return render_template(
        "incident.html",
        incident=incident,
        sentence=sentence(incident),
        page=paged_list(cards, incident_id=incident_id),
        kinds=KINDS,
    )


@pages.post("/<int:incident_id>/list")
def to_list(incident_id: int) -> ResponseReturnValue:
    with desk().transaction() as tx:
        added = incident_lists.to_list(tx, incident_id, request.form.get("name", "").strip())
    flash(f"Added {count(added, 'card')}. A list does nothing until a rule uses it.")
    return redirect(url_for("rules.lists"), 303)
