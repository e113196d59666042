import pytest

from fraud_core.jobs.retraining.retrain import TrainingOptions, train
from tests.reports.nights import FIRST_WEEK, HISTORY, SETTINGS, load, rows_of, score


@pytest.fixture(scope="session")
def trained(make_workspace):
    workspace = make_workspace(SETTINGS)
    load(workspace, rows_of(0, HISTORY - 1), history=True)
    train(workspace, TrainingOptions(model="logistic"))
    return workspace


@pytest.fixture(scope="session")
def first_week(make_workspace, trained):
    workspace = make_workspace(SETTINGS, copy_of=trained)
    score(workspace, rows_of(HISTORY, FIRST_WEEK - 1))
    return workspace


@pytest.fixture
def running(make_workspace, first_week):
    """A workspace of the test's own, with a week scored and monitored."""
    return make_workspace(SETTINGS, copy_of=first_week)
