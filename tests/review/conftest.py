import pytest

from fraud_core.jobs.admin.reviewers import add_reviewer
from tests.review.desk import SETTINGS, unique_name


@pytest.fixture
def workspace(make_workspace):
    return make_workspace(SETTINGS)


@pytest.fixture
def new_login(workspace):
    return lambda: add_reviewer(workspace, unique_name())
