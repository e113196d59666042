"""Whatever interrupts a run, the next one ends in the tables of an undisturbed one."""

import multiprocessing
import os
import random
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count as counter

import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.loading.ingest import ingest_file
from fraud_core.jobs.night import scorer
from fraud_core.jobs.night.nightly import nightly
from fraud_core.jobs.retraining.champions import promote
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.local import postgres
from fraud_core.store.database import Transaction
from fraud_core.workspace import Workspace
from tests.conftest import sql
from tests.jobs.traffic import SETTINGS, TRAFFIC, count, day, rows_of, save, train_quickly

WALL_CLOCK_AND_SERIALS = ["loaded_at", "scored_at", "checked_at", "label_id"]
TABLES = ["batches", "transactions", "labels", "parts", "scorings", "scores", "alerts"]
TABLES += ["savings_reports", "checks"]


def contents(workspace):
    query = "SELECT (to_jsonb(t) - %s)::text FROM fraud.{} AS t ORDER BY 1"
    found = {name: sql(workspace, query.format(name), WALL_CLOCK_AND_SERIALS) for name in TABLES}
    return found | {"models": sql(workspace, "SELECT model_id, status FROM fraud.models")}


def deliver(workspace):
    save(workspace, rows_of(0, 13), "history.csv")
    for number in (14, 15):
        save(workspace, rows_of(number), f"inbox/{number}.csv")
    save(workspace, TRAFFIC.between(day(14), day(15)).chargebacks, "inbox/labels/late.csv")
    return workspace


def load_history(workspace):
    ingest_file(workspace, workspace.root / "history.csv", history=True)


STEPS = (load_history, train_quickly, nightly)


@pytest.fixture(scope="module")
def undisturbed(make_workspace):
    workspace = deliver(make_workspace(SETTINGS))
    for step in STEPS:
        step(workspace)
    assert count(workspace, "alerts") > 0
    return contents(workspace)


def before_query(fault, when):
    """A stand-in for `Transaction.execute` that lets a fault happen first."""
    execute, number = Transaction.execute, counter(1)

    def disturbed(tx, name, /, **parameters):
        if when in (next(number), name):
            fault()
        return execute(tx, name, **parameters)

    return disturbed


def run_until_killed(step, workspace, query_number):
    Transaction.execute = before_query(lambda: os.kill(os.getpid(), signal.SIGKILL), query_number)
    step(workspace)


def test_kill_9_at_seeded_points_of_ingest_training_and_the_night(make_workspace, undisturbed):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["great_expectations", "xgboost", "sklearn.metrics"])
    workspace, points = deliver(make_workspace(SETTINGS)), random.Random(0)
    for step, stride in zip(STEPS, (9, 20, 25), strict=True):
        query_number, kills = 0, 0
        while True:
            query_number += points.randint(stride // 3, stride)
            process = processes.Process(
                target=run_until_killed, args=(step, workspace, query_number)
            )
            process.start()
            process.join()
            if process.exitcode != -signal.SIGKILL:
                break
            kills += 1
        assert process.exitcode == 0 and kills > 1
    assert contents(workspace) == undisturbed


def private_workspace(folder):
    (folder / "inbox" / "labels").mkdir(parents=True)
    (folder / "fraud.toml").write_text(SETTINGS)
    return deliver(Workspace.open(folder))


def test_a_postgresql_restart_in_the_middle_of_each_step(tmp_path, monkeypatch, undisturbed):
    workspace = private_workspace(tmp_path)
    midway = ("batches.finish", "parts.read_columns", "ledger.open_days")
    try:
        for step, query in zip(STEPS, midway, strict=True):
            with monkeypatch.context() as patch, pytest.raises(FraudError, match="run it again"):
                stop = before_query(lambda: postgres.stop(workspace.state), query)
                patch.setattr(Transaction, "execute", stop)
                step(replace(workspace))
            step(replace(workspace))
        assert contents(workspace) == undisturbed
    finally:
        postgres.destroy(workspace.state)


def test_a_full_disk_stores_nothing_and_the_next_run_recovers(tmp_path, undisturbed):
    mount = ["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", tmp_path]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("filling a disk needs the right to mount a small one")
    workspace, ballast = private_workspace(tmp_path), tmp_path / "ballast"
    try:
        sql(workspace, "SELECT 1")
        for step in STEPS:
            ballast.write_bytes(bytes(shutil.disk_usage(tmp_path).free - 4096))
            with pytest.raises((FraudError, OSError), match=r"disk|space"):
                step(replace(workspace))
            ballast.unlink()
            step(replace(workspace))
        assert contents(workspace) == undisturbed
    finally:
        postgres.destroy(workspace.state)
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_two_nights_at_once_store_and_score_each_transaction_once(make_trained):
    alone, together = deliver(make_trained()), deliver(make_trained())
    nightly(alone)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(nightly, [together, replace(together)]))
    assert contents(together) == contents(alone)


def test_a_promotion_during_scoring_scores_each_transaction_once(trained, monkeypatch):
    train(trained, TrainingOptions(model="logistic"))
    ((other,),) = sql(trained, "SELECT model_id FROM fraud.models WHERE status <> 'champion'")
    explain = scorer.explain

    def explain_while_promoting(*arguments):
        monkeypatch.setattr(scorer, "explain", explain)
        promote(trained, other)
        return explain(*arguments)

    monkeypatch.setattr(scorer, "explain", explain_while_promoting)
    nightly(deliver(trained))
    assert count(trained, "scores") == len(rows_of(14, 15))
    assert count(trained, f"scores WHERE business_day = '{day(14)}' AND model_id = '{other}'") == 0
    assert count(trained, f"models WHERE status = 'champion' AND model_id = '{other}'") == 1
