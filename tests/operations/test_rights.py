"""The product changes no right outside its own schemas and roles, and is safe without doing so."""

import uuid
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

import psycopg2
import pytest

from fraud_core.jobs.admin.reviewers import add_reviewer, remove_reviewer
from fraud_core.jobs.monitoring.status import read_status
from tests.conftest import administer, sql, with_database
from tests.operations.support import ordinary_owner, rows

RIGHTS = """
    SELECT 'database', grantor, grantee, privilege_type, is_grantable
    FROM pg_database, aclexplode(coalesce(datacl, acldefault('d', datdba)))
    WHERE datname = current_database()
    UNION ALL
    SELECT 'public', grantor, grantee, privilege_type, is_grantable
    FROM pg_namespace, aclexplode(nspacl) WHERE nspname = 'public'
"""
OPEN_TO_ALL = "GRANT CREATE ON DATABASE {0} TO PUBLIC; GRANT CREATE ON SCHEMA public TO PUBLIC"
CLOSED = "REVOKE TEMPORARY ON DATABASE {0} FROM PUBLIC"


def new_database(server_url, workspace, preparation):
    url = ordinary_owner(server_url)
    name = urlsplit(url).username
    administer(with_database(server_url, name), f"ALTER ROLE {name} CREATEROLE")
    administer(url, preparation.format(name))
    return replace(workspace, external_url=url)


@pytest.mark.parametrize("preparation", ["SELECT", OPEN_TO_ALL, CLOSED])
def test_a_database_ends_with_the_rights_that_it_began_with(server_url, workspace, preparation):
    shared = new_database(server_url, workspace, preparation)
    before = set(rows(shared.external_url, RIGHTS))
    read_status(shared)
    assert set(rows(shared.external_url, RIGHTS)) == before
    remove_reviewer(shared, add_reviewer(shared, f"r{uuid.uuid4().hex}").user)
    assert set(rows(shared.external_url, RIGHTS)) == before


def test_a_reviewers_own_objects_stand_in_for_none_of_the_products(server_url, workspace):
    shared = new_database(server_url, workspace, OPEN_TO_ALL)
    login = add_reviewer(shared, f"r{uuid.uuid4().hex}")
    tables = sql(shared, "SELECT relname FROM pg_class WHERE relnamespace = 'fraud'::regnamespace")
    fails = "LANGUAGE plpgsql AS $$ BEGIN RAISE 'The stand-in ran.'; END $$"
    with closing(psycopg2.connect(login.url, password=login.password)) as connection:
        connection.autocommit = True
        run = connection.cursor().execute
        for (name,) in tables:
            run(f'CREATE TEMP TABLE "{name}" (); CREATE TABLE public."{name}" ()')
        run(f"""
            CREATE FUNCTION public.statement_timestamp() RETURNS timestamptz {fails};
            CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz {fails};
            -- A closer match than PostgreSQL's own, which is enough wherever public is searched.
            CREATE FUNCTION public.unnest(text[]) RETURNS SETOF text {fails};
            CREATE FUNCTION public.to_jsonb(fraud.transactions) RETURNS jsonb {fails};
            CREATE DOMAIN pg_temp.text AS int;
            SET search_path = pg_temp, public, pg_catalog
        """)
        run("SELECT fraud.claim_next_card(), fraud.release_claims(), fraud.card_history('a')")
        for function in ("resolve_alert", "resolve_card"):
            with pytest.raises(psycopg2.errors.NoDataFound):
                run(f"SELECT fraud.{function}('a', 'fraud')")

    # The product's own queries and its upgrades run as the owner.
    sql(shared, "DELETE FROM fraud.definitions")
    assert sql(replace(shared), "SELECT unnest('{a}'::text[])") == [("a",)]
    read_status(shared)
    borrowed = """
        SELECT proname FROM pg_depend JOIN pg_proc ON refobjid = pg_proc.oid
        WHERE refclassid = 'pg_proc'::regclass AND pronamespace = 'public'::regnamespace
    """
    assert sql(shared, borrowed) == []
    unpinned = """
        SELECT proname FROM pg_proc WHERE pronamespace = 'fraud'::regnamespace AND prosecdef
            AND ('search_path=pg_catalog, pg_temp' = ANY (proconfig)) IS NOT TRUE
    """
    assert sql(shared, unpinned) == []
