"""What the inbox lists and fetches, from a folder and from an object store."""

import os
import uuid
from datetime import datetime

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from fraud_core.errors import FraudError, Refused
from fraud_core.jobs.loading import inbox
from fraud_core.jobs.loading.secrets import card_key
from tests.conftest import sql
from tests.intake.samples import VISA, with_columns
from tests.jobs.traffic import SETTINGS, save

REPORT = "transaction_id\n123\n"


@pytest.fixture
def workspace(make_workspace):
    return make_workspace(SETTINGS)


@pytest.fixture
def remote(make_workspace):
    """A workspace whose inbox is a store in memory, with one label file."""
    url = f"memory://{uuid.uuid4().hex}"
    fsspec.filesystem("memory").pipe(f"{url}/labels/a.csv", f"transaction_id\n{VISA}\n".encode())
    return make_workspace(f'inbox = "{url}"\n{SETTINGS}')


def test_a_fetched_file_is_never_in_a_folder_where_a_crash_would_leave_it(remote, monkeypatch):
    store, copies = inbox.store_labels, []

    def look_and_store(*arguments):
        files = (path for path in remote.root.rglob("*") if path.is_file())
        copies.extend(path for path in files if VISA in path.read_text())
        store(*arguments)

    monkeypatch.setattr(inbox, "store_labels", look_and_store)
    inbox.load_pending(remote, "labels/a.csv")
    assert copies == []
    assert sql(remote, "SELECT file_name, rows_stored FROM fraud.batches") == [("a.csv", 1)]


def test_a_store_whose_listing_has_finer_times_is_read_once(remote, monkeypatch):
    def s3(microsecond):
        return {
            "size": 32,
            "ETag": '"ab"',
            "LastModified": datetime(2026, 3, 14, 0, 0, 0, microsecond),
        }

    monkeypatch.setattr(MemoryFileSystem, "info", lambda *_: s3(0))
    monkeypatch.setattr(
        MemoryFileSystem, "find", lambda _, root, detail: {f"{root}/labels/a.csv": s3(5000)}
    )
    assert inbox.pending_label_files(remote) == ["labels/a.csv"]
    inbox.load_pending(remote, "labels/a.csv")
    assert inbox.pending_label_files(remote) == []


def test_linked_folders_are_read_once_and_litter_never(workspace):
    folder, elsewhere = workspace.root / "inbox", workspace.root / "disputes"
    (folder / "labels").rename(elsewhere)
    (folder / "labels").symlink_to(elsewhere)
    (folder / "circle").symlink_to(folder)
    (folder / "_temporary").mkdir()
    for name in ("a.csv", "labels/b.csv", "Thumbs.db", "_temporary/part-0.csv"):
        (folder / name).touch()
    assert inbox.pending_files(workspace) == ["a.csv"]
    assert inbox.pending_label_files(workspace) == ["labels/b.csv"]


def test_an_unreadable_folder_does_not_pass_for_an_empty_one(workspace, monkeypatch):
    scandir = os.scandir

    def forbidden(path):  # permissions would not stop root
        if str(path).endswith("labels"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", forbidden)
    with pytest.raises(FraudError, match="labels can't be read: Permission denied"):
        inbox.pending_label_files(workspace)


def test_files_keep_their_names_however_odd(workspace):
    names = ["20260314020000.csv", "20260315020000.csv", os.fsdecode(b"R\xfcck.csv")]
    for name in names:
        try:
            save(workspace, REPORT, f"inbox/labels/{name}")
        except OSError:
            pytest.skip("this file system takes only UTF-8 names")
        inbox.load_pending(workspace, f"labels/{name}")
    stored = sql(workspace, "SELECT file_name FROM fraud.batches ORDER BY batch_id")
    assert [name for (name,) in stored] == [*names[:2], "R\ufffdck.csv"]


def test_an_answer_about_long_ids_brings_another_try(make_workspace, workspace):
    ids = [int(VISA) + step for step in range(30)]
    path = save(workspace, with_columns(id=ids, approved=[1] * 30), "inbox/a.csv")
    with pytest.raises(Refused, match="plain_ids"):
        inbox.load_pending(workspace, "a.csv")
    assert inbox.pending_files(workspace) == []
    answer = SETTINGS.replace("[file]", "[file]\nplain_ids = false")
    answered = make_workspace(f'inbox = "{path.parent}"\n{answer}', copy_of=workspace)
    assert inbox.pending_files(answered) == ["a.csv"]


def test_an_emptied_key_file_is_no_key(workspace):
    (workspace.state / "card.key").touch()
    with pytest.raises(FraudError, match="too short"):
        card_key(workspace)
