import json
import subprocess
import sys
from dataclasses import asdict
from datetime import date

import pytest

from fraud_core.errors import FraudError, Refused
from fraud_core.intake import suite, validation
from fraud_core.intake.validation import validate
from fraud_core.jobs.loading import inbox
from fraud_core.jobs.monitoring.status import acknowledge, read_status
from fraud_core.settings import read_settings
from fraud_core.workspace import Workspace
from tests.conftest import SETTINGS, sql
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


def test_the_profiles_of_the_first_release_still_serve(read):
    stored = {"rows": 100, "purchases": 100, "median_amount": 33, "high_amount": 49}
    stored |= {"negative_share": 0, "last_day": "2026-03-13", "filled": {"card_id": 1}}
    reading = read(with_columns(**amounts(100, 100), card=[""] * 100))
    assert len(validate(reading, settings(), [stored]).failures) == 2


# Approvals and declines, after a history of five days of 180 and 20.
APPROVALS = {
    "as usual": (180, 20, False),
    "a quiet day": (36, 4, False),
    "a flood of declined card tests": (170, 5000, False),
    "none": (0, 200, True),
    "a collapse": (30, 170, True),
    "a collapse on a busy day": (30, 970, True),
}


@pytest.mark.parametrize("case", APPROVALS)
def test_approvals_may_be_swamped_but_not_collapse(read, case):
    approved, declined, fails = APPROVALS[case]
    columns = {"approved": "ok"}
    days = [f"2026-03-0{day}" for day in range(1, 6) for _ in range(200)]
    history = read(with_columns(time=days, ok=([1] * 9 + [0]) * 100), columns=columns)
    recent = [validate(history, settings(columns), []).profile]
    today = read(with_columns(ok=[1] * approved + [0] * declined), columns=columns)
    failures = validate(today, settings(columns), recent).failures
    assert ["rows are approved, against 90%" in text for text in failures] == [True] * fails


def test_a_large_file_is_judged_on_a_sample_of_its_own_rows(read, failures, monkeypatch):
    monkeypatch.setattr(validation, "SAMPLE_ROWS", 50)
    monkeypatch.setattr(validation, "OWN_SAMPLE_ROWS", 80)
    sizes, run = [], suite.run

    def measured(expectations, rows):
        sizes.extend([len(rows)] if expectations else [])
        return run(expectations, rows)

    monkeypatch.setattr(suite, "run", measured)
    own = [
        {"type": "expect_column_values_to_not_be_null", "column": "amount"},
        {"type": "expect_table_row_count_to_equal", "value": 300},
    ]
    said = failures(with_columns(**amounts(300, 100)), expectations=own)
    assert "median amount" in said and "Expectation" not in said
    assert sizes == [50, 50, 80, 300]


OWN = {
    "in 1 of 3 rows": {"type": "expect_column_values_to_be_in_set", "value_set": ["shop"]},
    "in 1 of 1 rows": {
        "type": "expect_column_values_to_match_regex",
        "regex": "^shop",
        "row_condition": "amount > 22",
        "condition_parser": "pandas",
    },
    "on 'merchant') fails.": {
        "type": "expect_column_distinct_values_to_be_in_set",
        "value_set": ["a"],
    },
    "in 3 of 3 rows": {
        "type": "expect_column_values_to_be_between",
        "column": "business_day",
        "max_value": date(2026, 1, 1),
    },
}


@pytest.mark.parametrize("message", OWN)
def test_a_users_expectation_refuses_or_flags_and_quotes_no_value(read, message):
    own = {"column": "merchant"} | OWN[message]
    reading = read(with_columns(merchant=["shop", "shop", "Jane Roe"]))
    refused = validate(reading, settings(expectations=[own]), [])
    flagged = validate(reading, settings(expectations=[own | {"action": "flag"}]), [])
    assert refused.failures == flagged.flags and message in flagged.flags[0]
    assert not refused.flags and not flagged.failures
    assert flagged.result["success"] and not refused.result["success"]
    assert "Jane" not in json.dumps([asdict(refused), asdict(flagged)])


BETWEEN = 'type = "expect_column_values_to_be_between"\n'
MISTAKES = {
    "no expectation of that type": 'type = "expect_nothing"',
    "maximum: extra fields": f'{BETWEEN}column = "amount"\nmaximum = 1',
    "cannot both be None": f'{BETWEEN}column = "amount"',
    "column: field required": f"{BETWEEN}max_value = 1",
    "suit the column's type": f'{BETWEEN}column = "merchant"\nmax_value = 1',
    "names 'card', which is not one of .*card_id": f'{BETWEEN}column = "card"\nmax_value = 1',
    "action: .*'refuse' or 'flag'": f'{BETWEEN}action = "warn"',
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistaken_expectation_is_blamed_on_the_settings(read, tmp_path, message):
    config = tmp_path / "fraud.toml"
    config.write_text(f"{SETTINGS}\n[[expectations]]\n{MISTAKES[message]}")
    with pytest.raises(FraudError, match=rf"(?s)Correct .*fraud\.toml.*{message}") as error:
        validate(read(with_columns(merchant=["Jane Roe"])), read_settings(config), [])
    assert not isinstance(error.value, Refused) and "Jane" not in str(error.value)


def test_a_refused_file_loads_once_it_is_only_flagged_and_status_says_so(make_workspace):
    own = f'{SETTINGS}\n[[expectations]]\n{BETWEEN}column = "amount"\nmax_value = 40\n'
    strict = make_workspace(f"{own}[file]\nsettle_seconds = 0")
    (strict.root / "inbox" / "day.csv").write_text(with_columns(**amounts(30)))
    with pytest.raises(Refused, match="fails in 9 of 30 rows"):
        inbox.load_pending(strict, "day.csv")
    assert not inbox.pending_files(strict)

    strict.config.write_text(f'{own}action = "flag"\n[file]\nsettle_seconds = 0')
    lenient = Workspace(strict.config, read_settings(strict.config), strict.external_url)
    inbox.load_pending(lenient, *inbox.pending_files(lenient))
    assert sql(lenient, "SELECT status, rows_stored FROM fraud.batches") == [("loaded", 30)]

    def flags():
        return next(check for check in read_status(lenient).checks if check.name == "flagged_files")

    assert flags().state == "attention"
    assert "day.csv" in flags().message and "9 of 30 rows" in flags().message
    acknowledge(lenient)
    assert flags().state == "notice"


def test_a_fault_of_the_library_is_not_blamed_on_the_file(failures, monkeypatch):
    monkeypatch.setattr("pandas.Series.quantile", lambda *_, **__: 1 / 0)
    with pytest.raises(RuntimeError, match="could not run high_amount"):
        failures(with_columns(**amounts(100)))


def test_the_suite_is_silent_and_offline():
    script = """
import sys
import polars as pl
from fraud_core.intake import suite
suite.import_library()
events = []
sys.addaudithook(lambda event, _: events.append(event))
limits = [{"column": name, "max_value": most} for name, most in [("a", 2), ("a", 0), ("b", 2)]]
built = [suite.build("expect_column_values_to_be_between", limit) for limit in limits]
outcomes = suite.run(built, pl.DataFrame({"a": [1], "b": ["text"]}))
assert [(one.success, one.ran) for one in outcomes] == [(True, True), (False, True), (False, False)]
assert not [event for event in events if event.startswith(("socket.", "tempfile."))]
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
