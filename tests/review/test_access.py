import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest
from psycopg2.errors import InsufficientPrivilege

from fraud_core.errors import FraudError
from fraud_core.jobs.admin import reviewers
from tests.conftest import administer, sql
from tests.review.desk import Row, configure, connect, score, statuses, unique_name

DOCS = Path(__file__).parents[2] / "docs"
VIEWS = {"review_queue", "review_cards", "review_overflow", "review_trail"}
VIEWS |= {"cases", "review_cases", "case_alerts", "review_attempts", "blocked_cards", "block_trail"}
VIEWS |= {"review_feed", "incidents", "incident_cards"}
FUNCTIONS = {"claim_next_card", "release_claims", "card_history", "resolve_alert", "resolve_card"}
FUNCTIONS |= {"claim_next_case", "claim_case", "resolve_case", "resolve_transaction"}
FUNCTIONS |= {"not_reached", "block_card", "unblock_card"}
FUNCTIONS |= {"list_cases", "locate", "search_cases", "review_progress", "held_case"}
FUNCTIONS |= {"related_payments"}


def queries_of(page):
    return re.findall(r"```sql\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_every_query_of_the_guides_works(workspace, new_login):
    workspace = configure(workspace, '[costs]\nper = "card"\n[review]\ndaily_capacity = 1\n')
    score(workspace, 1, Row("a1", 300, card="A"), Row("a2", 200, card="A"), Row("b"))
    ((case_id,),) = sql(workspace, "SELECT case_id FROM review_cases")
    ids = {"CARD_ID": "A", "CASE_ID": case_id, "TRANSACTION_ID": "a1"}
    with connect(new_login()) as run:
        for query in queries_of("reviewing.md"):
            assert run(re.sub(r"[A-Z]+_ID", lambda name: ids[name[0]], query)), query
    assert statuses(workspace) == {"a1": "fraud", "a2": "fraud", "b": "overflow"}
    assert {bool(sql(workspace, query)) for query in queries_of("ledger.md")} == {True}


def test_a_reviewer_can_do_nothing_else(workspace, new_login):
    score(workspace, 1, Row("a"))
    login = new_login()
    relations = sql(
        workspace,
        "SELECT relname FROM pg_class"
        " WHERE relnamespace = 'fraud'::regnamespace AND relkind IN ('r', 'v', 'S')",
    )
    assert {"models", "facts", "labels", "savings_reports"} < {name for (name,) in relations}
    denied = [f"SELECT FROM {name}" for (name,) in relations if name not in VIEWS] + [
        "UPDATE alerts SET status = 'genuine'",
        "UPDATE review_trail SET note = NULL",
        "DELETE FROM review_queue",
        "INSERT INTO changed_days VALUES (now())",
        "TRUNCATE verdicts",
        "CREATE TABLE public.mine ()",
        "CREATE TABLE fraud.mine ()",
        "CREATE SCHEMA mine",
        "CALL set_access()",
        "SELECT rolpassword FROM pg_authid",
    ]
    with connect(login) as run:
        for statement in denied:
            with pytest.raises(InsufficientPrivilege):
                run(statement)

    for role in (login.user, "fraud_reviewer"):
        writable = "has_table_privilege(%s, oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')"
        in_schema = "SELECT relname FROM pg_class WHERE relnamespace = 'fraud'::regnamespace AND"
        assert sql(workspace, f"{in_schema} {writable}", role) == []
        readable = sql(workspace, f"{in_schema} has_table_privilege(%s, oid, 'SELECT')", role)
        assert {name for (name,) in readable} == VIEWS
        allowed = sql(
            workspace,
            "SELECT proname, prosecdef, proconfig FROM pg_proc WHERE pronamespace ="
            " 'fraud'::regnamespace AND has_function_privilege(%s, oid, 'EXECUTE')",
            role,
        )
        assert {function.proname for function in allowed} == FUNCTIONS | {"saving"}
        for function in (function for function in allowed if function.prosecdef):
            assert "search_path=pg_catalog, pg_temp" in function.proconfig


def test_a_login_reaches_no_other_workspace_on_the_server(workspace, new_login, make_workspace):
    login, other = new_login(), make_workspace()
    elsewhere = replace(login, database=urlsplit(other.external_url).path[1:])
    with connect(elsewhere) as run, pytest.raises(InsufficientPrivilege):
        run("SELECT * FROM fraud.review_queue")
    with pytest.raises(FraudError, match="not made for this workspace"):
        reviewers.add_reviewer(other, login.user)
    with pytest.raises(FraudError, match="no such reviewer"):
        reviewers.remove_reviewer(other, login.user)

    reviewers.admit_existing(other, login.user)
    assert not reviewers.remove_reviewer(workspace, login.user)
    with connect(elsewhere) as there, connect(login) as here:
        assert there("SELECT * FROM fraud.review_queue") == []
        with pytest.raises(InsufficientPrivilege):
            here("SELECT * FROM fraud.review_queue")


def test_a_new_password_replaces_the_old_and_removal_keeps_the_work(workspace, new_login):
    score(workspace, 1, Row("a", 200), Row("b"))
    old = new_login()
    new = reviewers.add_reviewer(workspace, old.user)
    assert new.password not in new.url + repr(new)
    with pytest.raises(psycopg2.OperationalError, match="password"), connect(old):
        pass
    with connect(new) as run:
        run("SELECT resolve_card('card-a', 'fraud'); SELECT claim_next_card()")
        assert [(r.login, r.verdicts) for r in reviewers.list_reviewers(workspace)] == [
            (new.user, 1)
        ]
        assert reviewers.remove_reviewer(workspace, new.user)
        with pytest.raises(InsufficientPrivilege):
            run("SELECT * FROM fraud.review_queue")
    assert sql(workspace, "SELECT reviewer FROM fraud.verdicts") == [(new.user,)]
    assert sql(workspace, "SELECT claimed_by FROM fraud.review_queue") == [(None,)]


def test_a_removal_that_leaves_access_through_a_role_says_so(workspace, server_url):
    name = unique_name()
    administer(server_url, f"CREATE ROLE {name} LOGIN IN ROLE fraud_reviewer")
    reviewers.admit_existing(workspace, name)
    with pytest.raises(FraudError, match="can still review"):
        reviewers.remove_reviewer(workspace, name)
    assert reviewers.list_reviewers(workspace) == []


@pytest.mark.parametrize("name", ['a"; DROP TABLE x;--', "", "x" * 64, "pg_monitor", "public"])
def test_a_bad_name_is_refused_before_the_database_is_asked(name):
    with pytest.raises(FraudError, match="name"):
        reviewers.add_reviewer(None, name)


def test_an_owner_who_may_not_create_roles_migrates_and_is_told_what_to_ask(workspace, server_url):
    owner, name = unique_name(), unique_name()
    administer(
        server_url,
        f"CREATE ROLE {owner} LOGIN PASSWORD 'secret'",
        f"CREATE DATABASE {owner} OWNER {owner}",
    )
    server = urlsplit(server_url)
    url = f"postgresql://{owner}:secret@{server.hostname}:{server.port}/{owner}"
    modest = replace(workspace, external_url=url)
    with pytest.raises(FraudError, match="administrator") as refusal:
        reviewers.add_reviewer(modest, name)

    asked = re.findall(r"^  ((?:CREATE|ALTER) .*)$", str(refusal.value), re.MULTILINE)
    administer(server_url, *asked, f"ALTER ROLE {name} PASSWORD 'other'")
    reviewers.admit_existing(modest, name)
    with connect(reviewers.Login(server.hostname, server.port, owner, name, None, "other")) as run:
        assert run("SELECT * FROM claim_next_card()") == []
        assert not reviewers.remove_reviewer(modest, name)
        with pytest.raises(InsufficientPrivilege):
            run("SELECT * FROM fraud.claim_next_card()")

    administer(server_url, f"ALTER ROLE {owner} CREATEROLE")
    made = reviewers.add_reviewer(modest, unique_name())
    with connect(made) as run:
        assert run("SELECT * FROM review_queue") == []
    assert reviewers.remove_reviewer(modest, made.user)
