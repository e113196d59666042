"""The console as a Flask application, and the server that runs it."""

import logging
import os
import secrets
import threading
import time
import zlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, send_from_directory
from jinja2 import ChoiceLoader, PackageLoader, StrictUndefined

from fraud_core.errors import FraudError
from fraud_core.monitoring import checks
from fraud_core.ui import report
from fraud_core.ui.console import (
    case_pages,
    guards,
    incident_pages,
    labelling,
    lead_pages,
    queue_pages,
    rule_pages,
    signing_in,
)
from fraud_core.ui.console.sessions import Sessions, Throttle
from fraud_core.ui.console.visit import Site
from fraud_core.ui.report import wording
from fraud_core.workspace import Workspace

THREADS = 8  # and so the most connections that it has to the database
ASSET_SECONDS = 24 * 3600
POLL_SECONDS = 5


def create_app(workspace: Workspace) -> Flask:
    settings = workspace.settings
    app = Flask(__package__)
    app.extensions["site"] = Site(workspace, Sessions(settings.console.idle_minutes), Throttle())
    app.config.update(
        SECRET_KEY=secrets.token_bytes(),  # sessions end with the process in any case
        # Browsers share cookies between the ports of a host, and so between workspaces.
        SESSION_COOKIE_NAME=f"fraud_console_{zlib.crc32(os.fsencode(workspace.config)):x}",
        SEND_FILE_MAX_AGE_DEFAULT=ASSET_SECONDS,
    )
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_loader = ChoiceLoader([PackageLoader(__package__), PackageLoader(report.__name__)])
    app.jinja_env.filters.update(wording.filters(settings) | labelling.filters(settings))
    app.jinja_env.globals.update(count=checks.count, started=int(time.time()))
    guards.guard(app, settings.console)
    app.add_url_rule("/shared/<any(look, report):name>.css", view_func=shared_style)
    for part in (signing_in, queue_pages, case_pages, incident_pages, lead_pages, rule_pages):
        app.register_blueprint(part.pages)
    return app


def shared_style(name: str) -> Response:
    return send_from_directory(str(files(report) / "templates"), f"{name}.css")


def listen(workspace: Workspace, host: str, port: int) -> Any:
    """A server that has its port. Its `run` answers requests."""
    proxy = {"trusted_proxy": "*", "trusted_proxy_headers": "x-forwarded-for"}
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of any wait for a thread
    try:
        return waitress.create_server(
            create_app(workspace),
            host=host,
            port=port,
            threads=THREADS,
            connection_limit=500,  # a browser keeps up to six open
            # A request stays in memory, since it may hold card numbers.
            max_request_body_size=2 * guards.MOST_BYTES,
            inbuf_overflow=2 * guards.MOST_BYTES,
            **(proxy if workspace.settings.console.url else {}),
        )
    except (OSError, ValueError) as error:
        raise FraudError(f"The console can't listen on {host}:{port}. {error}") from None


def end_with(folder: Path) -> None:
    """Once a workspace is deleted or moved, `fraud down` could not find its console."""

    def watch() -> None:
        while folder.exists():
            time.sleep(POLL_SECONDS)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
