import pytest

from fraud_core.intake.label_file import read_labels
from fraud_core.intake.transaction_file import read_transactions
from tests.intake.samples import KEY, settings


def reader(function, tmp_path):
    def read(content, formats=None, name="day.csv", **tables):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        scratch = tmp_path / "scratch"
        scratch.mkdir(exist_ok=True)
        reading = function(path, settings(**tables), KEY, formats or {}, scratch)
        assert reading.rows_read == len(reading.rows) + len(reading.rejects) + reading.rows_skipped
        assert not list(scratch.iterdir())
        return reading

    return read


@pytest.fixture
def read(tmp_path):
    return reader(read_transactions, tmp_path)


@pytest.fixture
def labels(tmp_path):
    return reader(read_labels, tmp_path)
