import psycopg2
import pytest

from fraud_core.jobs.night.bookkeeping import update_ledger
from tests.conftest import sql
from tests.review.desk import (
    Row,
    alert_of,
    configure,
    connect,
    deliver,
    report,
    resolve,
    savings,
    score,
    statuses,
)


def queue(workspace, view="review_queue"):
    return [row[0] for row in sql(workspace, f"SELECT transaction_id FROM fraud.{view}")]


def lapse(workspace):
    past = "claimed_until = now() - interval '1 second'"
    sql(workspace, f"UPDATE fraud.alerts SET {past} WHERE claimed_by IS NOT NULL")


def test_the_queue_is_best_first_and_groups_by_card(workspace):
    score(workspace, 1, Row("old", 100, card="A"), Row("quiet", 9, 0, card="A", merchant="cafe"))
    score(workspace, 3, Row("new", 300, card="A"), Row("x", 200, card=None), Row("y", card=None))
    rows = sql(workspace, "SELECT * FROM fraud.review_queue LIMIT 2")
    assert [(row.transaction_id, row.age_days) for row in rows] == [("new", 1), ("x", 1)]
    assert rows[0].context == {"merchant": "shop"}
    cards = sql(workspace, "SELECT card_id, alerts, amount, age_days FROM fraud.review_cards")
    assert cards == [("A", 2, 400, 3), (None, 1, 200, 1), (None, 1, 100, 1)]
    history = "SELECT transaction_id, context->>'merchant', status FROM fraud.card_history('A', %s)"
    assert sql(workspace, history, 60) == [
        ("new", "shop", "open"),
        ("old", "shop", "open"),
        ("quiet", "cafe", None),
    ]
    assert len(sql(workspace, history, 1)) == 1


def test_reviewers_see_rounded_figures_and_the_first_page_comes_from_an_index(workspace):
    score(workspace, 1, Row("a", 123.45, 0.87654321))
    for view in ("review_queue", "review_cards"):
        shown = f"SELECT probability::text, expected_saving::text FROM fraud.{view}"
        assert sql(workspace, shown) == [("0.8765", "103.21")]
    history = "SELECT probability::text FROM fraud.card_history('card-a')"
    assert sql(workspace, history) == [("0.8765",)]
    first_page = "SET enable_sort = off; EXPLAIN SELECT * FROM fraud.review_queue LIMIT 20"
    assert "Sort" not in str(sql(workspace, first_page))


def test_the_best_fill_the_capacity_whichever_file_they_come_in(workspace):
    workspace = configure(workspace, "[review]\ndaily_capacity = 3\n")
    score(workspace, 1, Row("claimed", 90), Row("reviewed", 80), Row("displaced", 70), Row("z", 20))
    assert queue(workspace, "review_overflow") == ["z"]
    sql(workspace, "SELECT fraud.claim_next_card()")
    resolve(workspace, "reviewed", "genuine")

    workspace = configure(workspace, "[review]\ndaily_capacity = 1\n")
    score(workspace, 1, Row("best", 500), Row("second", 400))
    assert queue(workspace) == ["best", "claimed"]
    assert queue(workspace, "review_overflow") == ["second", "displaced", "z"]

    report(workspace, "best", "second")
    assert queue(workspace, "review_overflow") == ["displaced", "z"]
    stated = savings(workspace)
    assert (stated.alerts, stated.overflow, stated.expected_savings) == (3, 3, 245 + 40 + 35)
    assert (stated.loss_caught, stated.loss_missed, stated.modelled_savings) == (500, 400, 485)
    curve = sql(workspace, "SELECT capacity, modelled_savings FROM fraud.capacity_curve")
    assert curve == [(1, -5), (2, -10), (3, stated.modelled_savings), (4, 880), (5, 875), (6, 870)]

    resolve(workspace, "z", "fraud")
    stated = savings(workspace)
    assert (stated.modelled_savings, stated.confirmed_savings) == (485, 20 - 2 * 5)

    score(workspace, 2, Row("one"), Row("too many", 50))
    assert savings(workspace, 2).alerts == 1


def test_alerts_leave_with_no_verdict_and_late_rows_get_their_full_time(workspace):
    workspace = configure(workspace, "[review]\nexpire_days = 3\n")
    score(workspace, 1, Row("held", 900), Row("left"), Row("charged"))
    report(workspace, "charged")
    sql(workspace, "SELECT fraud.claim_next_card()")
    score(workspace, 3, Row("quiet 3", probability=0))
    assert queue(workspace) == ["held", "left"]

    deliver(workspace, 1, [Row("late")])
    score(workspace, 4, Row("quiet 4", probability=0))
    assert queue(workspace) == ["held", "late"]
    lapse(workspace)
    score(workspace, 6, Row("quiet 6", probability=0))
    assert queue(workspace) == ["late"]
    score(workspace, 7, Row("quiet 7", probability=0))
    assert statuses(workspace) == dict.fromkeys(["held", "left", "late"], "expired") | {
        "charged": "charged_back"
    }
    assert sql(workspace, "SELECT source FROM fraud.labels") == [("file",)]
    assert savings(workspace).reviews == 0


def test_a_claim_holds_the_whole_card_until_it_lapses(workspace, new_login):
    score(workspace, 1, Row("a1", 300, card="A"), Row("a2", 50, card="A"), Row("b", card=None))
    claim = "SELECT transaction_id FROM claim_next_card()"
    with connect(new_login()) as first, connect(new_login()) as second:
        assert first(claim) == [("a1",), ("a2",)]
        score(workspace, 2, Row("a3", 900, card="A"))
        assert second(claim) == [("b",)]
        assert second(claim) == []
        with pytest.raises(psycopg2.errors.ObjectInUse, match="has claimed"):
            second("SELECT resolve_card('A', 'genuine')")

        lapse(workspace)
        assert second(claim) == [("a3",), ("a1",), ("a2",)]
        assert second("SELECT release_claims()") == [(4,)]
        assert len(first(claim)) == 3

        score(workspace, 3, Row("unseen", card="A"))
        assert first("SELECT resolve_card('A', 'fraud')") == [(3,)]
        assert sorted(queue(workspace)) == ["b", "unseen"]


def test_the_trail_keeps_every_verdict_and_cannot_be_rewritten(workspace, new_login):
    score(workspace, 1, Row("a"))
    login, alert = new_login(), alert_of(workspace, "a")
    with connect(login) as run:
        run("SELECT resolve_alert(%s, 'fraud', 'stolen')", alert)
        run("SELECT resolve_alert(alert_id => %s, verdict => 'genuine')", alert)
        for arguments in [(alert, "maybe"), (alert, None), ("4111111111111111", "fraud")]:
            with pytest.raises(psycopg2.Error, match=r"must be|no such alert") as refusal:
                run("SELECT resolve_alert(%s, %s, 'note')", *arguments)
            assert "4111" not in str(refusal.value)
        trail = run("SELECT verdict, note, reviewer FROM review_trail")
    assert trail == [("genuine", None, login.user), ("fraud", "stolen", login.user)]
    standing = "SELECT is_fraud, source, row_id > 0 FROM fraud.ranked_labels WHERE rank = 1"
    assert sql(workspace, standing) == [(False, "verdict", True)]

    for change in ("SET note = 'other'", "SET verdict = 'fraud'", "SET reviewer = 'other'"):
        with pytest.raises(psycopg2.Error, match="append-only"):
            sql(workspace, f"UPDATE fraud.verdicts {change}")
    for removal in ("DELETE FROM", "TRUNCATE"):
        with pytest.raises(psycopg2.Error, match="append-only"):
            sql(workspace, f"{removal} fraud.verdicts")
    update_ledger(workspace)
    assert statuses(workspace) == {"a": "genuine"}


def test_card_numbers_in_a_note_are_masked_and_dates_and_amounts_are_not(workspace):
    score(workspace, 1, Row("a"))
    numbers = ["4111111111111111", "4111 1111 1111 1111", "3782-822463-10005", "501800000009"]
    numbers += ["4111.1111.1111.1111", "4111 - 1111 - 1111 - 1111", "4111\u00a01111\n1111 1111"]
    harmless = "On 2018-01-01 2018-01-02 14:30 paid 100.00 250.00 1300.50, ref 12345678"
    resolve(workspace, "a", "fraud", "; ".join([harmless, *numbers]))
    (note,) = sql(workspace, "SELECT note FROM fraud.verdicts")[0]
    assert note == "; ".join([harmless, *["[card number]"] * len(numbers)])
