"""Transactions and labels from a second PostgreSQL database."""

import sqlite3
import uuid
from contextlib import closing
from datetime import date

import pytest

from fraud_core.errors import FraudError, Refused
from fraud_core.jobs.loading.from_queries import load_query
from fraud_core.jobs.night import nightly
from fraud_core.ui import steps
from tests.conftest import administer, fraud, sql, with_database
from tests.intake.samples import VISA

SETTINGS = """
[columns]
id = "id"
time = "paid_at"
amount = "amount"
card = "card"
context = ["account"]

[labels.sources.warnings]
id = "payment"
reported_at = "created"
is_fraud = true

[queries.warnings]
url_env = "SHOP_URL"
sql = "SELECT * FROM warnings"
window = "created"
labels = true

[queries.payments]
url_env = "SHOP_URL"
sql = "SELECT * FROM payments WHERE coalesce(note, '') NOT LIKE 'test :run%';"
window = "updated_at"
"""
TABLES = """
CREATE TABLE payments (
    id numeric, paid_at timestamptz, amount numeric, card text, account uuid, note text,
    updated_at timestamp
);
CREATE TABLE warnings (payment bigint, created date, kind text)
"""


class Shop:
    def __init__(self, url):
        self.url = url

    def run(self, statement):
        administer(self.url, statement)

    def pay(self, id, day, amount="1.125", note="NULL"):
        at = f"'2026-03-{day:02} 10:00'"
        values = f"{id}, {at}, {amount}, '{VISA}', gen_random_uuid(), {note}, {at}"
        self.run(f"INSERT INTO payments VALUES ({values})")


@pytest.fixture
def shop(server_url, monkeypatch):
    name = f"shop_{uuid.uuid4().hex}"
    administer(server_url, f"CREATE DATABASE {name}")
    shop = Shop(with_database(server_url, name))
    shop.run(TABLES)
    monkeypatch.setenv("SHOP_URL", shop.url)
    monkeypatch.setenv("FRAUD_CARD_KEY", "ab" * 32)
    return shop


@pytest.fixture
def workspace(make_workspace):
    return make_workspace(SETTINGS)


def amounts(workspace):
    rows = sql(workspace, "SELECT transaction_id, amount::float FROM fraud.transactions")
    return dict(rows)


def test_a_row_that_commits_late_is_found_and_none_is_read_twice(workspace, shop):
    shop.pay(1, 1)
    shop.pay(2, 10)
    shop.pay(3, 10, note="'test :run 5'")
    first = load_query(workspace, "payments", history=True)
    assert (first.kind, first.rows_read, first.rows_stored) == ("history", 2, 2)
    assert load_query(workspace, "payments") is None

    shop.pay(4, 7)
    shop.pay(5, 6)
    shop.pay(6, 11, amount="NULL")
    shop.run("UPDATE payments SET note = 'seen', updated_at = '2026-03-11' WHERE id = 2")
    later = load_query(workspace, "payments")
    assert (later.rows_read, later.rows_stored, later.rows_rejected) == (2, 1, 1)
    assert amounts(workspace) == {"1": 1.125, "2": 1.125, "4": 1.125}

    again = load_query(workspace, "payments", again=date(2026, 3, 6))
    assert (again.rows_stored, again.rows_duplicate) == (1, 2)
    assert sql(workspace, "SELECT DISTINCT left(card_id, 4) FROM fraud.transactions") == [("tok_",)]
    context = sql(workspace, "SELECT context FROM fraud.transactions_in_context")[0][0]
    assert uuid.UUID(context["account"])


def test_a_mistyped_date_does_not_carry_the_window_away(workspace, shop):
    shop.pay(1, 10)
    shop.pay(2, 10)
    shop.run("UPDATE payments SET updated_at = '2126-03-10' WHERE id = 2")
    load_query(workspace, "payments")
    shop.pay(3, 11)
    shop.pay(4, 11)
    shop.run("UPDATE payments SET updated_at = NULL WHERE id = 4")
    assert load_query(workspace, "payments").rows_stored == 2


def test_retracted_rows_stay_out_until_they_are_corrected(make_workspace, workspace, shop):
    shop.pay(1, 9)
    load_query(workspace, "payments", history=True)
    shop.pay(2, 10, amount=900)
    shop.pay(3, 10, amount=900)
    wrong = load_query(workspace, "payments")
    fraud(workspace, "batches", "retract", wrong.batch_id)

    # Not even after a night on which the table was being rebuilt, or with a column more to read.
    shop.run("CREATE TABLE kept AS TABLE payments; TRUNCATE payments")
    assert load_query(workspace, "payments") is None
    shop.run("INSERT INTO payments TABLE kept")
    wider = make_workspace(SETTINGS.replace('["account"]', '["account", "note"]'), workspace)
    shop.pay(4, 11)
    shop.run("UPDATE payments SET amount = 9 WHERE id = 3")
    load_query(wider, "payments")
    assert amounts(wider) == {"1": 1.125, "3": 9, "4": 1.125}


def test_the_window_waits_for_a_refused_batch(workspace, shop):
    shop.pay(1, 1)
    for id in (2, 3, 4):
        shop.pay(id, 20, amount="NULL")
    with pytest.raises(Refused, match="max_bad_share"):
        load_query(workspace, "payments")
    shop.run("UPDATE payments SET amount = 5 WHERE amount IS NULL")
    assert load_query(workspace, "payments").rows_stored == 4


def test_the_nights_step_loads_transactions_and_then_their_labels(workspace, shop, monkeypatch):
    shop.pay(1, 9)
    shop.pay(2, 10)
    shop.run("INSERT INTO warnings VALUES (1, '2026-03-10', 'stolen')")
    monkeypatch.setenv("FRAUD_CONFIG", str(workspace.config))
    monkeypatch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
    assert steps.run("load_queries", {}) == {"result": None}
    shop.pay(3, 11)
    nightly.load_queries(workspace)
    batches = sql(
        workspace, "SELECT kind, status, rows_stored FROM fraud.batches ORDER BY batch_id"
    )
    assert batches == [
        ("daily", "loaded", 2),
        ("labels", "loaded", 1),
        ("daily", "loaded", 1),
        ("labels", "loaded", 0),
    ]
    assert sql(workspace, "SELECT transaction_id, is_fraud FROM fraud.labels") == [("1", True)]


def test_a_query_that_fails_holds_up_no_other(workspace, shop):
    shop.run("ALTER TABLE payments RENAME TO gone; INSERT INTO warnings VALUES (1, '2026-03-10')")
    with pytest.raises(FraudError, match=r'payments failed: relation "payments" does not exist'):
        nightly.load_queries(workspace)
    assert sql(workspace, "SELECT kind FROM fraud.batches") == [("labels",)]


def test_a_query_cannot_write(make_workspace, shop):
    shop.run("CREATE SEQUENCE ids")
    shop.pay(1, 9)
    workspace = make_workspace(
        SETTINGS.replace("* FROM payments", "*, nextval('ids') FROM payments")
    )
    with pytest.raises(FraudError, match="read-only"):
        load_query(workspace, "payments")


@pytest.mark.parametrize(
    ("url", "message"),
    [("", "needs its database's URL in SHOP_URL"), ("me:secret", "must be a SQLAlchemy URL")],
)
def test_a_url_that_cannot_be_used_is_not_quoted(workspace, monkeypatch, url, message):
    monkeypatch.setenv("SHOP_URL", url)
    with pytest.raises(FraudError, match=message) as error:
        load_query(workspace, "payments")
    assert "secret" not in str(error.value)


def test_the_command_on_another_kind_of_database(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", f"sqlite:///{tmp_path / 'shop.db'}")
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as shop:
        shop.execute("CREATE TABLE payments (id, paid_at, amount, card, account, note, updated_at)")
        insert = "INSERT INTO payments VALUES (?, '2026-03-09 10:00', 2.5, 'c', 'a', '', ?)"
        shop.execute(insert, (1, "2026-03-10 10:00:00"))
        load_query(workspace, "payments")
        shop.executemany(insert, [(2, "2026-03-07 00:00:00"), (3, "2026-03-06 23:00:00")])
    assert "1 read = 1 stored" in fraud(workspace, "fetch", "payments").stderr
