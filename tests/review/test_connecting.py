from urllib.parse import urlsplit

import pytest

from fraud_core.errors import FraudError
from fraud_core.store import database, migrate
from tests.conftest import administer, with_database
from tests.review.desk import unique_name


@pytest.mark.parametrize("password", ["my@hunter2", "hunter2/x"])
def test_a_password_that_libpq_would_quote_as_a_host_or_port_is_refused(password):
    with pytest.raises(FraudError, match="percent-encoded") as refusal:
        database.plain_url(f"postgresql://me:{password}@127.0.0.1/fraud")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url", ["postgresql://me%40x:a%40b@a:1,b:2/c", "postgresql:///c?host=/a@b"]
)
def test_unusual_urls_pass(url):
    assert database.plain_url(url) == url


def test_a_time_zone_that_the_server_lacks_is_named(server_url):
    with pytest.raises(FraudError, match="US/Old"), database.transaction(server_url, "US/Old"):
        pass


def test_a_migration_that_cannot_run_says_why(server_url, monkeypatch):
    name, server = unique_name(), urlsplit(server_url)
    administer(server_url, f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
    with pytest.raises(FraudError, match="must own the database"):
        migrate.upgrade(f"postgresql://{name}:secret@{server.hostname}:{server.port}/postgres")
    monkeypatch.setattr(migrate, "OLDEST_MAJOR", 99)
    with pytest.raises(FraudError, match="99 or later"):
        migrate.upgrade(with_database(server_url, "postgres"))
