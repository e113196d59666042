"""The night's summary and its failures, posted to a webhook as JSON."""

import html
import json
import logging
import os
from typing import Any

from fraud_core.errors import FraudError
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.monitoring.checks import needing_attention, verdict
from fraud_core.settings.monitoring import is_web_address
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


def post_summary(workspace: Workspace) -> None:
    if not (url := _webhook(workspace)):
        return
    try:
        status = read_status(workspace)
    except FraudError as error:
        log.warning("The summary was not posted. %s", error)
        return
    urgent = needing_attention(status.checks)
    lines = [status.headline, verdict(status.checks), *(f"{c.title}: {c.message}" for c in urgent)]
    _post(
        url,
        "\n".join(lines),
        event="summary",
        night=str(status.night.business_day) if status.night else None,
        needs_attention=bool(urgent),
        checks={check.name: check.state for check in status.checks},
    )


def post_failure(workspace: Workspace, message: str) -> None:
    """Needs no database, which may be the very thing that failed."""
    if url := _webhook(workspace):
        _post(url, f"The fraud monitor failed. {message}", event="failure", needs_attention=True)


def _webhook(workspace: Workspace) -> str | None:
    setting = workspace.settings.monitoring.webhook
    url = os.environ.get("FRAUD_WEBHOOK_URL") or (setting.get_secret_value() if setting else None)
    if url and not is_web_address(url):
        log.warning("Nothing was posted: FRAUD_WEBHOOK_URL must start with https:// or http://.")
        return None
    return url


def _post(url: str, text: str, **details: Any) -> None:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import HTTPRedirectHandler, Request, build_opener

    from fraud_core.privacy import scrub

    class NoRedirect(HTTPRedirectHandler):
        """urllib would follow one with a GET, which drops the message and looks like success."""

        def redirect_request(self, *_: Any) -> None:
            return None

    # Chat services read <...> as a mention or a link, and a file's name could hold either.
    body = json.dumps({"text": html.escape(scrub(text), quote=False), **details}).encode()
    try:
        request = Request(url, body, {"Content-Type": "application/json"})
        build_opener(NoRedirect).open(request, timeout=TIMEOUT_SECONDS).close()
    except (OSError, HTTPException, ValueError) as error:
        # The URL is a secret, and an error's own words may quote it.
        kind = type(getattr(error, "reason", error)).__name__
        cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else kind
        log.warning("The webhook failed (%s). Check its URL; the night is not affected.", cause)
