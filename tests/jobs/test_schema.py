import pytest

from fraud_core.errors import FraudError
from fraud_core.workspace import Workspace
from tests.conftest import fraud, sql
from tests.jobs.traffic import SETTINGS


def test_every_column_has_a_comment(trained):
    bare = """
        SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = oid
        WHERE relnamespace = 'fraud'::regnamespace AND relkind IN ('r', 'v') AND attnum > 0
            AND NOT attisdropped AND relname <> 'alembic_version'
            AND col_description(oid, attnum) IS NULL
    """
    assert sql(trained, bare) == []


def test_a_database_from_a_newer_release_is_refused_untouched(workspace):
    sql(workspace, "UPDATE fraud.alembic_version SET version_num = '9999'")
    done = fraud(workspace, "score", check=False)
    assert done.returncode == 1 and "newer release" in done.stderr
    assert sql(workspace, "SELECT version_num FROM fraud.alembic_version") == [("9999",)]


@pytest.mark.parametrize("url", ["postgresql://me:hunter2%zz@127.0.0.1/x", "mysql://me:hunter2@x"])
def test_a_malformed_url_is_explained_without_its_password(workspace, url):
    with pytest.raises(FraudError, match="FRAUD_DATABASE_URL") as failure:
        sql(Workspace(workspace.config, workspace.settings, url), "SELECT 1")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (SETTINGS + "[costs]\nreveiw = 5", "costs.reveiw: no such setting"),
        (SETTINGS.replace('amount = "amount"', ""), "columns.amount: is required"),
        ('timezone = "Berlin"' + SETTINGS, "timezone: .*Europe/Berlin"),
        (SETTINGS + "[costs", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_named(make_workspace, settings, message):
    with pytest.raises(FraudError, match=message):
        make_workspace(settings)
