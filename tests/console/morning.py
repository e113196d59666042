"""The cases that the console's tests work on."""

from tests.conftest import sql
from tests.review.desk import SETTINGS, Row, report, score

BY_CARD = f'currency = "EUR"{SETTINGS}[costs]\nper = "card"\n'
CARD_NUMBER = "4111111111111111"
MARKUP = '<img src=x onerror="document.title=1">'


def fill(workspace):
    """In the queue's order, the cases are those of a1, b1 and c1."""
    quiet = {"probability": 0.001}
    score(
        workspace,
        1,
        Row("a0", 20, card=CARD_NUMBER, merchant="baker", **quiet),
        Row("earlier fraud", 40, card="V", merchant="jeweller", **quiet),
        Row("no card", 10, card=None, **quiet),
    )
    report(workspace, "earlier fraud", dated=2)
    score(
        workspace,
        2,
        Row("a1", 900, card=CARD_NUMBER, merchant="jeweller"),
        Row("a2", 500, card=CARD_NUMBER, merchant="airline"),
        Row("b1", 600, card="B", merchant=MARKUP),
        Row("c1", 300, card="C"),
        Row("passer-by", 15, card="W", merchant="jeweller", **quiet),
    )


def case_of(workspace, transaction_id):
    found = "SELECT case_id FROM fraud.alerts WHERE transaction_id = %s"
    return sql(workspace, found, transaction_id)[0].case_id
