"""Time the console's pages with a million open alerts, while 20 reviewers work.

    python -m benchmarks.console_pages [--alerts 1000000] [--reviewers 20] [--seconds 90]

The alerts are spread over 14 days, two to a case, with two quiet payments for every five alerts.
Each reviewer has a login and a session, decides a case every `--pace` seconds on average, and
looks at the queue after every fifth. Times are the client's, over HTTP to `fraud console`.
"""

import argparse
import html
import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psycopg2

from benchmarks.review_queue import SET_UP, SETTINGS, START
from fraud_core.jobs.admin.reviewers import Login, add_reviewer
from fraud_core.jobs.night.bookkeeping import publish_settings
from fraud_core.local import background_console, postgres
from fraud_core.store import ledger
from fraud_core.workspace import Workspace

DAYS = 14
TARGET_MS = 100
ADD_DAY = """
CREATE TEMP TABLE made ON COMMIT DROP AS
SELECT n, %(part)s || '-' || n AS id, 'c' || (n / 2 + %(part)s * 7919) %% (%(rows)s * 2) AS card,
    (20 + (n / 2 * 7919::bigint + %(part)s) %% 90000 / 100.0)::numeric(9, 2) AS amount
FROM generate_series(0, %(rows)s - 1) AS n;
INSERT INTO fraud.parts VALUES (%(part)s, 1, %(day)s, %(day)s, %(rows)s, false, 'scored');
INSERT INTO fraud.scorings (part_id, business_day, night, model_id, rule, review_cost, per,
    recovery_rate, fraud_fee, night_id, transactions, alertable, amount, expected_frauds)
VALUES (%(part)s, %(day)s, %(day)s, 'm', '', 5, 'card', 1, 0, %(part)s, %(rows)s, %(rows)s, 0, 0);
INSERT INTO fraud.nights VALUES (%(part)s, %(day)s, '{}', 1, 0);
INSERT INTO fraud.days VALUES (%(day)s, false, false);
INSERT INTO fraud.transactions (transaction_id, occurred_at, business_day, amount, card_id,
    merchant, first_night, batch_id, row_id)
SELECT id, %(day)s, %(day)s, amount, card, 'm' || n %% 999, %(day)s, 1, %(part)s * 1e6 + n
FROM made;
INSERT INTO fraud.scores (transaction_id, business_day, model_id, probability, loss, part_id)
SELECT id, %(day)s, 'm', 0.5, amount, %(part)s FROM made;
INSERT INTO fraud.alerts (transaction_id, occurred_at, business_day, card_id, amount, loss,
    probability, expected_saving, case_saving, per, reasons, reason_sizes, model_id, part_id,
    night, night_id)
SELECT id, %(day)s, %(day)s, card, amount, amount, 0.5, amount / 2 - 5, amount - 5, 'card',
    repeat('a reason of the usual length; ', 2) || 'and a third', '{0.5,0.3,0.1}', 'm', %(part)s,
    %(day)s, %(part)s
FROM made WHERE n < %(alerts)s;
INSERT INTO fraud.labels (transaction_id, is_fraud, source, reported_at, effective_at, row_id,
    business_day)
SELECT id, true, 'file', %(day)s, %(day)s, %(part)s * 1e6 + n, %(day)s
FROM made WHERE n >= %(alerts)s AND n %% 50 = 0;
"""
Times = dict[str, list[float]]


class Reviewer:
    def __init__(self, port: int, login: Login, times: Times) -> None:
        self._connection, self._times = HTTPConnection("127.0.0.1", port), times
        self._cookie = self.page = self.location = ""
        self.ask("sign-in form", "/sign-in")
        self.ask("signing in", "/sign-in", name=login.user, password=login.password)
        self.ask("first page", "/")

    def ask(self, title: str, path: str, **form: str | list[str]) -> None:
        """A POST if there are fields, with the last page's token."""
        body = urlencode(form | {"csrf_token": self.values("csrf_token")}, True) if form else None
        headers = {"Cookie": self._cookie, "Content-Type": "application/x-www-form-urlencoded"}
        started = time.perf_counter()
        self._connection.request("POST" if form else "GET", path, body, headers)
        answer = self._connection.getresponse()
        text = answer.read().decode()
        self._times[title].append(1000 * (time.perf_counter() - started))
        if answer.status not in (200, 303):
            raise RuntimeError(f"{title}: status {answer.status}")
        self._cookie = answer.getheader("Set-Cookie", self._cookie).split(";")[0]
        if answer.status == 303:
            self.location = answer.getheader("Location", "")
        else:
            self.page = text

    def values(self, name: str, rest: str = "") -> list[str]:
        found = re.findall(rf'name="{name}" value="([^"]*)"{rest}', self.page)
        return list(dict.fromkeys(map(html.unescape, found)))

    def work(self, pace: float, until: float) -> None:
        time.sleep(random.uniform(0, pace))
        self.ask("taking a case", "/next", wanted="next")
        decided = 0
        while time.monotonic() < until and (case := self.location) != "/":
            self.ask("a case", case)
            form = {"seen": self.values("seen"), "payments": self.values("payments", ".* checked")}
            self.ask("its related payments", f"{case}/related")
            time.sleep(random.uniform(0.5, 1.5) * pace)
            self.ask("a verdict and the next claim", case, verdict="fraud", note="A note", **form)
            if (decided := decided + 1) % 5 == 0:
                self.ask("the queue", "/")


def fill(workspace: Workspace, alerts: int) -> None:
    with workspace.transaction() as tx:
        tx.cursor.execute(SET_UP)
        publish_settings(tx, workspace.settings)
        ledger.save_settings(tx, related_keys=[["merchant"]])
    a_day = -(-alerts // DAYS)
    sizes = {"alerts": a_day, "rows": a_day * 7 // 5}
    for part in range(DAYS):
        with workspace.transaction() as tx:
            tx.cursor.execute(ADD_DAY, {"part": part, "day": START + timedelta(part), **sizes})
    with closing(psycopg2.connect(workspace.database_url)) as owner:
        owner.autocommit = True
        owner.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have by the morning
    print(f"{a_day * DAYS:,} open alerts, among {sizes['rows'] * DAYS:,} transactions")


def show(times: Times) -> None:
    for title, taken in times.items():
        print(
            f"  {title}: median {statistics.median(taken):.0f} ms, "
            f"slowest {max(taken):.0f} ms, of {len(taken)}"
        )


def run(workspace: Workspace, options: argparse.Namespace) -> None:
    fill(workspace, options.alerts)
    port = urlsplit(background_console.start(workspace)).port or 0
    times: Times = defaultdict(list)
    logins = [add_reviewer(workspace, f"reviewer{n}") for n in range(options.reviewers)]
    team = [Reviewer(port, login, times) for login in logins]
    times.clear()
    until = time.monotonic() + options.seconds
    with ThreadPoolExecutor(len(team)) as threads:
        list(threads.map(lambda each: each.work(options.pace, until), team))
    print(f"{len(team)} reviewers, each deciding a case every {options.pace:g} s")
    show(times)
    median = statistics.median(taken for each in times.values() for taken in each)
    print(f"  all requests: median {median:.0f} ms, against a target of {TARGET_MS}")

    times.clear()
    for _ in range(3):
        for name in ("held", "not_reached", "overflow", "decided"):
            team[0].ask(f"the list {name}", f"/?list={name}")
        team[0].ask("the queue of one day", f"/?day={START}")
        team[0].ask("a filter that nothing fits", "/?least_amount=5000")
        team[0].ask("a search for a transaction", "/search", words="3-17")
        team[0].ask("a search for a merchant", "/search", words="m417")
    print("One reviewer alone")
    show(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=1_000_000)
    parser.add_argument("--reviewers", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--pace", type=float, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "fraud.toml")
        config.write_text(SETTINGS, encoding="utf-8")
        # Never FRAUD_DATABASE_URL: this fills its database with made-up alerts.
        workspace = Workspace(config, Workspace.open(config).settings)
        try:
            run(workspace, options)
        finally:
            background_console.stop(workspace.state)
            postgres.destroy(workspace.state)


if __name__ == "__main__":
    main()
