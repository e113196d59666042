import re

from fraud_core.store import casework
from fraud_core.ui.console.app import create_app
from tests.conftest import sql
from tests.console.morning import case_of
from tests.console.visitor import Visitor


def test_no_alert_is_locked_while_the_next_case_is_claimed(morning, new_login, monkeypatch):
    """The night may be waiting for that alert, while it holds those of the next case."""
    claim_next = casework.held_or_next

    def beside_a_night(tx):
        sql(morning, "SELECT 1 FROM fraud.alerts FOR UPDATE NOWAIT")
        return claim_next(tx)

    monkeypatch.setattr(casework, "held_or_next", beside_a_night)
    visitor, case = Visitor(create_app(morning), new_login()), f"/cases/{case_of(morning, 'a1')}"
    seen = re.search(r'name="seen" value="(\w+)"', visitor.get(case).text)[1]
    answer = visitor.post(case, seen=seen, verdict="fraud", payments=["a1", "a2"])
    assert answer.location == f"/cases/{case_of(morning, 'b1')}"
