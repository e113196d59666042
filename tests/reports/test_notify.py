import json
import logging
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread

import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.monitoring import notify
from fraud_core.jobs.monitoring.notify import post_failure, post_summary
from tests.reports.nights import FIRST_WEEK, SETTINGS
from tests.reports.traffic import day

SECRET = "s3cret-t0ken"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.server.answer is None:
            self.server.finished.wait()
        else:
            self.send_response(self.server.answer)
            self.send_header("Location", self.server.url)
            self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.delenv("FRAUD_WEBHOOK_URL", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts, server.answer, server.finished = [], 200, Event()
        server.url = f"http://127.0.0.1:{server.server_port}/{SECRET}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def hooked(make_workspace, first_week, hook):
    return make_workspace(f'{SETTINGS}[monitoring]\nwebhook = "{hook.url}"', first_week)


def test_the_summary_is_posted(hooked, hook):
    post_summary(hooked)
    [post] = hook.posts
    assert (post["night"], post["needs_attention"]) == (str(day(FIRST_WEEK - 1)), False)
    assert "expected savings" in post["text"] and post["checks"]["feature_drift"] == "ok"
    assert SECRET not in repr(hooked.settings)


def test_a_failure_is_posted_without_a_database_a_card_number_or_a_mention(hooked, hook):
    post_failure(
        replace(hooked, external_url=None, may_provision=False), "<!here> 4111111111111111"
    )
    [post] = hook.posts
    assert post["event"] == "failure" and "&lt;!here&gt;" in post["text"]
    assert "4111111111111111" not in post["text"]


def test_nothing_is_posted_until_a_url_is_set(running, hook, monkeypatch):
    post_summary(running)
    assert not hook.posts
    monkeypatch.setenv("FRAUD_WEBHOOK_URL", hook.url)
    post_summary(running)
    assert len(hook.posts) == 1


@pytest.mark.parametrize(
    ("answer", "suffix", "cause"),
    [
        (500, "", "HTTP 500"),
        (302, "", "HTTP 302"),
        (None, "", "TimeoutError"),
        (200, " x", "InvalidURL"),
    ],
)
def test_a_failing_webhook_is_only_logged_and_never_by_its_url(
    workspace, hook, monkeypatch, caplog, answer, suffix, cause
):
    hook.answer = answer
    monkeypatch.setenv("FRAUD_WEBHOOK_URL", hook.url + suffix)
    monkeypatch.setattr(notify, "TIMEOUT_SECONDS", 10 if answer else 0.2)
    monkeypatch.setattr(logging.getLogger("fraud_core"), "propagate", True)
    post_summary(workspace)
    assert cause in caplog.text and SECRET not in caplog.text


def test_a_bad_url_is_refused_without_being_quoted(make_workspace):
    with pytest.raises(FraudError, match=r"monitoring\.webhook") as error:
        make_workspace(f'{SETTINGS}[monitoring]\nwebhook = "{SECRET}"')
    assert SECRET not in str(error.value)
