import pytest

from fraud_core.jobs.admin.reviewers import add_reviewer
from tests.conftest import sql
from tests.console.browsing import LAPTOP, chromium, serving, sign_in
from tests.console.morning import BY_CARD, CARD_NUMBER, fill
from tests.review.desk import unique_name


@pytest.fixture(scope="session")
def scored(make_workspace):
    workspace = make_workspace(BY_CARD)
    fill(workspace)
    return workspace


@pytest.fixture
def morning(make_workspace, scored):
    """A workspace of the test's own, with three open cases."""
    workspace = make_workspace(BY_CARD, copy_of=scored)
    (workspace.state / "card.key").write_bytes((scored.state / "card.key").read_bytes())
    return workspace


@pytest.fixture
def new_login(morning):
    return lambda is_lead=False: add_reviewer(morning, unique_name(), is_lead)


@pytest.fixture
def verdicts(morning):
    """The verdict that stands on each transaction."""
    latest = "SELECT transaction_id, verdict FROM fraud.verdicts ORDER BY verdict_id"
    return lambda: dict(sql(morning, latest))


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_console(browser, morning):
    """Opens a browser of its own for a login. No page may fail, or ask for anything elsewhere."""
    faults, requests, contexts = [], [], []
    with serving(morning) as address:

        def open_for(login=None, **options):
            contexts.append(browser.new_context(base_url=address, viewport=LAPTOP, **options))
            page = contexts[-1].new_page()
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
            page.on("request", lambda request: requests.append(request.url))
            page.goto("/")
            if login:
                sign_in(page, login)
            return page

        yield open_for
        for context in contexts:
            context.close()
    assert not faults
    outside = [url for url in requests if not url.startswith((address, "data:"))]
    assert not outside and CARD_NUMBER not in "".join(requests)
