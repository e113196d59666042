"""What every request passes through, and what a person is told when one fails."""

import logging
from urllib.parse import urlsplit

from flask import Flask, Response, abort, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException, SecurityError

from fraud_core import privacy
from fraud_core.errors import DatabaseFailed, FraudError
from fraud_core.settings.web import Console
from fraud_core.store import personal
from fraud_core.ui.console import signing_in

log = logging.getLogger(__name__)

LOOPBACK = ["127.0.0.1", "localhost"]
MOST_BYTES = 5_000_000  # of a request: room for a list of 100,000 cards
HEADERS = {
    # Bars take their widths from style attributes.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; img-src 'self'; connect-src 'self'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
ADVICE = {
    404: "There is no such page. A case goes when its file is retracted or its card is erased.",
    413: "That is more than a page can take. Load a long list with `fraud lists add`.",
}


def guard(app: Flask, settings: Console) -> None:
    public = [urlsplit(settings.url).hostname] if settings.url else []
    app.config.update(
        TRUSTED_HOSTS=LOOPBACK + public,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=bool(settings.url),
        MAX_CONTENT_LENGTH=MOST_BYTES,
        MAX_FORM_MEMORY_SIZE=MOST_BYTES,
        WTF_CSRF_TIME_LIMIT=None,  # a form lasts as long as its session
    )
    app.before_request(_refuse_foreign_host)
    app.before_request(_refuse_foreign_form)
    app.before_request(signing_in.require_a_person)
    CSRFProtect(app)
    app.before_request(_refuse_nul)
    app.after_request(_add_headers)
    app.register_error_handler(Exception, _explain)


def _refuse_foreign_host() -> ResponseReturnValue | None:
    if not isinstance(request.routing_exception, SecurityError):
        return None
    advice = "The console does not answer to this name. Behind a proxy, set console.url."
    return Response(advice, 400, mimetype="text/plain")


def _refuse_foreign_form() -> ResponseReturnValue | None:
    """Before any page, whose new cookie would replace the one that the browser held back."""
    sender = request.headers.get("Sec-Fetch-Site", "same-origin")
    if request.method != "POST" or sender in ("same-origin", "none"):
        return None
    return Response("The console takes no form from another site.", 403, mimetype="text/plain")


def _refuse_nul() -> None:
    given = [request.path, *(text for texts in request.values.listvalues() for text in texts)]
    if any("\0" in text for text in given):
        abort(400, "Text can't hold a NUL character.")


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _explain(error: Exception) -> ResponseReturnValue:
    match error:
        case personal.NotAdmitted():
            return signing_in.ask_again()
        case personal.NotAllowed():
            advice = "Your login may not do that. `fraud reviewer add --lead` makes a lead."
            return _problem(403, "For leads only", advice)
        case personal.PasswordNotChecked():
            advice = (
                "The database did not ask for a password, so it can't tell who you are. Ask its "
                "administrator to require scram-sha-256 for reviewers in pg_hba.conf."
            )
            return _problem(503, "Nobody can sign in", advice)
        case personal.TookTooLong():
            return _problem(503, "That took too long", "Try again in a minute, or ask for less.")
        case DatabaseFailed():
            log.error("%s", privacy.describe(error).splitlines()[0])
            advice = (
                "Try again in a minute. If it lasts, ask whoever runs the monitor to check it "
                "with `fraud status`."
            )
            return _problem(503, "The database is not answering", advice)
        case FraudError():
            return _problem(409, "That can't be done", privacy.describe(error))
        case CSRFError():
            advice = "It is from an earlier session, or from another site. Open the page again."
            return _problem(400, "That form is out of date", advice)
        case HTTPException(code=int(code)):
            return _problem(code, error.name.capitalize(), ADVICE.get(code, error.description))
    log.error("%s", privacy.describe(error))
    return _problem(500, "Something went wrong", "The console's log has the details.")


def _problem(status: int, title: str, advice: str | None) -> ResponseReturnValue:
    typed = {} if status == 413 else request.form
    again = None if status in (403, 404, 405, 413) else signing_in.wanted_page()
    page = render_template("problem.html", title=title, advice=advice, typed=typed, again=again)
    return page, status
