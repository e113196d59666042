from decimal import Decimal

import polars as pl
import pytest

from fraud_core.errors import FraudError, Refused
from fraud_core.jobs.admin.new_workspace import init_workspace
from fraud_core.jobs.loading.ingest import ingest_file
from fraud_core.store import parts, transactions
from tests.conftest import fraud, sql
from tests.jobs.traffic import SETTINGS, chargebacks, count, ingest, label, rows_of, save

BARE = '[columns]\ntime = "time"\namount = "amount"\n'


def tally(batch):
    return batch.rows_stored, batch.rows_duplicate, batch.rows_skipped, batch.rows_rejected


def test_rows_are_stored_exactly_and_named_columns_are_reachable(workspace):
    rows = rows_of(0, 1)
    assert tally(ingest(workspace, rows)) == (len(rows), 0, 0, 0)
    stored = sql(
        workspace,
        "SELECT transaction_id, occurred_at, amount, card_id, MERCHANT, approved "
        "FROM fraud.transactions ORDER BY 1",
    )
    expected = rows.select("id", "time", "amount", "card", "merchant", "approved").rows()
    assert stored == [(a, b, Decimal(f"{c:.2f}"), *rest) for a, b, c, *rest in expected]
    assert count(workspace, "labels") == rows["fraud"].sum()
    assert sql(workspace, "SELECT validation -> 'success' FROM fraud.batches") == [(True,)]


def test_a_file_loaded_again_adds_nothing(workspace):
    first = ingest(workspace, rows_of(0))
    assert ingest(workspace, rows_of(0)) == first
    assert count(workspace, "transactions") == len(rows_of(0))


def test_the_same_id_is_a_duplicate_or_a_conflict_on_any_day(workspace):
    old, new = rows_of(0), rows_of(1)
    ingest(workspace, old)
    moved = old[0].with_columns(time=new["time"][0])
    changed = new[0].with_columns(card=pl.lit("another"))
    batch = ingest(workspace, pl.concat([moved, old[1:4], new, new[1], changed]))
    assert tally(batch) == (len(new), 4, 0, 2)
    rejected = sql(workspace, "SELECT line, left(reason, 8) FROM fraud.rejected_rows ORDER BY 1")
    assert rejected == [(2, "conflict"), (len(new) + 7, "conflict")]


def test_a_row_sent_again_as_fraud_brings_its_label_once(workspace):
    rows = rows_of(0, 3)
    ingest(workspace, rows.drop("fraud"))
    ingest(workspace, rows)
    ingest(workspace, rows.reverse())
    assert count(workspace, "labels") == rows["fraud"].sum() > 0


def test_with_no_id_identical_rows_of_one_file_are_separate(make_workspace):
    workspace = make_workspace(BARE)
    twice = "time,amount\n2025-01-06 10:00,5.00\n2025-01-06 10:00,5.00\n"
    assert tally(ingest(workspace, twice)) == (2, 0, 0, 0)
    assert tally(ingest(workspace, twice + "2025-01-06 10:00,5.00\n")) == (1, 2, 0, 0)


def test_a_bad_batch_is_refused_whole_stays_visible_and_can_be_accepted(workspace):
    for number in range(4):
        ingest(workspace, rows_of(number))
    before = count(workspace, "transactions")
    in_cents = save(workspace, rows_of(4).with_columns((pl.col("amount") * 100).round()))
    with pytest.raises(Refused, match="--accept"):
        ingest_file(workspace, in_cents)
    assert count(workspace, "transactions") == before
    assert count(workspace, "batches WHERE status = 'refused' AND rows_rejected = rows_read") == 1

    assert ingest_file(workspace, in_cents, accept=True).status == "accepted"
    assert count(workspace, "transactions") == before + len(rows_of(4))
    assert count(workspace, "batches") == 5


def test_rows_that_other_settings_left_out_load_from_the_same_file(make_workspace):
    narrow = make_workspace(SETTINGS.replace("[file]", '[file]\nkeep = { approved = ["true"] }'))
    skipped = ingest(narrow, rows_of(0)).rows_skipped
    assert ingest(make_workspace(SETTINGS, copy_of=narrow), rows_of(0)).rows_stored == skipped > 0


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("[columns]", 'timezone = "Asia/Tokyo"\n[columns]', "Set timezone back"),
        ('card = "card"', 'card = "country"', "columns.card was"),
        ('id = "id"', 'id = ["id", "card"]', "columns.id was"),
        ("entities", "numeric", "between numbers and text"),
    ],
)
def test_a_change_that_would_split_history_is_refused(make_workspace, workspace, old, new, remedy):
    ingest(workspace, rows_of(0))
    with pytest.raises(FraudError, match=remedy):
        ingest(make_workspace(SETTINGS.replace(old, new), copy_of=workspace), rows_of(1))


def test_a_different_card_key_is_refused(workspace, monkeypatch):
    ingest(workspace, rows_of(0).with_columns(card=pl.lit("4111 1111 1111 1111")))
    assert (workspace.state / "card.key").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("FRAUD_CARD_KEY", "another key, just as long")
    with pytest.raises(FraudError, match="card key"):
        ingest(workspace, rows_of(1))


def test_a_large_history_keeps_its_indexes_and_is_cut_into_parts(workspace, monkeypatch):
    monkeypatch.setattr(transactions, "REINDEX_FROM_ROWS", 10)
    monkeypatch.setattr(parts, "MAX_ROWS", 100)
    indexes = "SELECT indexdef FROM pg_indexes WHERE tablename = 'transactions' ORDER BY 1"
    before = sql(workspace, indexes)
    ingest(workspace, rows_of(0, 1), history=True)
    assert sql(workspace, indexes) == before
    assert sql(workspace, "SELECT max(transactions) FROM fraud.parts") == [(100,)]
    assert ingest(workspace, rows_of(0, 1).reverse()).rows_duplicate == len(rows_of(0, 1))


def test_an_erased_card_does_not_come_back_with_an_old_file(workspace):
    rows = rows_of(0, 1)
    ingest(workspace, rows)
    with workspace.transaction() as tx:
        erased = transactions.erase_card(tx, rows["card"][0])
        assert rows["card"][0] not in parts.read_whole(tx, 1)["card_id"]
    assert ingest(workspace, rows.reverse()).rows_stored == 0
    assert count(workspace, "transactions") == len(rows) - len(erased) < len(rows)


def test_one_refused_file_fails_the_command_but_not_the_others(workspace):
    bad, good = save(workspace, "id,time\n1,2025-01-06\n", "bad.csv"), save(workspace, rows_of(0))
    done = fraud(workspace, "ingest", bad, good, check=False)
    assert done.returncode == 1 and "bad.csv is refused" in done.stderr and "amount" in done.stderr
    assert count(workspace, "transactions") == len(rows_of(0))


def test_init_keeps_long_ids_that_look_like_cards_only_by_chance(make_workspace, tmp_path):
    rows = rows_of(0).with_columns(id=(pl.int_range(pl.len()) + 4 * 10**15).cast(pl.String))
    rows.write_csv(tmp_path / "sample.csv")
    init_workspace(tmp_path / "sample.csv", tmp_path / "fraud.toml")
    workspace = make_workspace((tmp_path / "fraud.toml").read_text())
    ingest(workspace, rows)
    stored = sql(workspace, "SELECT transaction_id FROM fraud.transactions ORDER BY 1")
    assert stored == rows.select("id").rows()
    with pytest.raises(Refused, match="only 0 of 3 labels match"):
        label(workspace, chargebacks(["4111111111111111", "5555555555554444", "378282246310005"]))
