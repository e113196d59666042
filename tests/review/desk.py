"""Scored days written straight into the tables, so that each test chooses its own alerts."""

import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal

import psycopg2
from psycopg2.extras import NamedTupleCursor, execute_values

from fraud_core.jobs.night.bookkeeping import publish_settings, update_ledger
from fraud_core.settings import read_settings
from fraud_core.store import ledger
from tests.conftest import SETTINGS, sql


def day(number):
    return date(2018, 1, 1) + timedelta(number - 1)


@dataclass
class Row:
    id: str
    amount: float = 100
    probability: float = 0.5
    card: str | None = "own"
    merchant: str = "shop"
    approved: bool = True
    fraud: bool = False


def exact(number):
    return Decimal(str(number))


def configure(workspace, extra, timezone="UTC"):
    """The same workspace with these lines added, which continue its `[labels]` table."""
    workspace.config.write_text(f'timezone = "{timezone}"{SETTINGS}{extra}', encoding="utf-8")
    return replace(workspace, settings=read_settings(workspace.config))


def train(workspace, model, as_of, last_day):
    """A model that has learned from the days up to `last_day`."""
    sql(
        workspace,
        "INSERT INTO fraud.models (model_id, name, status, trained_as_of, recipe, metrics, facts,"
        " feature_spec, tuned_threshold, first_day, last_day, last_instant, last_batch_id)"
        " VALUES (%s, 'given', 'retired', %s, '{}', '{}', '{}', '{}', 0.5,"
        " '2000-01-01', %s, '2000-01-01', 0)",
        *(model, day(as_of), day(last_day)),
    )


def score(workspace, number, *rows, night=None, model="m1", has_labels=False):
    with workspace.transaction() as tx:
        store_scored(tx, workspace.settings, number, rows, night, model, has_labels)
    update_ledger(workspace)


def store_scored(tx, settings, number, rows, night=None, model="m1", has_labels=False):
    costs = settings.costs
    review, rate, fee = map(exact, (costs.review, costs.recovery_rate, costs.fraud_fee))
    loss = {r.id: exact(r.amount) + fee if r.approved and r.amount >= 0 else 0 for r in rows}
    saving = {r.id: exact(r.probability) * loss[r.id] * rate - review for r in rows}
    card = {r.id: f"card-{r.id}" if r.card == "own" else r.card for r in rows}
    today, night, noon = day(number), day(night or number), f"{day(number)} 12:00Z"
    tx.cursor.execute(
        """
        INSERT INTO fraud.models (model_id, name, status, trained_as_of, recipe, metrics, facts,
            feature_spec, tuned_threshold, first_day, last_day, last_instant, last_batch_id)
        SELECT %(model)s, 'given', 'retired', %(day)s, '{}', '{}', '{}', '{}', 0.5,
            '2000-01-01', '2000-01-01', '2000-01-01', 0
        ON CONFLICT DO NOTHING;
        WITH batch AS (
            INSERT INTO fraud.batches (batch_id, kind, file_name, digest, read_under, status)
            SELECT coalesce(max(batch_id), 0) + 1, 'daily', 'day.csv', '', '', 'loaded'
            FROM fraud.batches RETURNING batch_id
        ), part AS (
            INSERT INTO fraud.parts (part_id, batch_id, business_day, first_night, transactions,
                has_labels, state)
            SELECT batch_id, batch_id, %(day)s, %(night)s, %(rows)s, %(labels)s, 'scored' FROM batch
            RETURNING part_id
        )
        INSERT INTO fraud.scorings (part_id, business_day, night, model_id, rule, review_cost,
            recovery_rate, fraud_fee, has_labels, transactions, alertable, amount, expected_frauds)
        SELECT part_id, %(day)s, %(night)s, %(model)s, 'bayes_minimum_risk', %(review)s, %(rate)s,
            %(fee)s, %(labels)s, %(rows)s, %(alertable)s, 0, 0
        FROM part RETURNING part_id
        """,
        {"model": model, "day": today, "night": night, "rows": len(rows), "labels": has_labels}
        | {"review": review, "rate": rate, "fee": fee}
        | {"alertable": sum(lost > 0 for lost in loss.values())},
    )
    (part,) = tx.cursor.fetchone()
    tx.cursor.execute("INSERT INTO fraud.part_columns VALUES (%s, 'unread', '')", [part])
    insert(
        tx,
        "transactions (transaction_id, occurred_at, business_day, amount, card_id, approved,"
        " merchant, first_night, batch_id, row_id)",
        [
            (r.id, noon, today, r.amount, card[r.id], r.approved, r.merchant, night, part,
             part << 20 | i)
            for i, r in enumerate(rows)
        ],
    )  # fmt: skip
    insert(
        tx,
        "scores (transaction_id, business_day, model_id, probability, loss, part_id)",
        [(r.id, today, model, r.probability, loss[r.id], part) for r in rows],
    )
    insert(
        tx,
        "alerts (transaction_id, occurred_at, business_day, card_id, amount, loss, probability,"
        " expected_saving, reasons, model_id, part_id)",
        [
            (r.id, noon, today, card[r.id], r.amount, loss[r.id], r.probability, saving[r.id],
             "odd", model, part)
            for r in rows
            if saving[r.id] >= 0 and loss[r.id] > 0
        ],
    )  # fmt: skip
    insert(
        tx,
        "labels (transaction_id, is_fraud, source, effective_at, business_day)",
        [(r.id, True, "column", "0001-01-01 UTC", today) for r in rows if r.fraud],
    )
    publish_settings(tx, settings)
    ledger.after_scoring(tx, [today])


def insert(tx, target, rows):
    execute_values(tx.cursor, f"INSERT INTO fraud.{target} VALUES %s", rows, page_size=1000)


def report(workspace, *transaction_ids, is_fraud=True, dated=None, at="09:00"):
    """A label file arrives."""
    with workspace.transaction() as tx:
        tx.cursor.execute(
            """
            INSERT INTO fraud.batches (batch_id, kind, file_name, digest, read_under, status,
                first_night)
            SELECT max(batch_id) + 1, 'labels', 'labels.csv', '', '', 'loaded', fraud.next_night()
            FROM fraud.batches;
            INSERT INTO fraud.labels (transaction_id, is_fraud, reported_at, source, effective_at,
                row_id, business_day)
            SELECT transaction_id, %(is_fraud)s, %(at)s, 'file',
                coalesce(%(at)s, fraud.after_every_label(transaction_id)), row_id, business_day
            FROM fraud.transactions WHERE transaction_id = ANY (%(ids)s::text[])
            RETURNING business_day
            """,
            {"ids": list(transaction_ids), "is_fraud": is_fraud}
            | {"at": dated and f"{day(dated)} {at}"},
        )
        ledger.after_labels(tx, [row.business_day for row in tx.cursor.fetchall()])


def resolve(workspace, transaction_id, verdict, note=None):
    call = "SELECT fraud.resolve_alert(alert_id, %s, %s) FROM fraud.alerts"
    assert sql(workspace, f"{call} WHERE transaction_id = %s", verdict, note, transaction_id)


def as_a_backtest(workspace):
    """Store the live scores as those of a backtest too."""
    replayed = "SELECT 1, transaction_id, business_day, probability, false FROM fraud.scores"
    sql(workspace, f"INSERT INTO fraud.backtest_scores {replayed}")


def alert_of(workspace, transaction_id):
    found = "SELECT alert_id FROM fraud.alerts WHERE transaction_id = %s"
    return sql(workspace, found, transaction_id)[0].alert_id


def statuses(workspace):
    return dict(sql(workspace, "SELECT transaction_id, status FROM fraud.alerts"))


def savings(workspace, number=1):
    found = "SELECT * FROM fraud.savings_reports WHERE business_day = %s"
    return sql(workspace, found, day(number))[0]


def unique_name():
    """Logins belong to the whole server, which the tests share."""
    return f"reviewer_{uuid.uuid4().hex[:12]}"


@contextmanager
def connect(login, autocommit=True):
    """A function that runs SQL over a connection of its own, as a reviewer's client would."""
    options = {"password": login.password, "cursor_factory": NamedTupleCursor}
    with closing(psycopg2.connect(login.url, **options)) as connection:
        connection.autocommit = autocommit
        cursor = connection.cursor()

        def run(text, *parameters):
            cursor.execute(text, parameters or None)
            return cursor.fetchall() if cursor.description else None

        yield run
