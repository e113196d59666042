"""The night's summary and its failures, posted to a webhook as JSON."""

import html
import json
import logging
import os
from typing import Any

from fraud_core.errors import FraudError
from fraud_core.jobs.monitoring import failures, run_log
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.monitoring.checks import conclusion, needing_attention
from fraud_core.settings.monitoring import is_web_address
from fraud_core.workspace import Workspace

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


def post_summary(workspace: Workspace) -> None:
    if not (url := _webhook(workspace)):
        failures.record(workspace, "webhook", None)  # removing the webhook ends its failure
        return
    try:
        status = read_status(workspace)
    except Exception as error:
        log.warning("The summary was not posted. %s", run_log.cause_of(error))
        return
    # Whoever reads this post has a webhook that works again.
    checks = [check.to_forward() for check in status.checks if check.name != "webhook"]
    urgent = needing_attention(checks)
    lines = [status.headline, conclusion(checks), *(f"{c.title}: {c.message}" for c in urgent)]
    _post(
        workspace,
        url,
        "\n".join(lines),
        event="summary",
        night=str(status.night.business_day) if status.night else None,
        needs_attention=bool(urgent),
        checks={check.name: check.state for check in checks},
    )


def post_failure(workspace: Workspace, message: str) -> None:
    """Needs no database, which may be the very thing that failed."""
    if url := _webhook(workspace):
        text = f"The fraud monitor failed. {message}"
        _post(workspace, url, text, event="failure", needs_attention=True)


def _webhook(workspace: Workspace) -> str | None:
    setting = workspace.settings.monitoring.webhook
    return os.environ.get("FRAUD_WEBHOOK_URL") or (setting.get_secret_value() if setting else None)


def _post(workspace: Workspace, url: str, text: str, **details: Any) -> None:
    """A post that fails needs attention, but fails no job."""
    try:
        _send(url, text, details)
    except FraudError as error:
        log.warning("A post failed. %s", error)
        failures.record(workspace, "webhook", str(error))
    else:
        failures.record(workspace, "webhook", None)


def _send(url: str, text: str, details: dict[str, Any]) -> None:
    from http.client import HTTPException
    from urllib import request
    from urllib.error import HTTPError

    from fraud_core.privacy import scrub

    if not is_web_address(url):
        raise FraudError("FRAUD_WEBHOOK_URL must start with https:// or http://.")

    class NoRedirect(request.HTTPRedirectHandler):
        """urllib would follow one with a GET, which drops the message and looks like success."""

        def redirect_request(self, *_: Any) -> None:
            return None

    # Chat services read <...> as a mention or a link, and a file's name could hold either.
    body = json.dumps({"text": html.escape(scrub(text), quote=False), **details}).encode()
    try:
        post = request.Request(url, body, {"Content-Type": "application/json"})
        request.build_opener(NoRedirect).open(post, timeout=TIMEOUT_SECONDS).close()
    except (OSError, HTTPException, ValueError) as error:
        # The URL is a secret, and an error's own words may quote it.
        kind = type(getattr(error, "reason", error)).__name__
        cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else kind
        raise FraudError(f"The webhook did not take it ({cause}). Check its URL.") from None
