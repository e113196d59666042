"""Rules on real nights: their dates, their features, and nights that have no model."""

import json
from dataclasses import replace

import polars as pl
import pytest

from fraud_core.errors import NoModel
from fraud_core.jobs.desk.list_editing import add_to_list, remove_from_list
from fraud_core.jobs.desk.rule_editing import add_rule, remove_rule
from fraud_core.jobs.desk.rule_trial import try_rule
from fraud_core.jobs.loading.retraction import retract
from fraud_core.jobs.monitoring.status import read_status
from fraud_core.jobs.night.nightly import nightly
from fraud_core.jobs.retraining.replay import Replay, backtest
from tests.conftest import fraud, sql
from tests.jobs.traffic import (
    SETTINGS,
    TRAFFIC,
    day,
    ingest,
    label,
    night,
    rows_of,
    scores,
    train_quickly,
)
from tests.review.desk import resolve

CARDS = rows_of(14, 17)["card"].unique().sort().to_list()
FIRST, SECOND, BRIEF = CARDS[:20], CARDS[20:40], CARDS[40:60]
BUSY = "card_id.count_1d >= 4 AND probability < 0.5"


def live_with_changing_rules(workspace, wrong_file=None):
    """Day 15 comes in two files, with a change between them. Returns the wrong file's batch."""
    add_to_list(workspace, "breach", FIRST)
    add_rule(workspace, "breach", "alert", "card_id IN @breach")
    night(workspace, rows_of(14))
    wrong = night(workspace, wrong_file) if wrong_file is not None else None
    add_rule(workspace, "busy", "watch", BUSY)
    add_to_list(workspace, "breach", BRIEF, until=day(15))
    night(workspace, rows_of(15).head(100))
    add_to_list(workspace, "breach", SECOND)
    night(workspace, rows_of(15).slice(100))
    remove_from_list(workspace, "breach", FIRST)
    add_rule(workspace, "large", "allow", "amount > 100", until=day(16))
    night(workspace, rows_of(16))
    remove_rule(workspace, "breach")
    night(workspace, rows_of(17))
    add_rule(workspace, "later", "alert", "amount > 0")
    return wrong


def matched(workspace, name):
    found = "SELECT transaction_id FROM rule_matches JOIN rules USING (rule_id) WHERE name = %s"
    return {id for (id,) in sql(workspace, found, name)}


def ids(rows, *conditions):
    return set(rows.filter(*conditions)["id"])


def listed(*lists):
    return pl.col("card").is_in([card for cards in lists for card in cards])


def findings(workspace):
    return {check.name: check for check in read_status(workspace).checks}


def test_replays_and_retractions_see_rules_and_lists_as_they_were(make_trained):
    live, mistaken = (make_trained(SETTINGS + "[costs]\nper = 'card'\n") for _ in range(2))
    live_with_changing_rules(live)
    assert matched(live, "breach") == (
        ids(rows_of(14), listed(FIRST))
        | ids(rows_of(15).head(100), listed(FIRST, BRIEF))
        | ids(rows_of(15).slice(100), listed(FIRST, BRIEF, SECOND))
        | ids(rows_of(16), listed(SECOND))
    )
    assert matched(live, "large") == ids(rows_of(16), pl.col("amount") > 100)
    assert matched(live, "busy") and not matched(live, "later")

    backtest(live, Replay(day(14), day(17), stored_model="champion"))
    assert scores(live, "backtest_scores WHERE is_alert").keys() == scores(live, "alerts").keys()

    extra = rows_of(14).head(50)
    extra = extra.with_columns(pl.col("amount") + 1, id=pl.lit("x") + pl.col("id"))
    retract(mistaken, live_with_changing_rules(mistaken, extra).batch_id)
    for query in (
        "SELECT transaction_id, source, status FROM alerts ORDER BY 1",
        "SELECT transaction_id, rule_id FROM rule_matches ORDER BY 1, 2",
        "SELECT * FROM savings_by_rule",
    ):
        assert sql(mistaken, query) == sql(live, query)


def test_a_rule_outlives_the_champion_whose_feature_it_uses(trained):
    spec = "SELECT feature_spec FROM fraud.models WHERE status = 'champion'"
    ((own,),) = sql(trained, spec)
    link = {"function": "daily_count", "key": ["card_id", "merchant"], "values": [], "window": 1}
    assert link not in own["aggregates"]
    change = "UPDATE fraud.models SET feature_spec = %s WHERE status = 'champion'"
    sql(trained, change, json.dumps(own | {"aggregates": [*own["aggregates"], link]}))
    add_rule(trained, "again", "alert", '"card_id+merchant.count_1d" >= 2')
    sql(trained, change, json.dumps(own))
    night(trained, rows_of(14))
    again = ids(rows_of(14), pl.len().over("card", "merchant") >= 2)
    assert again and matched(trained, "again") == again


def test_a_rule_reads_context_and_passes_over_a_file_without_it(make_trained):
    with_city = SETTINGS.replace("entities", 'context = ["City"]\nentities')
    workspace = make_trained(with_city)
    add_rule(workspace, "away", "watch", "city IS DISTINCT FROM 'Oslo'")
    rows = rows_of(14).with_columns(City=pl.when(pl.col("amount") > 9).then(pl.lit("Oslo")))
    night(workspace, rows)
    workspace = replace(workspace, settings=make_trained().settings)
    night(workspace, rows_of(15))
    assert matched(workspace, "away") == ids(rows, pl.col("amount") <= 9)
    assert "city" in findings(workspace)["broken_rules"].message


def test_a_trial_on_history_says_that_the_champion_had_seen_it(trained):
    trial = try_rule(trained, "amount > 80", "alert", day(10), day(13))
    large = rows_of(10, 13).filter(pl.col("amount") > 80)
    assert (trial.all_days.matches, trial.all_days.frauds_matched) == (
        len(large),
        large["fraud"].sum(),
    )
    assert 0 < trial.all_days.alerts < len(large) and trial.mature.days == 2
    assert "had learned from" in " ".join(trial.caveats)


def test_a_rule_that_loses_money_or_cannot_run_is_a_finding(trained):
    add_rule(trained, "petty", "alert", "amount < 15")
    by_hand = "SELECT add_rule('odd', 'allow', 'amount >', NULL, '{}', '{}', '{}', NULL, NULL)"
    sql(trained, by_hand)
    night(trained, rows_of(14))
    assert findings(trained)["rules"].state == "pending"
    assert "odd" in findings(trained)["broken_rules"].message
    night(trained, rows_of(15, 16))
    ((lost,),) = sql(trained, "SELECT -mature_savings FROM savings_by_rule WHERE name = 'petty'")
    finding = findings(trained)["rules"]
    assert finding.state == "attention" and f"petty lost {lost:,.2f} on 1 day" in finding.message
    remove_rule(trained, "petty")
    assert findings(trained)["rules"].state == "pending"


def test_rules_open_cases_before_any_model_or_label(make_workspace):
    workspace = make_workspace(SETTINGS.replace('label = "fraud"', "") + "[costs]\nper = 'card'\n")
    fraud(workspace, "rules", "add", "large", "--alert", "amount > 150")
    add_rule(workspace, "unlikely", "allow", "probability < 0.01")
    ingest(workspace, rows_of(0))
    nightly(workspace)
    large = ids(rows_of(0), pl.col("amount") > 150, "approved")
    assert large and set(scores(workspace, "review_queue")) == large
    resolve(workspace, min(large), "fraud")
    assert sql(workspace, "SELECT transaction_id FROM labels") == [(min(large),)]

    assert "large" in fraud(workspace, "explain", min(large)).stdout
    days = ["--from", day(0), "--to", day(0)]
    assert "no model for 1" in fraud(workspace, "rules", "test", "amount > 150", *days).stdout
    assert "unlikely" in fraud(workspace, "rules", "list").stdout

    night(workspace, rows_of(1, 15))
    label(workspace, TRAFFIC.between(day(0), day(15)).chargebacks)
    train_quickly(workspace)
    night(workspace, rows_of(16))
    assert len(sql(workspace, "SELECT * FROM savings_by_model")) == 2
    assert findings(workspace)["calibration"].state == "pending"


def test_files_still_wait_for_a_model_that_can_be_trained(workspace):
    ingest(workspace, rows_of(0))
    with pytest.raises(NoModel):
        night(workspace)
    add_rule(workspace, "large", "alert", "amount > 150")
    night(workspace)
    assert scores(workspace, "alerts")
