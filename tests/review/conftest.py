import pytest

from fraud_core.jobs.admin.reviewers import add_reviewer
from tests.conftest import sql
from tests.review.desk import unique_name


@pytest.fixture
def workspace(workspace):
    sql(workspace, "ALTER TABLE fraud.transactions ADD merchant text")
    return workspace


@pytest.fixture
def new_login(workspace):
    return lambda: add_reviewer(workspace, unique_name())
