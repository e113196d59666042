import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import psycopg2
import pytest

from fraud_core.errors import FraudError
from fraud_core.jobs.admin.backup import back_up, restore
from fraud_core.jobs.admin.reviewers import add_reviewer
from fraud_core.jobs.loading.secrets import card_key, key_path
from fraud_core.jobs.night.score import score_pending
from fraud_core.local import postgres
from fraud_core.store import programs
from fraud_core.workspace import Workspace
from tests.conftest import administer, fraud, skip_unless_in_ci, sql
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


def test_a_restore_drops_no_view_of_someone_elses(backed_up, workspace, monkeypatch):
    administer(workspace.external_url, "CREATE VIEW public.ours AS TABLE fraud.savings_total")
    monkeypatch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
    with pytest.raises(FraudError, match=r"public\.ours"):
        restore(workspace.config, backed_up[1])


def test_a_lost_key_blocks_neither_a_backup_nor_its_restore(backed_up, make_workspace, monkeypatch):
    original, _, _, expected = backed_up
    keyless, restored = make_workspace(SETTINGS, copy_of=original), make_workspace(SETTINGS)
    file = keyless.root / "backup.zip"
    assert "will not hold the card key" in fraud(keyless, "db", "backup", file).stderr
    assert "card key is missing" in fraud(restored, "db", "restore", file).stderr
    assert contents(restored) == expected
    with pytest.raises(FraudError, match="card key is missing"):
        ingest(restored, with_card_numbers(rows_of(HISTORY_DAYS + 1)))
    assert not key_path(keyless).exists() and not key_path(restored).exists()
    monkeypatch.setenv("FRAUD_CARD_KEY", card_key(original).decode())
    ingest(restored, with_card_numbers(rows_of(HISTORY_DAYS + 1)))


def postgresql(major):
    folder = programs.installed().get(major, Path(sys.prefix, f"postgresql-{major}", "bin"))
    if not folder.is_dir():
        skip_unless_in_ci(f"run scripts/install-program postgresql-{major}")
    return {major: folder}


def as_0_1_0_wrote_it(backup, archive, target):
    with ZipFile(backup) as new, ZipFile(target, "w") as old:
        for name in ("fraud.toml", "card.key", "logins.json"):
            old.writestr(name, new.read(name))
        old.writestr("database.dump", archive)
    return target


def dump_archive(url, folder):
    options = ["--format=custom", "--schema=fraud", "--no-owner", "--no-privileges"]
    return subprocess.check_output([folder / "pg_dump", *options, url])


def test_client_17s_backup_of_server_15_restores_to_15(backed_up, tmp_path, monkeypatch):
    _, file, _, expected = backed_up
    fifteen, seventeen = postgresql(15), postgresql(17)

    def with_only(installed):
        monkeypatch.setattr(programs, "installed", lambda program=None: installed)

    def restored_from(backup):
        administer(server, "DROP SCHEMA fraud CASCADE")
        return contents(restore(tmp_path / "fraud.toml", backup))

    with_only(fifteen)
    server = postgres.ensure_running(tmp_path)
    try:
        assert rows(server, "SHOW server_version")[0][0].startswith("15.")
        monkeypatch.setenv("FRAUD_DATABASE_URL", server)
        with_only(seventeen)
        back_up(restore(tmp_path / "fraud.toml", file), by_17 := tmp_path / "17.zip")
        with ZipFile(by_17) as backup:
            assert b"Dumped by pg_dump version 17" in backup.read("database.sql")
        old = as_0_1_0_wrote_it(by_17, dump_archive(server, seventeen[17]), tmp_path / "old.zip")
        assert restored_from(old) == expected
        with_only(fifteen)
        assert restored_from(by_17) == expected
    finally:
        postgres.stop(tmp_path)


def test_a_restore_that_fails_midway_stores_nothing(backed_up, workspace, monkeypatch):
    original, file, _, _ = backed_up
    archive = dump_archive(original.external_url, programs.newest())
    cut = as_0_1_0_wrote_it(file, archive[: len(archive) // 2], workspace.root / "cut.zip")
    monkeypatch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
    with pytest.raises(FraudError, match="pg_restore failed"):
        restore(workspace.config, cut)
    assert rows(workspace.external_url, "SELECT FROM pg_tables WHERE schemaname = 'fraud'") == []


@pytest.mark.parametrize("damage", [lambda b: b[:-999], lambda b: b[:9000] + b"????" + b[9004:]])
def test_a_damaged_backup_is_refused_before_anything_is_made(backed_up, tmp_path, damage):
    damaged = tmp_path / "damaged.zip"
    damaged.write_bytes(damage(backed_up[1].read_bytes()))
    with pytest.raises(FraudError, match="damaged"):
        restore(tmp_path / "fraud.toml", damaged)
    assert list(tmp_path.iterdir()) == [damaged]
