import json
import logging
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread

import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.monitoring import notify
from fraud_core.jobs.monitoring.notify import post_failure, post_summary
from fraud_core.jobs.monitoring.report import usual_path, write_report
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.jobs.night.nightly import nightly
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
def test_a_failing_webhook_needs_attention_and_is_never_named_by_its_url(
    workspace, hook, monkeypatch, caplog, answer, suffix, cause
):
    hook.answer = answer
    monkeypatch.setenv("FRAUD_WEBHOOK_URL", hook.url + suffix)
    monkeypatch.setattr(notify, "TIMEOUT_SECONDS", 10 if answer else 0.2)
    monkeypatch.setattr(logging.getLogger("fraud_core"), "propagate", True)
    page = write_report(workspace)
    post_summary(workspace)
    [check] = [check for check in read_status(workspace).checks if check.name == "webhook"]
    assert check.state == "attention"
    for said in (caplog.text, check.message, page.read_text(encoding="utf-8")):
        assert cause in said and SECRET not in said


def test_a_refusing_webhook_fails_no_night_and_needs_attention_until_it_takes_a_post(hooked, hook):
    hook.answer = 403
    nightly(hooked)
    assert "Needs attention: webhook" in usual_path(hooked).read_text(encoding="utf-8")
    hook.answer = 200
    nightly(hooked)
    assert "Nothing needs attention" in usual_path(hooked).read_text(encoding="utf-8")
    assert [post["needs_attention"] for post in hook.posts] == [False, False]


def test_a_bad_url_is_refused_without_being_quoted(make_workspace):
    with pytest.raises(FraudError, match=r"monitoring\.webhook") as error:
        make_workspace(f'{SETTINGS}[monitoring]\nwebhook = "{SECRET}"')
    assert SECRET not in str(error.value)
