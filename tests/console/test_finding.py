"""The functions behind the pages, under a reviewer's own login."""

from tests.conftest import sql
from tests.console.morning import case_of
from tests.review.desk import Row, configure, connect, report, score


def test_each_list_has_its_cases_in_the_queues_order(morning, new_login):
    morning = configure(morning, '[costs]\nper = "card"\n[review]\ndaily_capacity = 2')
    sql(morning, "SELECT block_card('W')")
    score(morning, 3, Row("w", 1, card="W"), Row("d", 800, card="D"), Row("e", 50, card="E"))
    with connect(new_login()) as run:

        def cards(arguments):
            return "".join(row.card_id[0] for row in run(f"SELECT * FROM list_cases({arguments})"))

        assert run("SELECT * FROM list_cases()") == run("TABLE review_cases")
        assert (cards(""), cards("skip => 1, take => 2"), cards("'overflow'")) == (
            "WtDBC",
            "tD",
            "E",
        )
        assert (cards("source => 'block'"), cards("source => 'model'")) == ("W", "tDBC")
        assert cards("business_day => '2018-01-02', least_amount => 550") == "tB"
        run("SELECT claim_case(%s), not_reached(%s)", case_of(morning, "d"), case_of(morning, "b1"))
        run("SELECT resolve_case(%s, 'fraud')", case_of(morning, "a1"))
        lists = ("open", "held", "not_reached", "decided")
        assert [cards(f"'{name}'") for name in lists] == ["WDC", "D", "B", "t"]
        assert run("SELECT held_case()") == [(case_of(morning, "d"),)]
        assert run("SELECT * FROM review_progress()")[0][:4] == (1, 1, 1, 3)


def test_search_takes_any_id_or_part_of_a_value(morning, new_login):
    case = case_of(morning, "a1")
    with connect(new_login()) as run:
        assert run("SELECT case_id FROM locate('a2')") == [(case,)]
        assert run("SELECT * FROM locate('passer-by')") == [(None, "W", "passer-by")]
        assert run("SELECT * FROM locate('V')") == [(None, "V", None)]
        assert run("SELECT case_id FROM search_cases('JEWEL')") == [(case,)]
        assert run("SELECT 1 FROM search_cases(%s)", "%") == run("SELECT 1 FROM locate('z')") == []


def test_related_payments_are_other_cards_and_show_no_hidden_value(morning, new_login):
    case = case_of(morning, "a1")
    columns = "shared, shared_values, payments, frauds, transaction_id"
    with connect(new_login()) as run:
        assert run(f"SELECT {columns} FROM related_payments(%s)", case) == [
            (["merchant"], ["jeweller"], 2, 1, "earlier fraud"),
            (["merchant"], ["jeweller"], 2, 1, "passer-by"),
        ]
        sql(
            morning,
            """UPDATE review_settings SET related_keys = '[["merchant", "approved"], ["gone"]]'""",
        )
        assert run(f"SELECT {columns} FROM related_payments(%s, most_rows => 1)", case) == [
            (["merchant", "approved"], ["jeweller", None], 1, 0, "passer-by")
        ]


def test_agreement_counts_standing_verdicts_and_only_later_chargebacks(morning, new_login):
    login = new_login(is_lead=True)
    with connect(login) as run:
        for each in ("a1 genuine", "a1 fraud", "a2 fraud", "b1 genuine", "earlier fraud fraud"):
            run("SELECT resolve_transaction(%s, %s)", *each.rsplit(" ", 1))
        report(morning, "a1", "b1", dated=3)
        assert run("SELECT * FROM reviewer_figures()") == [(login.user, 3, 3, 1, 0, 3, 1, 1, 1)]
