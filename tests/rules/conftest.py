from tests.jobs.conftest import make_trained, trained, trained_once  # noqa: F401
