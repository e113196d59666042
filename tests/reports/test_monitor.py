from contextlib import suppress

import pytest

from fraud_core.errors import Refused
from fraud_core.jobs.monitoring.monitor import claim_retraining, monitor
from fraud_core.jobs.monitoring.status import acknowledge, read_status
from fraud_core.jobs.night.bookkeeping import update_ledger
from fraud_core.jobs.night.score import score_pending
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.monitoring.checks import needing_attention
from fraud_core.store import health
from tests.conftest import fraud, sql
from tests.reports.nights import (
    FIRST_WEEK,
    HISTORY,
    SETTINGS,
    dearer,
    load,
    recorded,
    rows_of,
    score,
)
from tests.reports.traffic import day

NEXT = FIRST_WEEK


def urgent(workspace):
    return {check.name for check in needing_attention(read_status(workspace).checks)}


def findings(workspace):
    return [sql(workspace, f"TABLE fraud.{table} ORDER BY 1, 2") for table in ("drift", "checks")]


def refuse(workspace, name):
    with suppress(Refused):
        load(workspace, rows_of(NEXT, NEXT).drop("amount"), name)


def test_sixty_steady_nights_show_no_drift_and_need_no_retraining(running):
    score(running, rows_of(NEXT, HISTORY + 59))
    for name in ("feature_drift", "score_drift", "alert_volume", "calibration"):
        states = sql(running, "SELECT state FROM fraud.checks WHERE name = %s ORDER BY night", name)
        assert len(states) == 60 and set(states[7:]) == {("ok",)}, name
    assert not claim_retraining(running, "run")
    # Chance names a few common points in so long a run. The incidents benchmark counts those.
    assert not {name for name in urgent(running) if not name.startswith("incident_")}
    assert sql(running, "SELECT count(sample) FROM fraud.scorings") == [(7,)]


def test_drift_is_flagged_then_claimed_once_when_mature_then_rests(running):
    claims = []
    for night in range(NEXT, NEXT + 5):
        score(running, dearer(night, night))
        claims.append(claim_retraining(running, f"run {night}"))
    second = recorded(running, NEXT + 1, "feature_drift")
    assert (second.state, second.since) == ("attention", day(NEXT))
    assert "amount is" in second.message
    assert claims == [False, False, False, True, False]
    assert claim_retraining(running, f"run {NEXT + 3}")

    assert "feature_drift" in urgent(running)
    train(running, TrainingOptions(model="logistic"))
    assert "feature_drift" not in urgent(running)
    monitor(running)
    assert not recorded(running, NEXT + 4, "feature_drift").wants_retraining


def test_drift_that_nothing_answers_is_claimed_again_after_the_gap(make_workspace, first_week):
    workspace = make_workspace(f"{SETTINGS}[monitoring]\nretrain_gap_days = 2", first_week)
    claims = []
    for first, last in ((0, 3), (4, 4), (5, 5)):
        score(workspace, dearer(NEXT + first, NEXT + last))
        acknowledge(workspace)  # quiets the status, and nothing else
        claims.append(claim_retraining(workspace, f"run {last}"))
    assert claims == [True, False, True]


def test_a_crash_and_a_rerun_end_the_same(make_workspace, running, monkeypatch):
    load(running, dearer(NEXT, NEXT + 2))
    score_pending(running)
    update_ledger(running)
    crashed = make_workspace(SETTINGS, copy_of=running)
    monitor(running)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(health, "save_checks", lambda *_: 1 / 0)
        monitor(crashed)
    monitor(crashed)
    monitor(crashed)
    assert findings(crashed) == findings(running)
    assert recorded(crashed, NEXT + 1, "feature_drift").since == day(NEXT)


def test_a_small_late_file_counts_for_its_size(running):
    rows = rows_of(NEXT, NEXT)
    score(running, rows.head(-20))
    score(running, dearer(NEXT, NEXT).tail(20))
    assert not urgent(running)
    assert sql(running, "SELECT max(parts) FROM fraud.monitored_days") == [(2,)]


def test_expected_loss_is_summed_inside_and_outside_the_alerts(running):
    rows = "SELECT probability, loss::float FROM fraud.{} WHERE business_day = %s"
    every = sql(running, rows.format("scores"), day(HISTORY))
    alerts = sql(running, rows.format("alerts") + " AND NOT is_overflow", day(HISTORY))
    with running.transaction() as tx:
        first = health.judged_days(tx)[0]
    for name, power in (("loss", 1), ("squares", 2)):
        total, caught = (sum(p * loss**power for p, loss in some) for some in (every, alerts))
        assert getattr(first, f"expected_{name}_caught") == pytest.approx(caught)
        assert getattr(first, f"expected_{name}_missed") == pytest.approx(total - caught)
    lost = "SELECT loss FROM fraud.scores JOIN fraud.labels USING (transaction_id, business_day)"
    frauds = sql(running, f"{lost} WHERE business_day = %s", day(HISTORY))
    assert first.squares_caught + first.squares_missed == pytest.approx(
        float(sum(loss**2 for (loss,) in frauds))
    )
    assert frauds


def test_a_refused_file_needs_a_person_until_it_is_replaced(running):
    refuse(running, "day.parquet")
    failed = fraud(running, "status", check=False)
    assert failed.returncode == 1 and "day.parquet" in failed.stdout
    load(running, rows_of(NEXT, NEXT), "day.parquet")
    assert "Nothing needs attention" in fraud(running, "status").stdout


def test_an_old_refusal_stops_counting(running):
    refuse(running, "old.parquet")
    sql(running, "UPDATE fraud.batches SET loaded_at = now() - interval '10 h' WHERE refusal > ''")
    assert urgent(running) == {"files"}
    score(running, rows_of(NEXT, NEXT))
    as_separate_runs = "now() - (fraud.last_day() - business_day) * interval '1 h'"
    sql(running, f"UPDATE fraud.monitored_days SET monitored_at = {as_separate_runs}")
    assert not urgent(running)


def test_acknowledging_quiets_the_present_findings_only(running):
    score(running, rows_of(NEXT + 1, NEXT + 1))
    assert urgent(running) == {"missing_days"}
    acknowledge(running)
    assert not urgent(running)
    score(running, rows_of(NEXT + 3, NEXT + 3))
    assert "missing_days" in urgent(running)


def test_a_stopped_scheduler_is_seen_by_the_wall_clock(running):
    load(running, rows_of(NEXT, NEXT))
    assert not urgent(running)
    sql(running, "UPDATE fraud.batches SET loaded_at = loaded_at - interval '3 days'")
    assert urgent(running) == {"feed", "waiting"}


def test_labels_that_stop_need_a_person(make_workspace, first_week):
    workspace = make_workspace(f"{SETTINGS}[monitoring]\nmax_label_gap_days = 1", first_week)
    score(workspace, rows_of(NEXT, NEXT + 4).drop("fraud"))
    assert urgent(workspace) == {"labels"}
    assert not claim_retraining(workspace, "run")


def test_an_empty_workspace_says_what_to_do(workspace):
    monitor(workspace)
    assert not claim_retraining(workspace, "run")
    assert urgent(workspace) == {"feed", "model_age"}
