"""Hostile files and failing readers. The files are only ever read under the limits."""

import ctypes
import io
import json
import os
import re
import signal
import time
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fraud_core.errors import FraudError, Refused
from fraud_core.intake import isolation
from fraud_core.intake.isolation import isolated
from fraud_core.jobs.admin.new_workspace import init_workspace
from fraud_core.jobs.night.nightly import nightly
from tests.conftest import SETTINGS, sql
from tests.intake.samples import HEADER, VISA, with_columns


def far_cell_workbook():
    honest, lying = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(honest) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write("XFD1048576", 1)
    with zipfile.ZipFile(honest) as source, zipfile.ZipFile(lying, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"<dimension [^>]*>", b"", source.read(name)))
    return lying.getvalue()


def long_key_json():
    return json.dumps({"k" * 400_000: {str(key): 0 for key in range(40_000)}}).encode()


def repeated_value_parquet():
    rows, buffer = 100_000, io.BytesIO()
    long = pa.DictionaryArray.from_arrays(
        pa.repeat(pa.scalar(0, pa.int32()), rows), ["x" * 200_000]
    )
    table = pa.table(dict.fromkeys(HEADER, pa.repeat("1", rows)) | {"id": long})
    pq.write_table(table, buffer, compression="zstd", store_schema=False, write_statistics=False)
    assert buffer.tell() < 5000
    return buffer.getvalue()


HOSTILE = {
    "a.xlsx": far_cell_workbook,
    "b.jsonl": long_key_json,
    "c.parquet": repeated_value_parquet,
}


def test_hostile_files_are_refused_once_and_the_others_load(make_workspace):
    workspace = make_workspace(f"{SETTINGS}\n[file]\nsettle_seconds = 0\nmax_gigabytes = 0.1")
    inbox = workspace.root / "inbox"
    for name, make in HOSTILE.items():
        (inbox / name).write_bytes(make())
    (inbox / "d.csv").write_text(with_columns(id=range(30)))
    (inbox / "labels" / "e.xlsx").write_bytes(far_cell_workbook())
    (inbox / "labels" / "f.csv").write_text("transaction_id\n7\n")
    with pytest.raises(FraudError, match=r"a\.xlsx is refused"):
        nightly(workspace)
    batches = "SELECT file_name, rows_stored, refusal, loaded_at FROM fraud.batches ORDER BY 1"
    first = sql(workspace, batches)
    assert [stored for _, stored, *_ in first] == [0, 0, 0, 30, 0, 1]
    assert all("memory" in refusal for _, stored, refusal, _ in first if not stored)
    with pytest.raises(FraudError, match="fraud train") as second:
        nightly(workspace)
    assert "refused" not in str(second.value) and sql(workspace, batches) == first


def test_init_refuses_a_hostile_sample(tmp_path):
    (tmp_path / "sample").write_bytes(far_cell_workbook())
    with pytest.raises(Refused, match="memory"):
        init_workspace(tmp_path / "sample", tmp_path / "fraud.toml")


def sound(path):
    return os.getpid(), path.read_text()


def aborts(path):
    os.write(2, VISA.encode())
    os.abort()


def segfaults(path):
    ctypes.string_at(0)


def hangs(path):
    time.sleep(60)


def panics(path):
    raise BaseException(f"bad value {VISA}")


def grows(path):
    return len([b"x" * 10_000_000 * (1 + step % 2) for step in range(100)])


def is_killed(path):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "day").write_text("content")
    return tmp_path / "day"


FAILURES = {aborts: "crashed", segfaults: "crashed", panics: "BaseException", hangs: "1 seconds"}


@pytest.mark.parametrize("reader", FAILURES)
def test_a_failing_reader_costs_one_refusal(file, reader, monkeypatch, capfd, caplog):
    with monkeypatch.context() as patch, pytest.raises(Refused, match=FAILURES[reader]) as refusal:
        if reader is hangs:
            patch.setattr(isolation, "LEAST_SECONDS", 1)
        isolated(reader, 1)(file)
    assert VISA not in f"{refusal.value}{capfd.readouterr()}{caplog.text}"
    assert isolated(sound, 1)(file)[1] == "content"


def test_a_small_file_gets_little_memory_whatever_the_setting(file):
    with pytest.raises(Refused, match=r"over 0\.5 GB of memory, far more than a file of its size"):
        isolated(grows, 8)(file)


def test_a_kill_from_outside_is_not_blamed_on_the_file(file):
    with pytest.raises(FraudError, match="tries it again") as error:
        isolated(is_killed, 1)(file)
    assert not isinstance(error.value, Refused)


def test_one_process_reads_file_after_file(file):
    first, second = (isolated(sound, 1)(file)[0] for _ in range(2))
    assert first == second != os.getpid()
