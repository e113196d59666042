import pytest

from tests.jobs.traffic import HISTORY_DAYS, SETTINGS, ingest, rows_of, train_quickly


@pytest.fixture
def workspace(make_workspace):
    return make_workspace(SETTINGS)


@pytest.fixture(scope="session")
def trained_once(make_workspace):
    workspace = make_workspace(SETTINGS)
    ingest(workspace, rows_of(0, HISTORY_DAYS - 1), history=True)
    train_quickly(workspace)
    return workspace


@pytest.fixture
def make_trained(make_workspace, trained_once):
    return lambda settings=SETTINGS: make_workspace(settings, copy_of=trained_once)


@pytest.fixture
def trained(make_trained):
    return make_trained()
