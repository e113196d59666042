import csv
import io

import pytest
from click.testing import CliRunner

from fraud_core.errors import FraudError
from fraud_core.jobs.loading.secrets import card_key
from fraud_core.privacy import card_token
from fraud_core.store.own_sql import Answer
from fraud_core.ui.cli.main import fraud
from fraud_core.ui.cli.sql import aligned
from tests.review.desk import Row, resolve, score, statuses, unique_name

NUMBER = "4111 1111 1111 1111"
MERCHANTS = ["<script>alert(1)</script>", "=1+1", "'; drop table x;--", "-2+3", "@SUM(A1)", "5%"]


@pytest.fixture
def run(workspace):
    names = {"FRAUD_CONFIG": str(workspace.config), "FRAUD_DATABASE_URL": workspace.external_url}
    runner = CliRunner(env=names, catch_exceptions=False)

    def invoke(*arguments, stdin=None):
        done = runner.invoke(fraud, arguments, stdin)
        assert done.exit_code == 0, done.output
        return done.stdout

    return invoke


def test_awkward_text_stays_text_and_numbers_stay_numbers(workspace, run):
    score(workspace, 1, *(Row(f"t{n}", merchant=name) for n, name in enumerate(MERCHANTS)))
    query = (
        "SELECT context->>'merchant' AS \"=merchant\", -amount AS refund, NULL AS nothing"
        " FROM review_queue WHERE reasons LIKE '%d%' ORDER BY transaction_id"
    )
    header, *rows = csv.reader(io.StringIO(run("sql", "--csv", query)))
    assert header == ["'=merchant", "refund", "nothing"]
    quoted = {"=1+1", "-2+3", "@SUM(A1)"}
    assert rows == [[f"'{name}" if name in quoted else name, "-100.00", ""] for name in MERCHANTS]
    assert all(name in run("sql", query) for name in MERCHANTS)
    assert run("sql", "--csv", "SELECT ' @SUM(A1)'").splitlines()[1] == "' @SUM(A1)"

    resolve(workspace, "t0", "fraud", MERCHANTS[2])
    assert MERCHANTS[2] in run("sql", "SELECT note FROM review_trail")


def test_sql_shows_values_as_they_are_and_control_characters_as_escapes(run):
    query = r"SELECT E'a\x1b[2J\rb' AS text, 1e-7::numeric AS small, 'infinity'::date AS day, true"
    assert run("sql", query).splitlines()[2].split() == [
        r"a\x1b[2J\rb",
        "0.0000001",
        "infinity",
        "true",
    ]
    assert run("sql", "--csv", query).splitlines()[1] == r"a\x1b[2J\rb,0.0000001,infinity,true"
    assert run("sql", "-- a comment\nSELECT 1 AS n WHERE 1 = 1") == "n\n-\n1\n"
    assert run("sql", "-", stdin="VACUUM verdicts") == "VACUUM\n"


def test_a_table_too_wide_for_the_terminal_gives_each_column_a_line():
    result = Answer(["name", "amount"], [False, True], [("東京", "5"), ("a", "10.50")], "SELECT 2")
    assert list(aligned(result, 12)) == [
        "name  amount",
        "----  ------",
        "東京       5",
        "a      10.50",
    ]
    assert list(aligned(result, 11))[:3] == ["name    東京", "amount  5", ""]


def test_sql_commits_and_its_errors_are_messages(workspace, run):
    score(workspace, 1, Row("a"), Row("b"))
    run("sql", "SELECT resolve_card('card-a', 'fraud')")
    for query, message in {
        "SELECT * FROM missing": 'relation "missing" does not exist',
        "SELECT resolve_alert('x', 'fraud', '')": "no such alert.\nCopy its alert_id",
        f"SELECT '{NUMBER}'::integer": r'integer: "\[card number\]"$',
        "BEGIN; SELECT resolve_card('card-b', 'fraud')": "no COMMIT",
        "": "empty query",
    }.items():
        with pytest.raises(FraudError, match=message):
            run("sql", query)
    assert statuses(workspace) == {"a": "fraud", "b": "open"}


def test_a_card_number_comes_from_standard_input_and_never_from_arguments(workspace, run):
    token = card_token(NUMBER, card_key(workspace))
    assert run("card", "token", stdin=f"{NUMBER.replace(' ', '')}\n") == f"{token}\n"
    assert run("card", "token", "C-17") == "C-17\n"
    for command in ("token", "erase"):
        with pytest.raises(FraudError, match="arguments") as refusal:
            run("card", command, *NUMBER.split())
        assert "1111" not in str(refusal.value)
    with pytest.raises(FraudError, match="exactly one"):
        run("card", "erase", stdin="")
    with pytest.raises(FraudError, match="nothing was erased"):
        run("card", "erase", stdin=NUMBER)


def test_reviewers_are_added_listed_and_removed(run):
    name = f"{unique_name()}@Example.org"
    assert "password: " in run("reviewer", "add", name)
    assert name in run("reviewer", "list")
    assert "dropped" in run("reviewer", "remove", name)
    assert "no reviewers" in run("reviewer", "list")
