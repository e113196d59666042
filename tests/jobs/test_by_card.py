"""Cases and blocks with a real model: nights, shards, replays and retractions all agree."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from fraud_core.jobs.loading.retraction import retract
from fraud_core.jobs.night import score
from fraud_core.jobs.retraining.replay import Replay, backtest
from fraud_core.jobs.retraining.training_set import replayed_training_set
from fraud_core.store import parts
from tests.conftest import sql
from tests.jobs.traffic import SETTINGS, day, ingest, night, rows_of

BY_CARD = SETTINGS + '[costs]\nper = "card"\nreview = 2\n[review]\ndaily_capacity = 6\n'
ALERTS = """
    SELECT transaction_id, case_id, source, status, place, expected_saving, reasons
    FROM alerts ORDER BY 1
"""
FIGURES = [ALERTS, "TABLE savings_reports", "TABLE capacity_curve", "TABLE review_cases"]
# It pays on each of these days, so a block that came a night early or late would show.
REGULAR = min(
    set.intersection(*(set(rows_of(n).filter("approved")["card"]) for n in range(14, 18)))
)
LATE = rows_of(14)[::3]


def live_through(workspace, before_15=lambda: None):
    night(workspace, rows_of(14).join(LATE, "id", "anti"))
    sql(workspace, "SELECT block_card(%s)", REGULAR)
    before_15()
    night(workspace, rows_of(15))
    ingest(workspace, rows_of(16))
    night(workspace)
    sql(workspace, "SELECT unblock_card(%s)", REGULAR)
    ingest(workspace, LATE, accept=True)
    night(workspace, rows_of(17))


@pytest.fixture(scope="module")
def live(make_workspace, trained_once):
    workspace = make_workspace(BY_CARD, copy_of=trained_once)
    live_through(workspace)
    return workspace


def test_a_replay_with_blocks_equals_the_live_nights(live):
    blocked = sql(
        live, "SELECT DISTINCT business_day FROM alerts WHERE source = 'block' ORDER BY 1"
    )
    assert blocked == [(day(15),), (day(16),)]
    _, _, results = backtest(live, Replay(day(14), day(17), stored_model="champion"))
    replayed = sql(live, "SELECT transaction_id FROM backtest_scores WHERE is_alert ORDER BY 1")
    assert replayed == sql(
        live, "SELECT transaction_id FROM alerts WHERE NOT is_overflow ORDER BY 1"
    )

    figures = dict(results.filter(strategy="model").select("measure", "value").rows())
    ((alerts, cases, saved),) = sql(
        live,
        "SELECT sum(alerts) AS alerts, sum(cases) AS cases, sum(modelled_savings)::float"
        " FROM savings_reports WHERE business_day <= %s",
        day(15),  # the later days are not mature
    )
    assert figures["alerts"] == alerts > cases == figures["cases"]
    assert figures["savings"] == pytest.approx(saved, abs=0.02)


def test_a_retraction_runs_each_night_again_with_the_blocks_that_it_knew(live, make_trained):
    workspace, wrong = make_trained(BY_CARD), []

    def load_a_wrong_file():
        copies = rows_of(14).with_columns(id=pl.lit("x") + pl.col("id"))
        wrong.append(ingest(workspace, copies, accept=True))
        night(workspace)

    live_through(workspace, load_a_wrong_file)
    retract(workspace, wrong[0].batch_id)
    for query in FIGURES:
        assert sql(workspace, query) == sql(live, query), query


def test_a_card_whose_day_is_in_several_shards_is_decided_once(make_trained, monkeypatch):
    whole, sharded = make_trained(BY_CARD), make_trained(BY_CARD)
    ingest(whole, rows_of(14))
    score.score_pending(whole)
    monkeypatch.setattr(parts, "MAX_ROWS", 100)
    monkeypatch.setattr(score, "SHARD_ROWS", 100)
    ingest(sharded, rows_of(14))
    first, *others = score.plan_scoring(sharded)
    score.score_shard(sharded, first)
    assert len(others) > 1 and sql(sharded, ALERTS) == []
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda shard: score.score_shard(sharded, shard), others))
    for query in FIGURES:
        assert sql(sharded, query) == sql(whole, query) != [], query


def test_training_samples_a_cards_day_whole(make_trained):
    workspace = make_trained(BY_CARD + "[training]\nmax_rows = 2000\n")
    with workspace.transaction() as tx:
        drawn = replayed_training_set(tx, workspace.settings, day(13), None, None).rows
    stored = rows_of(0, 13).select("card", transaction_id="id", day=pl.col("time").dt.date())
    days = (
        stored.join(drawn.select("transaction_id", "weight"), "transaction_id", "left")
        .group_by("card", "day")
        .agg(pl.col("weight").n_unique().alias("weights"), pl.col("weight").max(), pl.len())
    )
    assert days["weights"].max() == 1 and len(days.filter(pl.col("weight") > 1, pl.col("len") > 1))
