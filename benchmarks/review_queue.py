"""Time the queue and the ledger with a million alerts stored.

    python -m benchmarks.review_queue [--days 1000] [--rows 100000]

Each day has 1,000 alerts and 1,000 chargebacks, half of them for alerts. The last 60 days also
hold their other transactions and scores. The tables have no statistics unless --analyze is given.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import psycopg2

from fraud_core.jobs.admin.reviewers import add_reviewer
from fraud_core.jobs.night.bookkeeping import publish_settings, restate, update_ledger
from fraud_core.jobs.night.retention import apply_retention
from fraud_core.local import postgres
from fraud_core.store import ledger
from fraud_core.workspace import Workspace

SETTINGS = """
[columns]
time = "time"
amount = "amount"
card = "card"
entities = ["merchant"]

[review]
daily_capacity = 900

[retention]
days = 36500
"""
RECENT_DAYS = 60
START = date(2020, 1, 1)

SET_UP = """
ALTER TABLE fraud.transactions ADD merchant text;
INSERT INTO fraud.models (model_id, name, status, trained_as_of, recipe, metrics, facts,
    feature_spec, tuned_threshold, first_day, last_day, last_instant, last_batch_id)
VALUES ('m', 'given', 'retired', '2020-01-01', '{}', '{}', '{}', '{}', 0.5,
    '2000-01-01', '2000-01-01', '2000-01-01', 0);
INSERT INTO fraud.batches (batch_id, kind, file_name, digest, read_under, status)
VALUES (1, 'daily', '', '', '', 'loaded');
"""
ADD_DAY = """
CREATE TEMP TABLE made ON COMMIT DROP AS
SELECT n, %(part)s || '-' || n AS id, 'c' || (n::bigint * 7919 + %(part)s) %% 50000 AS card,
    (20 + n * 37 %% 900 + %(part)s %% 100 / 100.0)::numeric(9, 2) AS amount
FROM generate_series(1, %(rows)s) AS n;
INSERT INTO fraud.parts VALUES (%(part)s, 1, %(day)s, %(day)s, %(rows)s, false, 'scored');
INSERT INTO fraud.scorings (part_id, business_day, night, model_id, rule, review_cost,
    recovery_rate, fraud_fee, night_id, transactions, alertable, amount, expected_frauds)
VALUES (%(part)s, %(day)s, %(day)s, 'm', '', 5, 1, 0, %(part)s, %(rows)s, %(rows)s, 0, 0);
INSERT INTO fraud.nights VALUES (%(part)s, %(day)s, '{}', 1, 0);
INSERT INTO fraud.days VALUES (%(day)s, false, false);
INSERT INTO fraud.transactions (transaction_id, occurred_at, business_day, amount, card_id,
    merchant, first_night, batch_id, row_id)
SELECT id, %(day)s, %(day)s, amount, card, 'm' || n %% 999, %(day)s, 1, %(part)s * 1e6 + n
FROM made;
INSERT INTO fraud.scores (transaction_id, business_day, model_id, probability, loss, part_id)
SELECT id, %(day)s, 'm', 0.5, amount, %(part)s FROM made;
INSERT INTO fraud.alerts (transaction_id, occurred_at, business_day, card_id, amount, loss,
    probability, expected_saving, reasons, model_id, part_id, night, night_id, case_saving)
SELECT id, %(day)s, %(day)s, card, amount, amount, 0.5, amount / 2 - 5, repeat('why ', 40), 'm',
    %(part)s, %(day)s, %(part)s, amount / 2 - 5
FROM made WHERE n <= 1000;
"""
# Each night brings one sixtieth of the chargebacks of each of the last 60 days.
ADD_CHARGEBACKS = """
INSERT INTO fraud.labels (transaction_id, is_fraud, source, reported_at, effective_at, row_id,
    business_day)
SELECT part || '-' || n, true, 'file', %(day)s, %(day)s, part * 1e6 + n, %(day)s - (%(part)s - part)
FROM generate_series(501, 1500) AS n, LATERAL (SELECT %(part)s - 1 - n %% 60 AS part) AS earlier
WHERE part >= 0
"""
READS = {
    "first page of the queue": "SELECT * FROM review_queue LIMIT 50",
    "first page of cases": "SELECT * FROM review_cases LIMIT 50",
    "claim and resolve a case": "SELECT resolve_case(case_id, 'fraud') FROM claim_next_case()",
    "a card's history": "SELECT * FROM card_history('c7919')",
    "claim and resolve a card": "SELECT resolve_card(min(card_id), 'fraud') FROM claim_next_card()",
}


def add_day(workspace: Workspace, number: int, rows: int) -> date:
    day = START + timedelta(number)
    with workspace.transaction() as tx:
        tx.cursor.execute(ADD_DAY + ADD_CHARGEBACKS, {"part": number, "day": day, "rows": rows})
    return day


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def time_queries(url: str, queries: dict[str, str], **login: str) -> None:
    with closing(psycopg2.connect(url, **login)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        for name, query in queries.items():
            times = [milliseconds(lambda q=query: cursor.execute(q)) for _ in range(9)]
            print(f"  {name}: median {statistics.median(times):.1f} ms, first {times[0]:.1f} ms")


def night(workspace: Workspace, scored: list[date], labelled: list[date]) -> None:
    with workspace.transaction() as tx:
        publish_settings(tx, workspace.settings)
        ledger.mark_changed(tx, labelled)
    with workspace.transaction() as tx:
        publish_settings(tx, workspace.settings)
        for day in scored:
            ledger.open_day(tx, day)
        restate(tx, scored)
    update_ledger(workspace)
    apply_retention(workspace)


def run(workspace: Workspace, days: int, rows: int, analyze: bool) -> None:
    with workspace.transaction() as tx:
        tx.cursor.execute(SET_UP)
        for table in ("transactions", "scores", "alerts", "labels", "scorings", "parts"):
            tx.cursor.execute(f"ALTER TABLE fraud.{table} SET (autovacuum_enabled = off)")
        publish_settings(tx, workspace.settings)
    stored = [add_day(workspace, n, rows if n >= days - RECENT_DAYS else 1500) for n in range(days)]
    login = add_reviewer(workspace, "benchmark")
    owner = psycopg2.connect(workspace.database_url)
    owner.autocommit = True
    if analyze:
        owner.cursor().execute("ANALYZE")

    print(f"{days * 1000:,} alerts, all of them open")
    time_queries(login.url, READS, password=login.password)

    night(workspace, stored, stored)
    owner.cursor().execute(f"VACUUM {'ANALYZE' if analyze else ''} fraud.alerts")
    owner.close()
    print("The same, with all but 14 days expired")
    by_card = {"first page by card": "SELECT * FROM review_cards LIMIT 50"}
    time_queries(login.url, READS | by_card, password=login.password)

    times = []
    for number in range(days, days + 5):
        stored.append(add_day(workspace, number, rows))
        times.append(milliseconds(lambda: night(workspace, stored[-1:], stored[-RECENT_DAYS:])))
    print(f"  a night's ledger work, restating 60 days: median {statistics.median(times):.0f} ms")
    views = ("savings_reports", "capacity_curve")
    time_queries(workspace.database_url, {view: f"SELECT * FROM fraud.{view}" for view in views})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--analyze", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "fraud.toml")
        config.write_text(SETTINGS, encoding="utf-8")
        # Never FRAUD_DATABASE_URL: this fills its database with made-up alerts.
        workspace = Workspace(config, Workspace.open(config).settings)
        try:
            run(workspace, options.days, options.rows, options.analyze)
        finally:
            postgres.destroy(workspace.state)


if __name__ == "__main__":
    main()
