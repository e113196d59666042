import stat
from contextlib import closing
from zipfile import ZipFile

import polars as pl
import psycopg2
import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.admin.backup import back_up, restore
from fraud_core.jobs.admin.reviewers import add_reviewer
from fraud_core.jobs.loading.secrets import card_key
from fraud_core.jobs.night.score import score_pending
from fraud_core.local import postgres
from fraud_core.workspace import Workspace
from tests.conftest import fraud, sql
from tests.jobs.traffic import HISTORY_DAYS, SETTINGS, ingest, rows_of, scores, train_quickly
from tests.operations.support import ordinary_owner, rows


def with_card_numbers(transactions):
    return transactions.with_columns(card="41111111111" + pl.col("card").str.tail(5))


def contents(workspace):
    tables = sql(workspace, "SELECT tablename FROM pg_tables WHERE schemaname = 'fraud'")
    digest = "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM fraud.{} t"
    with workspace.transaction() as tx:
        run = tx.cursor.execute
        return {table: run(digest.format(table)) or tx.cursor.fetchone() for (table,) in tables}


@pytest.fixture(scope="module")
def backed_up(make_workspace, tmp_path_factory):
    workspace = make_workspace(SETTINGS)
    ingest(workspace, with_card_numbers(rows_of(0, HISTORY_DAYS - 1)), history=True)
    train_quickly(workspace)
    ingest(workspace, with_card_numbers(rows_of(HISTORY_DAYS)))
    score_pending(workspace)
    sql(workspace, "SELECT fraud.resolve_alert(min(alert_id), 'fraud', 'seen') FROM fraud.alerts")
    login = add_reviewer(workspace, "backed.up")
    file = tmp_path_factory.mktemp("backups") / "my backup.zip"
    fraud(workspace, "db", "backup", file)
    return workspace, file, login, contents(workspace)


def test_a_new_folder_and_server_carry_on_as_the_old_ones_would(
    backed_up, make_workspace, tmp_path
):
    original, file, login, expected = backed_up
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    restored = Workspace(tmp_path / "fraud.toml", original.settings)
    try:
        fraud(restored, "db", "restore", file)
        assert contents(restored) == expected
        assert restored.config.read_text() == SETTINGS
        assert card_key(restored) == card_key(original)

        url = fraud(restored, "db", "url").stdout.strip()
        with closing(psycopg2.connect(url, user=login.user, password=login.password)) as reviewer:
            cursor = reviewer.cursor()
            cursor.execute("SELECT * FROM claim_next_card()")
            assert cursor.fetchall()
            with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                cursor.execute("SELECT * FROM fraud.models")
        may = "SELECT has_function_privilege(%s, 'fraud.resolve_alert'::regproc, 'EXECUTE')"
        assert rows(url, may, "fraud_reviewer") == [(True,)]
        assert rows(url, may, "public") == [(False,)]

        undisturbed = make_workspace(SETTINGS, copy_of=original)
        (undisturbed.state / "card.key").write_bytes(card_key(original))
        for workspace in (restored, undisturbed):
            ingest(workspace, with_card_numbers(rows_of(HISTORY_DAYS + 1)))
            assert score_pending(workspace) > 0
        assert scores(restored) == scores(undisturbed)
    finally:
        postgres.destroy(restored.state)


def test_an_ordinary_owner_can_restore_and_back_up(backed_up, server_url, tmp_path, monkeypatch):
    _, file, _, expected = backed_up
    monkeypatch.setenv("FRAUD_DATABASE_URL", ordinary_owner(server_url))
    (tmp_path / "fraud.toml").write_text(SETTINGS)
    tried_first = Workspace.open(tmp_path)
    assert sql(tried_first, "SELECT * FROM fraud.batches") == []
    other_key = card_key(tried_first)

    restored = restore(tmp_path / "fraud.toml", file)
    assert contents(restored) == expected
    assert [path.read_bytes() for path in restored.state.glob("card.key.*")] == [other_key]
    back_up(restored, tmp_path / "again.zip")
    with ZipFile(tmp_path / "again.zip") as again, ZipFile(file) as first:
        assert again.read("card.key") == first.read("card.key")


def test_nothing_is_overwritten(backed_up, monkeypatch):
    original, file, _, expected = backed_up
    with pytest.raises(FraudError, match="exists already"):
        back_up(original, file)
    monkeypatch.setenv("FRAUD_DATABASE_URL", original.external_url)
    with pytest.raises(FraudError, match="holds data"):
        restore(original.config, file)
    assert contents(original) == expected


@pytest.mark.parametrize("damage", [lambda b: b[:-999], lambda b: b[:9000] + b"????" + b[9004:]])
def test_a_damaged_backup_is_refused_before_anything_is_made(backed_up, tmp_path, damage):
    damaged = tmp_path / "damaged.zip"
    damaged.write_bytes(damage(backed_up[1].read_bytes()))
    with pytest.raises(FraudError, match="damaged"):
        restore(tmp_path / "fraud.toml", damaged)
    assert list(tmp_path.iterdir()) == [damaged]
