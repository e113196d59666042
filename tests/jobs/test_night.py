from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest

from fraud_core.errors import FraudError, NoModel
from fraud_core.jobs.loading import inbox
from fraud_core.jobs.night import score
from fraud_core.jobs.night.nightly import nightly
from fraud_core.jobs.night.score import plan_scoring, score_pending, score_shard
from fraud_core.jobs.retraining.champions import promote
from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from fraud_core.jobs.retraining.training_set import training_set
from fraud_core.models import calibration
from fraud_core.store import parts
from fraud_core.store.transactions import erase_card
from tests.conftest import sql
from tests.jobs.traffic import (
    SETTINGS,
    TRAFFIC,
    count,
    day,
    ingest,
    rows_of,
    save,
    scores,
    train_quickly,
)


def test_alerts_are_the_rows_whose_expected_saving_is_not_negative(make_trained):
    trained = make_trained(SETTINGS + "[costs]\nreview = 2\nrecovery_rate = 0.8\nfraud_fee = 15")
    rows = rows_of(14, 15)
    ingest(trained, rows)
    assert (score_pending(trained), score_pending(trained)) == (len(rows), 0)

    probability = pl.col("id").replace_strict(scores(trained))
    expected = rows.filter("approved", pl.col("amount") >= 0).select(
        "id", saving=probability * (pl.col("amount") + 15) * 0.8 - 2
    )
    alerts = dict(sql(trained, "SELECT transaction_id, expected_saving::float FROM fraud.alerts"))
    assert alerts and alerts == pytest.approx(
        dict(expected.filter(pl.col("saving") >= 0).rows()), abs=0.0051
    )


def test_reasons_are_sentences_with_the_rows_own_values(trained):
    rows = rows_of(14, 19).with_columns(merchant=pl.lit("{0.__class__} %s '; drop table x;--"))
    ingest(trained, rows)
    score_pending(trained)
    alerts = sql(trained, "SELECT amount, reasons FROM fraud.alerts")
    assert all(len(reasons.split()) >= 3 for _, reasons in alerts)
    quoting = [(amount, reasons) for amount, reasons in alerts if "this card's usual" in reasons]
    assert quoting and all(f"amount {amount:,.2f} is" in reasons for amount, reasons in quoting)


def test_with_no_model_rows_wait_and_are_never_learned_from(workspace):
    ingest(workspace, rows_of(0, 11), history=True)
    ingest(workspace, rows_of(12, 19))
    with pytest.raises(NoModel, match=r"waiting\. Run `fraud train`"):
        score_pending(workspace)
    train_quickly(workspace)
    assert sql(workspace, "SELECT facts ->> 'last_day' FROM fraud.models") == [(str(day(11)),)]
    assert score_pending(workspace) == len(rows_of(12, 19))


def test_a_backlog_with_no_history_becomes_it_and_only_the_rest_is_scored(workspace):
    ingest(workspace, rows_of(0, 13))
    train_quickly(workspace)
    score_pending(workspace)
    assert set(scores(workspace)) == set(rows_of(12, 13)["id"])


def test_a_model_never_scores_without_its_columns_but_ignores_new_ones(make_trained):
    fewer = make_trained(SETTINGS.replace('entities = ["merchant"]', ""))
    more = make_trained(SETTINGS.replace("entities", 'categorical = ["country"]\nentities'))
    for workspace in (fewer, more):
        ingest(workspace, rows_of(14))
    with pytest.raises(NoModel, match="merchant"):
        score_pending(fewer)
    train_quickly(fewer)
    assert score_pending(fewer) == score_pending(more) == len(rows_of(14))


def test_a_model_never_scores_features_whose_meaning_has_changed(trained):
    ingest(trained, rows_of(14))
    older = "jsonb_set(feature_spec, '{version}', '0')"
    sql(trained, f"UPDATE fraud.models SET feature_spec = {older} RETURNING 1")
    with pytest.raises(NoModel, match="computes differently"):
        score_pending(trained)


def test_a_day_sent_again_with_labels_is_covered_though_a_card_was_erased(trained):
    ingest(trained, rows_of(14, 19).drop("fraud"))
    score_pending(trained)
    with trained.transaction() as tx:
        assert erase_card(tx, rows_of(17)["card"][0])
    ingest(trained, rows_of(14, 19))
    ingest(trained, rows_of(17).drop("fraud")[:1].with_columns(id=pl.lit("late"), card=None))
    assert training_set(trained).provenance.last_day == day(17)


def test_shards_in_any_order_give_the_scores_of_one_process(make_trained, monkeypatch):
    whole, sharded = make_trained(), make_trained()
    ingest(whole, rows_of(14, 15))
    score_pending(whole)
    monkeypatch.setattr(parts, "MAX_ROWS", 100)
    monkeypatch.setattr(score, "SHARD_ROWS", 200)
    ingest(sharded, rows_of(14, 15))
    shards = plan_scoring(sharded)
    with ThreadPoolExecutor(3) as pool:
        scored = sum(pool.map(lambda shard: score_shard(sharded, shard), shards[::-1] + shards))
    assert len(shards) > 2 and scored == len(rows_of(14, 15))
    assert scores(sharded) == scores(whole)


def test_a_refused_file_holds_up_nothing_and_fails_one_run(trained):
    bad = save(trained, rows_of(14).drop("amount"), "inbox/a.csv")
    good = save(trained, rows_of(15), "inbox/b[1].csv")
    save(trained, TRAFFIC.between(day(15), day(15)).chargebacks, "inbox/labels/c.csv")
    before = [(path.read_bytes(), path.stat().st_mtime) for path in (bad, good)]
    with pytest.raises(FraudError, match=r"a\.csv is refused"):
        nightly(trained)
    assert set(scores(trained)) == set(rows_of(15)["id"])
    assert count(trained, "labels WHERE source = 'file'") > 0
    nightly(trained)
    assert before == [(path.read_bytes(), path.stat().st_mtime) for path in (bad, good)]

    save(trained, rows_of(14), "inbox/a.csv")
    nightly(trained)
    assert set(scores(trained)) == set(rows_of(14, 15)["id"])


def test_a_file_still_being_uploaded_is_left_for_later(workspace):
    save(workspace, rows_of(0), "inbox/a.csv.part")
    with (workspace.root / "inbox/b.csv").open("w") as uploading:
        uploading.write(rows_of(1).write_csv()[:1000])
        uploading.flush()
        assert inbox.pending_files(workspace) == []
    assert inbox.pending_files(workspace) == ["b.csv"]


def test_a_file_that_grows_while_it_is_read_stores_nothing(workspace, monkeypatch):
    path, store = save(workspace, rows_of(0), "inbox/a.csv"), inbox.store_transactions

    def store_as_it_grows(*arguments):
        store(*arguments)
        rows_of(0, 1).write_csv(path)

    monkeypatch.setattr(inbox, "store_transactions", store_as_it_grows)
    inbox.load_pending(workspace, "a.csv")
    assert count(workspace, "transactions") == 0 and inbox.pending_files(workspace) == ["a.csv"]


@pytest.mark.parametrize(("days_ahead", "last_night"), [(1, 15), (19, 14)])
def test_a_few_rows_of_a_later_day_are_scored_and_move_the_clock_only_to_the_next(
    trained, days_ahead, last_night
):
    stray = rows_of(15)[:2].with_columns(pl.col("time") + timedelta(days_ahead - 1))
    save(trained, pl.concat([rows_of(14), stray]), "inbox/a.csv")
    nightly(trained)
    assert len(scores(trained)) == len(rows_of(14)) + 2
    assert sql(trained, "SELECT last_night FROM fraud.clock") == [(day(last_night),)]
    assert count(trained, "review_queue") == count(trained, "alerts") > 0


def test_a_file_from_the_far_future_is_refused(trained):
    with pytest.raises(FraudError, match="in the future"):
        ingest(trained, rows_of(14).with_columns(pl.col("time").dt.offset_by("60y")))


def test_a_catch_up_leaves_every_alert_its_time_in_the_queue(make_trained):
    trained = make_trained(SETTINGS + "[review]\nexpire_days = 2")
    save(trained, rows_of(14, 19).drop("fraud"), "inbox/a.csv")
    nightly(trained)
    assert count(trained, "review_queue") == count(trained, "alerts") > 0


def test_a_broken_link_blocks_nothing_and_each_empty_file_is_announced(trained):
    (trained.root / "inbox/gone.csv").symlink_to("nowhere")
    (trained.root / "inbox/linked.csv").symlink_to(save(trained, rows_of(14)))
    for name in ("a", "b"):
        save(trained, rows_of(14).clear(), f"inbox/{name}.csv")
        with pytest.raises(FraudError, match=rf"^{name}\.csv is refused"):
            nightly(trained)
    assert len(scores(trained)) == len(rows_of(14))


def test_erasing_all_of_a_waiting_file_blocks_no_scoring(trained):
    ingest(trained, rows_of(14)[:1])
    with trained.transaction() as tx:
        erase_card(tx, rows_of(14)["card"][0])
    ingest(trained, rows_of(15))
    assert score_pending(trained) == len(rows_of(15))


def test_a_column_named_later_is_empty_for_earlier_rows(make_trained):
    trained = make_trained(SETTINGS.replace("entities", 'categorical = ["state"]\nentities'))
    assert training_set(trained).features["state"].count() == 0


def test_a_new_fee_changes_decisions_but_no_probability(make_trained, make_workspace, monkeypatch):
    monkeypatch.setattr(calibration, "AMOUNT_EVIDENCE", -1e9)  # so that it uses the loss
    before = make_trained()
    train(before, TrainingOptions(model="logistic"))
    ((model_id,),) = sql(before, "SELECT model_id FROM fraud.models WHERE name = 'logistic'")
    if count(before, f"models WHERE model_id = '{model_id}' AND status <> 'champion'"):
        promote(before, model_id)
    ingest(before, rows_of(14))
    after = make_workspace(SETTINGS + "[costs]\nfraud_fee = 200", copy_of=before)
    score_pending(before), score_pending(after)
    assert scores(before) == scores(after) and count(after, "alerts") > count(before, "alerts")
