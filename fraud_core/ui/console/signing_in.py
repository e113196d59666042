"""Signing in and out. The database checks the password."""

import re
from contextlib import suppress

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from fraud_core.errors import DatabaseFailed
from fraud_core.jobs.admin.reviewers import MAX_NAME_BYTES
from fraud_core.store import casework, personal
from fraud_core.ui.console.sessions import PAUSE_MINUTES, Person
from fraud_core.ui.console.visit import desk, site

pages = Blueprint("signing_in", __name__)

OPEN_TO_ALL = {"static", "shared_style", "signing_in.sign_in"}
# A browser reads //host and /\host as another site.
OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


def require_a_person() -> ResponseReturnValue | None:
    g.person = site().sessions.find(session.get("key", ""))
    if g.person or request.endpoint in OPEN_TO_ALL:
        return None
    return ask_again() if "key" in session or request.method == "POST" else _ask()


def ask_again() -> ResponseReturnValue:
    """The session is over. The form stands in for the page that was asked for, and leads to it."""
    site().sessions.end(session.pop("key", ""))
    g.person = None
    unsaved = " Nothing was saved." if request.method == "POST" else ""
    return _ask(f"Your session has ended.{unsaved} Sign in to carry on.")


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return redirect(url_for("queue.show")) if g.person else _ask(status=200)
    name, address = request.form.get("name", "").strip(), request.remote_addr or ""
    # PostgreSQL cuts a longer name short, which would give one login endless names to try under.
    if len(name.encode()) > MAX_NAME_BYTES:
        return _ask("That name is too long to be a login.")
    throttle = site().throttle
    if not throttle.may_try(name, address):
        return _ask(f"Too many wrong passwords. Try again in {PAUSE_MINUTES} minutes.", 429)
    server = site().workspace.database_url
    try:
        person = Person(name, personal.login_url(server, name, request.form.get("password", "")))
        with desk(person).transaction():
            throttle.succeeded(name)
    except DatabaseFailed:
        if personal.is_up(server):  # it may have refused the password in another language
            throttle.failed(name, address)
        raise
    except personal.NotAdmitted:
        throttle.failed(name, address)
        return _ask("The name or the password is wrong, or that login may not review here.")
    site().sessions.end(session.get("key", ""))
    session.clear()
    session["key"] = site().sessions.begin(person)
    return redirect(wanted_page(), 303)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    """It works even if the database does not. A claim then lapses by itself."""
    site().sessions.end(session["key"])
    failures = DatabaseFailed, personal.NotAdmitted, personal.TookTooLong
    with suppress(*failures), desk().transaction() as tx:
        casework.release(tx)
    session.clear()
    answer = redirect(url_for(".sign_in"), 303)
    answer.headers["Clear-Site-Data"] = '"storage"'  # unsaved notes
    return answer


def _ask(problem: str | None = None, status: int = 401) -> ResponseReturnValue:
    return render_template("sign_in.html", problem=problem, wanted=wanted_page()), status


def wanted_page() -> str:
    """Where to go once whatever stopped this request is put right."""
    if request.endpoint == "signing_in.sign_in":
        page = request.form.get("wanted", "")
    else:
        is_page = request.url_rule and "GET" in (request.url_rule.methods or ())
        page = request.full_path.rstrip("?") if is_page else ""
    return page if OWN_PAGE.fullmatch(page) else url_for("queue.show")
