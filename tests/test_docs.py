"""What the manual shows is run, or at least parsed. The reviewer's guide has tests of its own."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from fraud_core.cli.main import fraud
from fraud_core.settings import Settings
from tests.conftest import sql
from tests.jobs.traffic import TRAFFIC, count, day, rows_of, save

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [line for block in blocks(page, "sh|console") for line in block.splitlines()]
    steps = [step.removeprefix("$ ").strip() for line in lines for step in line.split("&&")]
    return [shlex.split(step.partition(" > ")[0], comments=True) for step in steps if step]


def run(arguments):
    done = CliRunner().invoke(fraud, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture(scope="module")
def walked(make_workspace):
    """A workspace after the README's walk, and what each of its commands printed."""
    workspace = make_workspace()
    workspace.config.unlink()
    save(workspace, rows_of(0, 18).drop("fraud"), "history.csv")
    save(workspace, TRAFFIC.between(day(0), day(18)).chargebacks, "chargebacks.csv")
    save(workspace, rows_of(19).drop("fraud"), "today.csv")
    printed = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(workspace.root)
        patch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
        for program, *arguments in commands(PAGES[0]):
            if program == "cp":
                shutil.copy(*arguments)
            elif program == "fraud":
                printed[arguments[0]] = run(arguments)
            if arguments[0] == "init":  # the small edit that a short history needs
                text = re.sub(
                    r"(?m)^(# )?delay_days = \d+", "delay_days = 3", workspace.config.read_text()
                )
                workspace.config.write_text(text)
        yield workspace, printed


def test_the_readmes_walk_ends_in_alerts_and_a_report(walked):
    workspace, printed = walked
    assert count(workspace, "scores") == len(rows_of(19))
    top_card = sql(workspace, "SELECT card_id FROM fraud.review_queue LIMIT 1")[0][0]
    assert top_card in printed["sql"] and (workspace.root / "report.html").exists()


@pytest.mark.parametrize("page", [p for p in PAGES if p.stem != "reviewing"], ids=lambda p: p.stem)
def test_queries_run_and_find_rows(walked, page):
    for query in blocks(page, "sql"):
        assert sql(walked[0], query) or "rejected_rows" in query


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_their_options_exist(page):
    for program, *arguments in commands(page):
        command = fraud
        while program == "fraud" and isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        if program == "fraud":
            command.make_parser(click.Context(command, **command.context_settings)).parse_args(
                arguments
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_settings_are_accepted_and_links_lead_somewhere(page):
    for block in blocks(page, "toml"):
        shown = tomllib.loads(block)
        columns = {"time": "time", "amount": "amount"} | shown.get("columns", {})
        Settings.model_validate(shown | {"columns": columns})
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists()
