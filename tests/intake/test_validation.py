import json
import subprocess
import sys

import pytest

from fraud_core.intake.validation import validate
from tests.intake.samples import VISA, as_csv, settings, with_columns


def amounts(rows, factor=1):
    return {"amount": [f"{(20 + number % 30) * factor:.2f}" for number in range(rows)]}


@pytest.fixture
def failures(read):
    usual = validate(read(with_columns(**amounts(100))), settings(), [])
    recent = json.loads(json.dumps([usual.profile] * 3))

    def check(content, **tables):
        checked = validate(read(content, **tables), settings(**tables), recent)
        assert checked.result["success"] == (not checked.failures)
        assert VISA not in json.dumps(
            [checked.result, checked.profile, checked.failures], allow_nan=False
        )
        return " ".join(checked.failures)

    return check


ORDINARY = {
    "a busy day": amounts(5000),
    "prices up by half": amounts(100, 1.5),
    "a flood of card tests": {"amount": ["0.50"] * 500 + amounts(100)["amount"]},
    "a tiny file": {"amount": ["9000.00"], "merchant": [""]},
    "one bad row of two": {"amount": ["1.50", "x"]},
    "a few bad rows": {"amount": ["20.50"] * 96 + ["x"] * 4},
    "a column half empty": {"merchant": ["", "shop"] * 50},
}
BROKEN = {
    "file.amount_scale.": amounts(100, 100),
    "amounts are under 0.49": amounts(100, 0.01),
    "amount_scale = -1": amounts(100, -1),
    "'merchant' has gone empty": {"merchant": [""] * 100},
    "'card_id' has gone empty": {"card": [""] * 100},
    "10 of 100 rows are bad": {"amount": ["20.50"] * 90 + [VISA] * 10},
    "1 of 1 rows are bad": {"time": ["x"]},
    "runs to 2081-03-14": {"time": ["2081-03-14"]},
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_days_pass(failures, case):
    assert not failures(with_columns(**ORDINARY[case]))


@pytest.mark.parametrize("message", BROKEN)
def test_broken_batches_fail(failures, message):
    assert message in failures(with_columns(**BROKEN[message]))


def test_nothing_to_load_is_reported(failures):
    assert "no rows" in failures(as_csv([]))
    assert "file.keep" in failures(with_columns(mode=["L"] * 50), file={"keep": {"mode": "Live"}})


def test_the_limit_on_bad_rows_is_a_setting(failures):
    content = with_columns(amount=["20.50"] * 99 + ["x"])
    assert "first on line 101" in failures(content, file={"max_bad_share": 0})


def test_a_fault_of_the_library_is_not_blamed_on_the_file(read, monkeypatch):
    reading = read(as_csv())
    monkeypatch.setattr("pandas.Series.max", lambda *_, **__: 1 / 0)
    with pytest.raises(RuntimeError, match="could not run"):
        validate(reading, settings(), [])


def test_the_suite_is_silent_offline_and_defers_its_slow_imports():
    script = """
import sys
from fraud_core.intake.checks import Check
from fraud_core.intake.expectations import import_library, run_suite
import_library()
events = []
sys.addaudithook(lambda event, _: events.append(event))
assert run_suite([Check("a", 1, 0, 2, ""), Check("b", 3, 0, 2, "")]) == [True, False]
assert not [event for event in events if event.startswith(("socket.", "tempfile."))]
assert not {"altair", "scipy.stats"} & set(sys.modules)
from scipy import stats
assert stats is sys.modules["scipy.stats"]
from great_expectations.expectations.core import expect_column_kl_divergence_to_be_less_than as kl
assert kl.stats.entropy is stats.entropy and kl.alt.Chart is sys.modules["altair"].Chart
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
