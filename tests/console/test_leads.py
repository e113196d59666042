"""What the database lets a lead do, with or without the console."""

import pytest
from psycopg2.errors import InsufficientPrivilege

from fraud_core.jobs.admin.reviewers import add_reviewer, list_reviewers
from tests.conftest import sql
from tests.review.desk import connect, unique_name

RELATIONS = (
    "SELECT relname FROM pg_class"
    " WHERE relnamespace = 'fraud'::regnamespace AND relkind IN ('r', 'v')"
)


def test_a_lead_reads_everything_and_writes_to_no_table(workspace):
    lead = add_reviewer(workspace, unique_name(), is_lead=True)
    with connect(lead) as run:
        for (name,) in sql(workspace, RELATIONS):
            run(f"SELECT * FROM {name}")
        with pytest.raises(InsufficientPrivilege):
            run("CALL set_access()")
    may_write = "has_table_privilege(%s, oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')"
    assert sql(workspace, f"{RELATIONS} AND {may_write}", lead.user) == []


def test_a_new_password_keeps_the_role_until_it_is_taken_away(workspace):
    name = add_reviewer(workspace, unique_name(), is_lead=True).user
    with connect(add_reviewer(workspace, name)) as run:
        assert [person.role for person in list_reviewers(workspace)] == ["lead"]
        run("SELECT * FROM savings_reports")
        add_reviewer(workspace, name, is_lead=False)
        assert run("SELECT * FROM review_queue") == []
        with pytest.raises(InsufficientPrivilege):
            run("SELECT * FROM savings_reports")
