"""The whole system, through the command line, on the public data sets."""

import re
import subprocess

import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from fraud_core.store import bulk, programs
from tests.conftest import fraud, outside_data, sql
from tests.jobs.traffic import count, save, scores

ULB_SETTINGS = f"""
[columns]
id = "row"
time = "Time"
amount = "Amount"
label = "Class"
numeric = {[f"V{number}" for number in range(1, 29)]}

[file]
time_origin = 2013-09-01T00:00:00Z

[labels]
delay_days = 0

[costs]
review = 10
"""


def test_ulb_is_detected_and_its_ledger_equals_a_calculation_made_apart(make_workspace):
    text = pl.read_csv(outside_data("ulb_creditcard.csv.gz"), infer_schema=False)
    text = text.with_row_index("row")
    history, later = text[:227_845], text[227_845:]
    workspace = make_workspace(ULB_SETTINGS)
    fraud(workspace, "ingest", "--history", save(workspace, history))
    fraud(workspace, "train", "--model", "xgboost")
    fraud(workspace, "ingest", save(workspace, later.drop("Class")))
    fraud(workspace, "score")
    fraud(
        workspace, "labels", save(workspace, later.select(transaction_id="row", is_fraud="Class"))
    )

    scored = scores(workspace)
    rows = [
        (scored[str(n)], float(a), c == "1") for n, a, c in later["row", "Amount", "Class"].rows()
    ]
    alerts = [(p, amount, is_fraud) for p, amount, is_fraud in rows if p * amount >= 10]
    saved = sum(amount * is_fraud - 10 for _, amount, is_fraud in alerts)
    at_stake = sum(amount for _, amount, is_fraud in rows if is_fraud)
    assert average_precision_score([row[2] for row in rows], [row[0] for row in rows]) >= 0.78
    assert saved / at_stake >= 0.5

    (ledger,) = sql(
        workspace,
        "SELECT transactions, alerts, modelled_savings::float, savings_ratio::float, "
        "confirmed_savings, expected_savings::float FROM fraud.savings_reports",
    )
    assert ledger[:5] == pytest.approx((56_962, len(alerts), saved, saved / at_stake, 0), abs=1e-4)
    assert ledger[5] == pytest.approx(sum(p * amount - 10 for p, amount, _ in alerts), abs=0.005)


def test_no_sparkov_card_number_is_left_anywhere(make_workspace):
    sample = outside_data("sparkov_19_days.csv.gz")
    text = pl.read_csv(sample, infer_schema=False)
    is_history = pl.col("trans_date_trans_time") < "2020-07-07"
    workspace = make_workspace()
    workspace.config.unlink()
    runs = [fraud(workspace, "init", sample)]

    # One row has slipped a column, so its card number sits where the time belongs.
    lines = text.filter(~is_history).write_csv().splitlines()
    lines[5] = lines[5].partition(",")[2] + ","
    inputs = [
        save(workspace, text.filter(is_history)),
        save(workspace, "\n".join(lines), f"inbox/{text['cc_num'][0]}.csv"),
    ]
    for command in (
        ["ingest", "--history", inputs[0]],
        ["train", "--model", "xgboost"],
        ["nightly"],
    ):
        runs.append(fraud(workspace, *command))
    runs.append(fraud(workspace, "status", check=False))
    assert count(workspace, "alerts") > 0 and count(workspace, "rejected_rows") == 1

    dump = [programs.newest() / "pg_dump", workspace.external_url]
    written = [subprocess.run(dump, capture_output=True, text=True, check=True).stdout]
    written += [run.stdout + run.stderr for run in runs]
    blobs = sql(workspace, "SELECT parquet FROM fraud.part_columns")
    written += [bulk.from_blob(blob).write_csv() for (blob,) in blobs]
    files = [path for path in workspace.root.rglob("*") if path.is_file() and path not in inputs]
    written += [path.read_text(errors="replace") for path in files]
    long_numbers = " ".join(set(re.findall(r"\d{11,}", " ".join(written))))
    assert "tok_" in written[0] and any(path.suffix == ".html" for path in files)
    assert [card for card in text["cc_num"].unique() if card in long_numbers] == []
