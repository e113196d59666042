"""A workspace that 0.1.0's own code made, opened with today's: in place, and from its backup."""

import os
import re
import shutil
import subprocess
import sys
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fraud_core.jobs.admin.backup import restore
from fraud_core.jobs.loading.ingest import ingest_file
from fraud_core.jobs.loading.retraction import retract
from fraud_core.jobs.monitoring.report import write_report
from fraud_core.jobs.night.nightly import nightly, score_now
from fraud_core.local import postgres
from fraud_core.workspace import Workspace
from tests.conftest import administer, with_database
from tests.operations.support import CHECKOUT, rows

RELEASE = "691fa84"
PASSWORD = "not-a-secret"

# What 0.1.0's docs show to users. Every column that these had then must keep its values.
DOCUMENTED = """
    batches rejected_rows transactions labels models leaderboard scores scorings alerts verdicts
    reviewers review_queue review_cards review_overflow review_trail clock capacity_curve
    savings_reports savings_by_week savings_by_month savings_total checks drift monitored_days
"""
RELATIONS = [*DOCUMENTED.split(), "our_days"]  # the last is the team's own view
# Columns that were the product's own business, and that a migration has reshaped on purpose.
RESHAPED = {"fraud.scorings": ["has_labels"], "fraud.alerts": ["beat_chargeback"]}


@dataclass(frozen=True)
class Released:
    folder: Path
    url: str  # as the release left it when it made the backup
    next_night_url: str  # after the release has run one more night
    reviewer: str


@pytest.fixture(scope="module")
def released(server_url, tmp_path_factory):
    code, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("workspace")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=code, check=True)
    used, kept, reviewer = (f"released_{uuid.uuid4().hex}" for _ in range(3))
    administer(server_url, f"CREATE DATABASE {used}")
    url = with_database(server_url, used)
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("use_release.py"), kept, reviewer, PASSWORD],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(code), "FRAUD_DATABASE_URL": url},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert rows(url, "SELECT version_num FROM fraud.alembic_version") == [("0001",)]
    return Released(folder, with_database(server_url, kept), url, reviewer)


def upgraded_in_place(released, server_url):
    name = f"upgraded_{uuid.uuid4().hex}"
    administer(server_url, f"CREATE DATABASE {name} TEMPLATE {urlsplit(released.url).path[1:]}")
    opened = Workspace.open(released.folder)
    return Workspace(opened.config, opened.settings, with_database(server_url, name))


@pytest.fixture(scope="module", params=["in place", "by restore"])
def upgraded(request, released, server_url, tmp_path_factory):
    """The tests that use this run in order: those that change it come last."""
    if request.param == "in place":
        yield upgraded_in_place(released, server_url)
        return
    folder = tmp_path_factory.mktemp("restored")
    try:
        workspace = restore(folder / "fraud.toml", released.folder / "backup.zip")
        shutil.copytree(released.folder / "tomorrow", folder / "inbox", dirs_exist_ok=True)
        yield workspace
    finally:
        postgres.destroy(folder / ".fraud")


def as_user(url, name):
    server = urlsplit(url)
    return server._replace(netloc=f"{name}:{PASSWORD}@{server.hostname}:{server.port}").geturl()


def columns_of(url, relation):
    listed = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0"
    names = [name for (name,) in rows(url, f"{listed} ORDER BY attnum", relation)]
    return [name for name in names if name not in RESHAPED.get(relation, ())]


def assert_same(before_url, after_url, relation):
    columns = columns_of(before_url, relation)
    # Through jsonb, so that a value is compared and not its spelling: 1.50 is 1.5.
    query = f"SELECT {', '.join(f'to_jsonb({relation}.{name})' for name in columns)}"
    before, after = (rows(url, f"{query} FROM {relation}") for url in (before_url, after_url))
    assert len(after) == len(before), relation
    for position, name in enumerate(columns):
        old, new = (Counter(repr(row[position]) for row in side) for side in (before, after))
        assert new == old, f"{relation}.{name}"
    assert Counter(map(repr, after)) == Counter(map(repr, before)), relation


def test_the_release_left_something_of_everything(released):
    empty = [name for name in RELATIONS if not rows(released.url, f"SELECT FROM fraud.{name}")]
    assert empty == []
    statuses = {status for (status,) in rows(released.url, "SELECT status FROM fraud.alerts")}
    assert statuses >= {"open", "overflow", "fraud", "genuine", "charged_back", "expired"}
    figures = "bool_or(is_final), bool_and(is_final), sum(confirmed_savings) > 0"
    assert rows(released.url, f"SELECT {figures} FROM fraud.savings_reports") == [
        (True, False, True)
    ]


def test_no_row_or_figure_is_lost(released, upgraded):
    for relation in RELATIONS:
        assert_same(released.url, upgraded.migrated_url, f"fraud.{relation}")


def test_the_report_names_nobody_in_the_reasons_that_the_release_stored(released, upgraded):
    merchant = r"M\d{4}"
    top = rows(released.url, "SELECT reasons FROM fraud.review_queue LIMIT 5")
    assert re.search(merchant, str(top))
    page = write_report(upgraded).read_text(encoding="utf-8")
    assert "this merchant" in page and not re.search(merchant, page)


def test_the_old_champion_gives_the_next_night_the_same_scores(released, upgraded):
    nightly(upgraded)
    urls = released.url, released.next_night_url, upgraded.migrated_url
    scores = "SELECT transaction_id, model_id, probability, loss FROM fraud.scores ORDER BY 1"
    earlier, expected, found = (rows(url, scores) for url in urls)
    assert len(expected) > len(earlier)
    assert found == expected
    for query in (
        "SELECT transaction_id, card_id FROM fraud.transactions ORDER BY 1",
        "SELECT alert_id, expected_saving, status FROM fraud.alerts ORDER BY 1",
        "SELECT file_name FROM fraud.batches ORDER BY batch_id",  # no old file is read again
    ):
        assert rows(upgraded.migrated_url, query) == rows(released.next_night_url, query)
    assert_same(released.next_night_url, upgraded.migrated_url, "fraud.savings_reports")


def test_the_reviewer_signs_in_and_works_as_before(released, upgraded):
    url = as_user(upgraded.migrated_url, released.reviewer)
    resolve = "SELECT fraud.resolve_alert(min(alert_id), 'fraud') FROM fraud.review_queue"
    assert rows(url, resolve) == [("fraud",)]


def test_a_teams_own_grant_and_view_outlast_an_upgrade_in_place(released, server_url):
    """0.1.0's backup holds no grants, and nothing outside the schema fraud."""
    url = upgraded_in_place(released, server_url).migrated_url
    assert_same(released.url, url, "public.our_weeks")
    assert_same(
        released.url, as_user(url, f"{released.reviewer}_finance"), "fraud.savings_by_month"
    )


def test_a_file_is_retracted_and_a_later_one_that_overlapped_it_loads_again(released, server_url):
    workspace = upgraded_in_place(released, server_url)
    url = workspace.migrated_url
    ((batch_id,),) = rows(url, "SELECT batch_id FROM fraud.batches WHERE file_name = '21.csv'")
    retract(workspace, batch_id)
    assert ingest_file(workspace, released.folder / "inbox" / "22.csv").rows_stored > 0
    score_now(workspace)
    scored = "SELECT transaction_id FROM fraud.scores ORDER BY 1"
    assert rows(url, scored) == rows(released.url, scored)
