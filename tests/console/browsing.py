"""The real server and a real browser, which can reach nothing but that server."""

import shutil
from contextlib import contextmanager
from threading import Thread

from playwright.sync_api import sync_playwright

from fraud_core.ui.console import app
from tests.conftest import skip_unless_in_ci

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 320, "height": 700}


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        skip_unless_in_ci("chromium is not on PATH: run scripts/install-program chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def serving(workspace):
    server = app.listen(workspace, "127.0.0.1", 0)
    Thread(target=server.run, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.effective_port}"
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(server.close)  # in its own thread


def sign_in(page, login):
    page.get_by_label("Name").fill(login.user)
    page.get_by_label("Password").fill(login.password)
    submit(page, "Enter")


def submit(page, key):
    """Press a key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, words):
    with page.expect_navigation():
        page.get_by_role("button", name=words).or_(page.get_by_role("link", name=words)).click()
