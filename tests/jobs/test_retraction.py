import os
import random
from datetime import timedelta

import polars as pl
import pytest

from fraud_core.errors import FraudError, Refused
from fraud_core.jobs.loading.ingest import ingest_file
from fraud_core.jobs.loading.retraction import retract
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.jobs.night.nightly import nightly
from tests.conftest import fraud, sql
from tests.jobs.traffic import (
    SETTINGS,
    TRAFFIC,
    chargebacks,
    count,
    day,
    ingest,
    label,
    night,
    rows_of,
    save,
    train_quickly,
)
from tests.review.desk import resolve

BRIEF = SETTINGS + "final_days = 2\n[review]\nexpire_days = 2\ndaily_capacity = 6\n"
NIGHTS = range(14, 18)
FIGURES = [
    "SELECT * FROM clock",
    "SELECT * FROM days ORDER BY 1",
    "SELECT * FROM savings_reports",
    "SELECT * FROM capacity_curve",
    "SELECT * FROM review_queue",
    "SELECT transaction_id, amount, approved, first_night FROM transactions ORDER BY 1",
    "SELECT transaction_id, probability, loss FROM scores ORDER BY 1",
    "SELECT alert_id, status, place, night, loss, reasons FROM alerts ORDER BY 1",
    "SELECT transaction_id, is_fraud, first_night FROM labels ORDER BY 1, 2, 3",
    "SELECT * FROM drift ORDER BY 1, 2",
    "SELECT name, state, message FROM checks, clock WHERE night = last_night ORDER BY 1",
    "SELECT rows_stored, rows_duplicate, rows_rejected FROM batches"
    " WHERE status <> 'retracted' ORDER BY batch_id",
]


def figures(workspace):
    return {query: sql(workspace, query) for query in FIGURES}


def live_through(workspace, numbers):
    for number in numbers:
        ingest(workspace, rows_of(number).drop("fraud"), accept=True)
        label(workspace, TRAFFIC.between(day(number), day(number)).chargebacks, accept=True)
        night(workspace)


def renamed(rows):
    return rows.with_columns(id=pl.lit("x") + pl.col("id"))


def shifted(rows, days):
    return rows.with_columns(pl.col("time") + timedelta(days))


def tripled(rows):
    return rows.with_columns(pl.col("amount") * 3)


def with_junk(rows):
    return pl.concat([rows[:100], renamed(rows[:30])])


# Each takes the number of the day that is about to arrive.
WRONG_FILES = {
    "tripled first": lambda n: with_junk(tripled(rows_of(n))),
    "tripled afterwards": lambda n: tripled(rows_of(n - 1)),
    "partly right": lambda n: with_junk(rows_of(n)).with_columns(fraud=True),
    "yesterday under other ids": lambda n: renamed(rows_of(n - 1)),
    "a later day's ids, dated today": lambda n: shifted(rows_of(n + 1)[:50], -1),
    "two rows far ahead": lambda n: renamed(shifted(rows_of(n)[:2], 17)),
    "three days of a wrong year": lambda n: renamed(shifted(rows_of(n, n + 2), 365)),
    "yesterday's label column inverted": lambda n: rows_of(n - 1).with_columns(~pl.col("fraud")),
    "yesterday reversed": lambda n: rows_of(n - 1).with_columns(-pl.col("amount").abs()),
    "every id as a chargeback": lambda n: chargebacks(rows_of(n - 2, n - 1)["id"]),
    "all chargebacks, early": lambda n: TRAFFIC.chargebacks,
    "all chargebacks as genuine": lambda n: TRAFFIC.chargebacks.with_columns(is_fraud=False),
}


def load(workspace, rows):
    return (label if "transaction_id" in rows else ingest)(workspace, rows, accept=True)


@pytest.fixture(scope="module")
def untouched(make_workspace, trained_once):
    """The workspace before each night, and the figures after the last."""
    workspace, before = make_workspace(BRIEF, copy_of=trained_once), {}
    for number in NIGHTS:
        before[number] = make_workspace(BRIEF, copy_of=workspace)
        live_through(workspace, [number])
    assert {row.status for row in sql(workspace, "SELECT status FROM alerts")} > {
        "open",
        "overflow",
    }
    return before, figures(workspace)


@pytest.mark.parametrize("kind", WRONG_FILES)
@pytest.mark.parametrize("seed", range(int(os.environ.get("FRAUD_TEST_SEEDS", 1))))
def test_loading_a_wrong_file_and_retracting_it_is_as_if_it_never_came(
    make_workspace, untouched, kind, seed
):
    before, expected = untouched
    draw = random.Random(f"{kind} {seed}")
    arrives = draw.choice(NIGHTS)
    noticed = draw.randint(arrives, NIGHTS.stop)
    workspace = make_workspace(BRIEF, copy_of=before[arrives])
    wrong = load(workspace, WRONG_FILES[kind](arrives))
    if draw.random() < 0.7:
        night(workspace)
    live_through(workspace, range(arrives, noticed))
    retract(workspace, wrong.batch_id)
    live_through(workspace, range(noticed, NIGHTS.stop))
    for query, rows in figures(workspace).items():
        assert rows == expected[query], query


def test_the_inbox_loads_the_right_file_and_never_again_the_retracted_one(trained):
    save(trained, tripled(rows_of(14)), "inbox/wrong.csv")
    nightly(trained)
    save(trained, rows_of(14), "inbox/right.csv")
    with pytest.raises(FraudError, match="fraud batches retract"):
        nightly(trained)

    assert "wrong.csv" in fraud(trained, "batches", "list").stdout
    said = fraud(trained, "batches", "retract", 2, "--note", "in cents, 4111111111111111").stdout
    assert f"removes {len(rows_of(14))} transactions" in said and "Expected savings" in said
    (record,) = sql(trained, "SELECT * FROM fraud.batches WHERE status = 'retracted'")
    assert record.retraction_note == "in cents, [card number]"
    assert record.retracted_at and "database role" in record.retracted_by

    copy = save(trained, tripled(rows_of(14)), "inbox/wrong-copy.csv")
    nightly(trained)
    ((total,),) = sql(trained, "SELECT sum(amount) FROM fraud.scorings")
    assert float(total) == pytest.approx(rows_of(14)["amount"].sum())
    with pytest.raises(Refused, match="far more than usual"):
        ingest_file(trained, copy)
    with pytest.raises(FraudError, match="is retracted"):
        retract(trained, 2)


def test_verdicts_stay_and_apply_again_when_their_transactions_come_back(trained):
    def reviews():
        query = "SELECT business_day, reviews, confirmed_savings FROM fraud.savings_reports"
        return sql(trained, query)

    first = night(trained, rows_of(14).drop("fraud"))
    night(trained, rows_of(15).drop("fraud"))
    for (id,) in sql(trained, "SELECT transaction_id FROM fraud.alerts"):
        resolve(trained, id, "fraud")
    before, verdicts = reviews(), count(trained, "verdicts")

    retract(trained, first.batch_id)
    assert reviews() == before[1:] and count(trained, "verdicts") == verdicts
    night(trained, rows_of(14).drop("fraud"))
    assert reviews() == before and before[0].confirmed_savings > 0


def test_a_champion_that_learned_from_it_is_flagged_until_it_is_retrained(trained):
    def champion():
        return next(check for check in read_status(trained).checks if check.name == "champion")

    retract(trained, label(trained, chargebacks(rows_of(3)["id"][:5])).batch_id)
    assert champion().state == "ok"
    wrong = label(trained, chargebacks(rows_of(3)["id"][:6]))
    assert train_quickly(trained).promoted
    retract(trained, wrong.batch_id)
    assert champion().wants_retraining and f"batch {wrong.batch_id}" in champion().message
    assert train_quickly(trained).promoted and champion().state == "ok"


def test_what_it_filled_in_is_emptied_and_a_removed_day_cannot_be_retracted(make_trained):
    workspace = make_trained(SETTINGS.replace("entities", 'categorical = ["country"]\nentities'))
    retract(workspace, ingest(workspace, rows_of(0, 3), history=True).batch_id)
    assert count(workspace, "transactions WHERE country IS NOT NULL") == 0
    sql(workspace, "INSERT INTO fraud.facts VALUES ('kept_from', to_jsonb(%s::text))", day(2))
    with pytest.raises(FraudError, match="retention has removed"):
        retract(workspace, 1)


def test_undated_labels_still_cover_the_rows_that_take_its_place(workspace):
    rows = rows_of(0, 5).drop("fraud")
    wrong = ingest(workspace, rows[1:], history=True)
    ingest(workspace, rows, history=True)
    label(workspace, chargebacks(rows["id"][::100]), history=True)
    before = sql(workspace, "SELECT * FROM fraud.days ORDER BY 1")
    retract(workspace, wrong.batch_id)
    assert sql(workspace, "SELECT * FROM fraud.days ORDER BY 1") == before
    assert before[0].is_covered


def test_a_file_sent_again_under_corrected_rates_keeps_its_own_amounts(make_workspace):
    rows = rows_of(0)[:10].with_columns(currency=pl.lit("USD"), amount=100, note=pl.lit("old"))
    settings = SETTINGS.replace(
        "[file]", 'currency = "currency"\ncontext = ["note"]\n[file]\nRATES'
    )
    first = make_workspace(settings.replace("RATES", "rates = { USD = 9 }"))
    wrong = ingest(first, rows)
    workspace = make_workspace(settings.replace("RATES", "rates = { USD = 0.9 }"), copy_of=first)
    assert ingest(workspace, rows.with_columns(note=pl.lit("new"))).rows_duplicate == len(rows)
    retract(workspace, wrong.batch_id)
    assert sql(workspace, "SELECT DISTINCT amount, note FROM fraud.transactions") == [(90, "new")]


def test_other_label_files_with_only_a_header_stay(workspace):
    first, _ = (label(workspace, "transaction_id\n") for _ in range(2))
    retract(workspace, first.batch_id)
    assert count(workspace, "batches WHERE status = 'retracted'") == 1


def test_the_history_and_every_night_can_be_taken_back_and_loaded_again(trained):
    first, second = (night(trained, rows_of(number)) for number in (14, 15))
    before = sql(trained, "SELECT * FROM fraud.savings_reports")
    for batch_id in (first.batch_id, 1, second.batch_id):
        retract(trained, batch_id)
    assert count(trained, "days") == count(trained, "savings_reports") == 0
    ingest(trained, rows_of(0, 13), history=True)
    for number in (14, 15):
        night(trained, rows_of(number))
    assert sql(trained, "SELECT * FROM fraud.savings_reports") == before
