"""What the manual shows is run. The queries of the reviewer's guide have tests of their own."""

import re
import shlex
import shutil
import tomllib
import uuid
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from fraud_core.intake import suite
from fraud_core.settings import Settings
from fraud_core.ui.cli.main import fraud
from tests.conftest import sql
from tests.jobs.traffic import TRAFFIC, count, day, rows_of, save

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Commands that need a scheduler, long training or a whole month, and the tests that stand for them.
RUN_ELSEWHERE = {
    r"fraud (airflow|up|down)\b": (
        "operations/test_up.py::test_a_bad_file_fails_one_run_and_holds_up_no_good_one"
    ),
    r"fraud (close|statement)\b": (
        "finance/test_month_end.py::test_the_command_the_export_and_the_report_show_it"
    ),
    r"fraud incidents (show|to-list)\b": "incidents/test_nights.py::test_the_commands",
    r"fraud models (compare|report \w)": (
        "training/test_model_review.py::test_only_days_that_neither_learned_from_are_compared"
    ),
    r"fraud console": (
        "console/test_command.py::test_the_compose_service_works_with_no_password_of_its_own"
    ),
    r"docker compose": "operations/test_celery.py::test_selection_survives_a_killed_candidate",
    r"fraud train .*(--zoo full|--model mlp)": (
        "models/test_contract.py::test_it_ranks_later_frauds_first_and_counts_them"
    ),
}
# A page's example values, and what takes their place in the small workspace.
EXAMPLES = {
    r"(?<=--from )\S+": str(day(17)),
    r"(?<=--to )\S+": str(day(18)),
    r"(?<=--as-of )\S+": str(day(16)),
    r"(?<=explain )\S+": rows_of(19)["id"][0],
    r"/backups/": "{root}/",
    r"'\[(\S+)' '(\S+)\]'": r"\1 \2",  # an [optional VALUE]
    r"(?<=promote )\S+": "{model}",
    r"(?<=reviewer add )\S+": "docs.{login}",  # logins belong to the whole server
}
QUICK_SEARCH = '\n[training]\nfolds = 1\ncandidates = [{ model = "xgboost" }]\n'


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def examples(language, pages=PAGES):
    """A test case for each block, so that a page with none adds no case that cannot fail."""
    cases = [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in pages
        for number, block in enumerate(blocks(page, language), 1)
    ]
    assert cases, f"The manual shows no {language}."
    return cases


QUERIES = examples("sql", [page for page in PAGES if page.stem != "reviewing"])


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    lines += re.findall(r"(?m)^\$ (.*)", "".join(blocks(page, "console")))
    steps = [shlex.split(step, comments=True) for line in lines for step in line.split("&&")]
    return [words[: words.index(">")] if ">" in words else words for words in steps if words]


def stand_in(words):
    line = " ".join(words)
    return next((test for start, test in RUN_ELSEWHERE.items() if re.match(start, line)), None)


def run(arguments):
    card = rows_of(0)["card"][0]  # for a command that asks for one
    done = CliRunner().invoke(fraud, arguments, input=card, catch_exceptions=False)
    needs_a_person = arguments == ["status"] and "ATTENTION" in done.output
    assert done.exit_code == int(needs_a_person), done.output
    return done.output


def filled_in(words, **values):
    line = shlex.join(words)
    for example, value in EXAMPLES.items():
        line = re.sub(example, value.format(**values), line)
    return shlex.split(line)


def walk(page, workspace, make_workspace, settings=""):
    """Run a page's commands in order. Returns what each printed, by its first word."""
    printed, model, login = {}, None, uuid.uuid4().hex
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(workspace.root)
        patch.setenv("FRAUD_DATABASE_URL", workspace.external_url)
        for words in commands(page):
            program, *arguments = filled_in(words, root=workspace.root, model=model, login=login)
            if program == "cp":
                shutil.copy(*arguments)
            elif program == "mkdir":
                Path(*arguments).mkdir()
            elif program == "cd":  # another workspace, so another database
                patch.chdir(*arguments)
                patch.setenv("FRAUD_DATABASE_URL", make_workspace().external_url)
            elif program == "fraud" and not stand_in(words):
                printed[arguments[0]] = output = run(arguments)
                if arguments[0] == "init":  # the small edit that a short history needs
                    config = Path("fraud.toml")
                    text = re.sub(r"(?m)^delay_days = \d+", "delay_days = 3", config.read_text())
                    config.write_text(text + settings)
                elif named := re.findall(r"\b[Mm]odel ([0-9a-f]{4})[0-9a-f]+", output):
                    model = named[-1]
    return printed


def save_examples(workspace):
    save(workspace, rows_of(0, 18).drop("fraud"), "history.csv")
    save(workspace, TRAFFIC.between(day(0), day(18)).chargebacks, "chargebacks.csv")
    save(workspace, "\n".join(rows_of(19)["card"].head(20)), "cards.txt")
    today = save(workspace, rows_of(19).drop("fraud"), "today.csv")
    with today.open("a") as file:  # for the query on rejected rows to find
        file.write("a,broken row\n")


@pytest.fixture(scope="module")
def walked(make_workspace):
    """A workspace after the README's walk, and what each of its commands printed."""
    workspace = make_workspace()
    workspace.config.unlink()
    save_examples(workspace)
    return workspace, walk(PAGES[0], workspace, make_workspace)


def test_the_readmes_walk_ends_in_alerts_and_a_report(walked):
    workspace, printed = walked
    assert count(workspace, "scores") == len(rows_of(19))
    top_card = sql(workspace, "SELECT card_id FROM fraud.review_queue LIMIT 1")[0][0]
    assert top_card in printed["sql"] and (workspace.root / "report.html").exists()


@pytest.mark.parametrize("query", QUERIES)
def test_queries_run_and_find_rows(walked, query):
    assert sql(walked[0], query)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if any(words[0] == "fraud" for words in commands(page))],
    ids=lambda page: page.stem,
)
def test_commands_run(walked, make_workspace, page):
    """Each page starts where the README ends, but with a quicker search."""
    workspace = make_workspace(walked[0].config.read_text() + QUICK_SEARCH, copy_of=walked[0])
    save_examples(workspace)
    walk(page, workspace, make_workspace, QUICK_SEARCH)


def test_commands_that_are_not_run_here_are_parsed_and_their_tests_exist():
    elsewhere = [words for page in PAGES for words in commands(page) if stand_in(words)]
    assert set(map(stand_in, elsewhere)) == set(RUN_ELSEWHERE.values())
    for words in elsewhere:
        file, name = stand_in(words).split("::")
        assert f"def {name}(" in (ROOT / "tests" / file).read_text()
        if "fraud" in words:
            command, arguments = fraud, words[words.index("fraud") + 1 :]
            while isinstance(command, click.Group):
                command = command.commands[arguments.pop(0)]
            command.make_context(command.name, arguments)


@pytest.mark.parametrize("block", examples("toml"))
def test_settings_are_accepted(block):
    shown = tomllib.loads(block)
    columns = {"time": "time", "amount": "amount"} | shown.get("columns", {})
    for own in Settings.model_validate(shown | {"columns": columns}).expectations:
        suite.build(own.type, own.arguments)


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    titles = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links_lead_to_a_file_and_a_heading():
    pattern = r"\]\((?!http)([^)#]*)#?([^)]*)\)"
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    links = [(page, *link) for page in pages for link in re.findall(pattern, page.read_text())]
    broken = []
    for page, file, anchor in links:
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {file}#{anchor}")
    assert links and not broken
