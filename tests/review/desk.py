"""Real files and real nights, with a model that gives each row a probability of the test's."""

import uuid
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from types import SimpleNamespace
from unittest.mock import patch

import polars as pl
import psycopg2
from psycopg2.extras import NamedTupleCursor

from fraud_core.features.spec import FeatureSpec
from fraud_core.jobs.history import History
from fraud_core.jobs.night import score as night
from fraud_core.jobs.night import scorer
from fraud_core.jobs.night.bookkeeping import update_ledger
from fraud_core.settings import read_settings
from tests.conftest import SETTINGS as PLAIN_SETTINGS
from tests.conftest import sql
from tests.jobs.traffic import ingest, label

SETTINGS = PLAIN_SETTINGS.replace("entities", 'approved = "status"\nentities')
PROBABILITIES = {}
ODD = [pl.lit("odd").alias("reasons"), pl.lit([0.75], pl.List(pl.Float32)).alias("reason_sizes")]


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
    status: str | None = None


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


def deliver(workspace, number, rows, has_labels=False, history=False):
    for row in rows:
        PROBABILITIES[workspace.external_url, row.id] = row.probability
    file = pl.DataFrame(
        {
            "id": row.id,
            "time": f"{day(number)} 12:00",
            "amount": f"{row.amount:.2f}",
            "card": f"card-{row.id}" if row.card == "own" else row.card,
            "merchant": row.merchant,
            "status": row.status or ("approved" if row.approved else "declined"),
            "fraud": row.fraud,
        }
        for row in rows
    )
    has_labels = has_labels or file["fraud"].any()
    file = file if has_labels else file.drop("fraud")
    return ingest(workspace, file, history=history, accept=True)


def score(workspace, number, *rows, model="m1", has_labels=False, is_jump=False):
    """Unless it `is_jump`, two quiet days of history come before a day that is far ahead."""
    ((last_day,),) = sql(workspace, "SELECT fraud.last_day()")
    if last_day and not is_jump:
        for quiet in range(max(number - 2, (last_day - day(0)).days + 1), number):
            deliver(workspace, quiet, [Row(f"history {quiet}")], has_labels, history=True)
    deliver(workspace, number, rows, has_labels)
    run_night(workspace, model)


def run_night(workspace, model="m1"):
    with given_model(workspace, model):
        night.score_pending(workspace)
    update_ledger(workspace)


@contextmanager
def given_model(workspace, model="m1"):
    if not sql(workspace, "SELECT 1 FROM fraud.models WHERE model_id = %s", model):
        train(workspace, model, as_of=-9, last_day=-9)
    champion = SimpleNamespace(model_id=model)
    with (
        patch.object(night, "usable_champion", lambda *_: champion),
        patch.object(scorer, "usable_champion", lambda *_: champion),
        patch.object(scorer.Scorer, "_load", lambda *_: _given_model(workspace)),
        patch.object(
            History, "features", lambda _, tx, rows, labels: _given_features(workspace, rows)
        ),
        patch.object(scorer, "explain", lambda rows, *_: ODD),
    ):
        yield


def _given_features(workspace, rows):
    given = [PROBABILITIES.get((workspace.external_url, id), 0) for id in rows["transaction_id"]]
    return pl.DataFrame({"given": given}, {"given": pl.Float64})


def _given_model(workspace):
    history = History(FeatureSpec.of(workspace.settings))
    bundle = SimpleNamespace(probability=lambda features, loss: features["given"].to_numpy())
    costs, loading = workspace.settings.costs, Future()
    loading.set_result(SimpleNamespace(bundle=bundle, tuned_threshold=0.5, costs=costs, spec=None))
    return scorer._Loaded(history, loading)


def report(workspace, *transaction_ids, is_fraud=True, dated=None, at="09:00"):
    """A label file arrives."""
    lines = [f"{id},{is_fraud},{f'{day(dated)} {at}' if dated else ''}" for id in transaction_ids]
    text = "\n".join(["transaction_id,is_fraud,reported_at", *lines, ""])
    return label(workspace, text, accept=True)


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
