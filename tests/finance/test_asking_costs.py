import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fraud_core.settings import read_settings
from fraud_core.ui.cli.main import fraud
from tests.jobs.traffic import rows_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows_of(0).write_csv("sample.csv")
    return tmp_path


def written(folder):
    costs = read_settings(folder / "fraud.toml").costs
    return costs.recovery_rate, costs.review


def init(*options):
    return CliRunner().invoke(fraud, ["init", "sample.csv", *options], catch_exceptions=False)


def test_costs_are_options_and_full_recovery_is_pointed_out(folder):
    assert "flatters" in init().output and written(folder) == (1, 5)
    assert "flatters" not in init("--force", "--recovery-rate=.6", "--review-cost=3").output
    assert written(folder) == (0.6, 3)


@pytest.mark.parametrize("option", ["--recovery-rate=60", "--recovery-rate=0", "--review-cost=nan"])
def test_an_impossible_cost_is_refused(folder, option):
    assert init(option).exit_code == 2 and not (folder / "fraud.toml").exists()


def test_a_terminal_is_asked_for_what_is_not_given_until_the_answer_is_possible(folder):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"70\n0.7\n")
    command = [sys.executable, "-m", "fraud_core", "init", "sample.csv", "--review-cost=2"]
    subprocess.run(command, stdin=terminal, stdout=terminal, check=True, timeout=120)
    os.close(terminal), os.close(keyboard)
    assert written(folder) == (0.7, 2)
